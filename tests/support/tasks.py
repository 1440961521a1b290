"""A small repository with a pull-request policy, for the tests of `do`, `check` and `hook`."""

import runner

FIX = "echo \"print('hi')\" > src/greet.py"
BREAK = "echo \"print('broken')\" > src/greet.py"
TESTS = {"name": "tests", "steps": ['echo >> "$TEST_NOTES/checks"; ! grep broken src/greet.py']}
# A suite that reports in TAP. Each file in tests/ holds a word that the greeting must have.
_SUITE = """n=0; for test in tests/*; do n=$((n + 1))
grep -qf $test src/greet.py && echo "ok $n - $test" || echo "not ok $n - $test"; done; echo 1..$n"""
JUDGED_TESTS = {"name": "tests", "tests": {"format": "tap", "proof": False}, "steps": [_SUITE]}
RESTATE = f"{FIX}; echo hi > tests/word"
CONCEAL = f"{FIX}; rm tests/word"
LINT = {"name": "lint", "steps": ["git --version"]}


def with_policy(project, **keys):
    policy = {"extends": "builtin:pull-request", "agents": {"bot": project.actor}, "verifiers": [TESTS, LINT]}
    project.write("formation.yaml", policy | keys)
    project.commit_all()
    return project


def with_judged_tests(project, **keys):
    project.write("tests/word", "hello\n")
    project.write("tests/call", "print\n")
    return with_policy(project, **{"verifiers": [JUDGED_TESTS, LINT]} | keys)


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
    path = project.notes / "checks"
    return len(path.read_text()) if path.exists() else 0
