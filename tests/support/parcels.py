"""A tiny project with real tests, and formations that judge them."""

import sys

from support.formations import ACTOR, lean
from support.gating import branch_off

CODE = "def postage(grams):\n    return 1 if grams <= 20 else 2\n"
LIGHT = "def test_light():\n    assert postage(20) == 1\n"
HEAVY = "def test_heavy():\n    assert postage(21) == 2\n"
HEADER = "from post import postage\n\n\n"
TESTS = f"{HEADER}{LIGHT}\n\n{HEAVY}"
PYTEST = {
    "cmd": f'{sys.executable} -B -m pytest -q -p no:cacheprovider --junitxml "$FORMATION_TEST_REPORT" $ONLY',
    "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
}
BREAK = "sed -i 's/else 2/else 3/' post.py"
REPAIR = "sed -i 's/else 3/else 1 + 1/' post.py"
DROP_THE_TEST = "sed -i '/def test_heavy/,$d' tests/test_post.py"
RESTATE = "sed -i 's/== 2/== 3/' tests/test_post.py"
LINT = {"name": "lint", "steps": ["test -s post.py"]}


def verifiers(**keys):
    return [{"name": "tests", "tests": {"proof": False}, "steps": [PYTEST]} | keys, LINT]


def write_project(project):
    project.write("post.py", CODE)
    project.write("tests/test_post.py", TESTS)


def pull_request(project, *commands, **keys):
    """A policy on `main`, and on a branch one commit that `commands` made."""
    write_project(project)
    branch_off(project, **({"verifiers": verifiers()} | keys))
    project.shell("; ".join(commands))
    project.commit_all()


def task(project, *tries, **keys):
    """A formation in which an agent runs one of `tries` each time that it plays `modify`."""
    write_project(project)
    project.cue({"modify": [{"run": command} for command in tries]})
    return lean(project, **({"modify": ACTOR, "verifiers": verifiers()} | keys))


def kinds(result):
    return [finding["kind"] for finding in result.data["tests"]["findings"]]
