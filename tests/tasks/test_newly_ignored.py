"""A file that a role makes and tells git to ignore reaches the branch, so it is part of the change."""

import pytest

from runner.service.runs import pruning

from support.formations import broken
from support.parcels import BREAK, kinds, verifiers, write_project
from support.tasks import LINT, TESTS, branches, do, with_policy

DESELECT = "def pytest_collection_modifyitems(items):\n    del items[1:]\n"


def test_it_cannot_switch_a_test_off_unseen(project):
    write_project(project)
    with_policy(project, verifiers=verifiers())
    project.write("../conftest.py", DESELECT)
    project.cue(
        {"modify": {"run": f'{BREAK}; cp "$TEST_ROOT/conftest.py" .; echo conftest.py >> .git/info/exclude'}}
    )
    result = do(project, rounds=1)
    assert (result.data["verdict"], kinds(result)) == ("HOLD", ["concealed"])


@pytest.mark.parametrize(
    ("text", "failing"),
    [("plain", "verifier/docs"), ("ghp_" + "a1B2c3" * 6, "work")],
    ids=["paths", "probes"],
)
def test_paths_probes_the_diff_and_prune_see_it(project, text, failing):
    with_policy(project, verifiers=[TESTS, LINT, {"name": "docs", "paths": ["docs/"], "steps": ["false"]}])
    project.cue({"modify": {"run": f"echo {text} > 'docs/:new*'; echo 'docs/:*' > .gitignore"}})
    result = do(project, rounds=1)
    assert (broken(result), branches(project)) == ([("terminal", failing)], ["main"])
    assert [each["path"] for each in result.data["change"]["files"]] == [".gitignore", "docs/:new*"]
    pruning.prune(project.caller, keep=0)
    assert f"+{text}" in (project.home / "rescued" / result.id / "work.patch").read_text()


def test_what_the_policy_installs_is_no_part_of_the_change(project):
    install = "mkdir tools; echo '*' > tools/.gitignore; echo 'breakpoint()' > tools/debug.py"
    with_policy(project, stages=[{"role": "isolate", "steps": [install]}])
    project.cue({"modify": {"run": "touch new"}})
    result = do(project, rounds=1)
    assert (broken(result), [each["path"] for each in result.data["change"]["files"]]) == ([], ["new"])
