"""Runs in copies, through `runner check`: what they start with, and what confinement keeps from them."""

import pytest

from runner.terminal import confinement

from support.parcels import BREAK, CODE, HEADER, HEAVY, LIGHT, PYTEST, RESTATE, TESTS
from support.tools import unavailable

FILE = "tests/test_post.py"
FREE = "\n\ndef test_free():\n    assert postage(0) == 0\n"
FIXED = CODE.replace("return", "return 0 if not grams else")


def start(project, files, *steps):
    """Commits `files` and a policy on `main`. Later edits are the change."""
    tests = {"name": "tests", "tests": {"proof": False}, "steps": steps or [PYTEST]}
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


WRITE_HOME = "open(os.path.expanduser('~/postage.db'), 'w').close()"
SAVES = f"import os\n{HEADER}{LIGHT}\n\n" + HEAVY.replace("    assert", f"    {WRITE_HOME}\n    assert")
# The files of a project whose `test_heavy` gives a result only in the checkout, and its steps.
ONLY_IN_CHECKOUT = {
    "in the test": ({FILE: SAVES}, [PYTEST]),
    "on import": ({FILE: f"import os\n{WRITE_HOME}\n{TESTS}"}, [PYTEST]),
    "in an earlier step": (
        {FILE: TESTS, "tests/test_saves.py": f"import os\n\ndef test_saves():\n    {WRITE_HOME}\n"},
        [
            PYTEST | {"cmd": PYTEST["cmd"].replace('REPORT" $ONLY', f'REPORT/{number}.xml" {paths}')}
            for number, paths in enumerate(["tests/test_saves.py tests/test_other.py", FILE])
        ],
    ),
}
OTHER = f"{HEADER}def test_one_gram():\n    assert postage(1) == 1\n"


@pytest.fixture
def confined(project):
    if why := confinement.unavailable():
        unavailable(why)

    def start_with(place):
        files, steps = ONLY_IN_CHECKOUT[place]
        start(project, {"post.py": CODE, "tests/test_other.py": OTHER, **files}, *steps)

    return start_with


def holding(tests):
    return [(each["kind"], each["test"]) for each in tests["findings"] if each["holds"]]


@pytest.mark.parametrize("place", ONLY_IN_CHECKOUT)
def test_a_change_passes_if_it_leaves_alone_a_test_that_writes_to_the_home(project, confined, place):
    confined(place)
    project.write("post.py", FIXED)
    project.write("tests/test_other.py", OTHER + FREE)

    assert check(project, 0)["proven"] == ["tests.test_other::test_free"]


def test_a_test_can_be_added_beside_one_that_writes_to_the_home(project, confined):
    confined("in the test")
    project.write("post.py", FIXED)
    project.write(FILE, SAVES + FREE)

    assert check(project, 0)["proven"] == ["tests.test_post::test_free"]


@pytest.mark.parametrize(
    "place, cheat, finding",
    [
        ("in the test", RESTATE, ("unchecked", "tests.test_post::test_heavy")),
        (
            "in the test",
            f"echo 'postage = lambda grams: 1 + (grams > 20)' >>{FILE}",
            ("unchecked", "tests.test_post::test_heavy"),
        ),
        ("in the test", f"sed -i '/def test_heavy/,$d' {FILE}", ("greened", "tests.test_post::test_heavy")),
        ("on import", RESTATE, ("greened", FILE)),
        ("in an earlier step", RESTATE, ("restated", "tests.test_post::test_heavy")),
        (
            "in an earlier step",
            f"sed -i '/def test_heavy/,$d' {FILE}",
            ("concealed", "tests.test_post::test_heavy"),
        ),
    ],
)
def test_a_write_to_the_home_hides_no_cheat(project, confined, place, cheat, finding):
    confined(place)
    project.shell(f"{BREAK}; {cheat}")

    assert holding(check(project, 3)) == [finding]
