"""Runs in copies, through `runner check`: what they start with, and what confinement keeps from them."""

from support.parcels import CODE, PYTEST, TESTS

FILE = "tests/test_post.py"
FREE = "\n\ndef test_free():\n    assert postage(0) == 0\n"
FIXED = CODE.replace("return", "return 0 if not grams else")


def start(project, files, *steps):
    """Commits `files` and a policy on `main`. Later edits are the change."""
    tests = {"name": "tests", "tests": True, "steps": steps or [PYTEST]}
    policy = {"extends": "builtin:pull-request", "verifiers": [tests, {"name": "lint", "steps": ["true"]}]}
    for name, content in {"formation.yaml": policy, **files}.items():
        project.write(name, content)
    project.commit_all()
    project.shell("git switch -q -c change")


def check(project, code):
    return project.json("check", code=code)["tests"]


def test_a_step_keeps_its_own_variables_and_gets_what_the_runner_adds(project):
    own = {"PYTHONPATH": "lib", "PYTEST_ADDOPTS": "-k 'not never'"}
    step = {
        "cmd": f'echo "$PYTHONPATH|$PYTEST_ADDOPTS" >>"$TEST_NOTES/variables"; {PYTEST["cmd"]}',
        "env": PYTEST["env"] | own,
    }
    never = "def test_never():\n    assert False\n"
    start(project, {"lib/post.py": CODE, FILE: TESTS, "tests/test_never.py": never}, step)
    project.write("lib/post.py", FIXED)
    project.write(FILE, TESTS + FREE)

    tests = check(project, 0)

    assert (tests["findings"], len(tests["proven"])) == ([], 1)
    ordinary, *copies = (project.notes / "variables").read_text().splitlines()
    assert ordinary == "lib|-k 'not never'"
    assert copies and all("/support/python:lib|-k 'not never' --continue" in each for each in copies)
