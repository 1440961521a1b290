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


@pytest.mark.parametrize(("text", "verdict"), [("plain", "PASS"), ("ghp_" + "a1B2c3" * 6, "FAIL")])
def test_so_is_a_file_that_a_role_takes_out_of_the_index(project, text, verdict):
    project.write("local.cfg", "old\n")
    with_policy(project)
    untrack = f"git rm -q --cached local.cfg; echo local.cfg > .gitignore; echo {text} > local.cfg"
    project.cue({"modify": {"run": untrack}})
    result = do(project, rounds=1)
    assert result.data["verdict"] == verdict
    assert [each["status"] for each in result.data["change"]["files"]] == ["added", "changed"]
    assert any("tells git to ignore: local.cfg" in each for each in result.data["warnings"]) == result.ok
