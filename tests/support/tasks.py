"""A small repository with a pull-request policy, for the tests of `do`, `check` and `hook`."""

import runner

FIX = "echo \"print('hi')\" > src/greet.py"
BREAK = "echo \"print('broken')\" > src/greet.py"
TESTS = {"name": "tests", "steps": ['echo >> "$TEST_ROOT/checks"; ! grep broken src/greet.py']}
LINT = {"name": "lint", "steps": ["git --version"]}


def with_policy(project, **keys):
    policy = {"extends": "builtin:pull-request", "agents": {"bot": project.actor}, "verifiers": [TESTS, LINT]}
    project.write("formation.yaml", policy | keys)
    project.commit_all()
    return project


def do(project, task="Greet briefly", **options):
    return runner.do(
        task, **{"agent": "bot", "quick": True, "cwd": project.workspace, "env": project.env} | options
    )


def check(project, **options):
    return runner.check(**{"cwd": project.workspace, "env": project.env} | options)


def branches(project):
    return project.shell("git branch --format='%(refname:short)'").split()


def worktrees(project):
    return len(project.shell("git worktree list").splitlines()) - 1


def checks_run(project):
    path = project.root / "checks"
    return len(path.read_text()) if path.exists() else 0
