"""A repository with a policy on `main`, and a branch for the change that is to be gated."""

POLICY = {
    "extends": "builtin:pull-request",
    "verifiers": [
        {"name": "tests", "steps": ["grep -q hello src/greet.py"]},
        {"name": "lint", "steps": ["test -s src/greet.py"]},
    ],
}


def branch_off(project, **keys):
    project.write("doc.yaml", POLICY | keys)
    project.commit_all()
    project.shell("git switch -q -c change")


def commit(project, files):
    for name, content in files.items():
        project.write(name, content)
    project.commit_all()


def failed_step(result):
    (step,) = [step for step in result.data["terminals"] if step["status"] == "failed"]
    return step
