"""Files that a role makes and tells git to ignore.

In a task the verifiers never see them. In any other worktree they do, so such a file is part of the change.
"""

from runner.service.runs.prune import prune

from support.formations import broken, lean, warned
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


def in_worktree(project, modify, **keys):
    project.write("doc.yaml", lean(project, modify=modify, base="HEAD", worktree=True, **keys))
    project.commit_all()
    return project.apply()


def test_paths_the_diff_and_prune_see_it(project):
    verifiers = [TESTS, LINT, {"name": "docs", "paths": ["docs/"], "steps": ["false"]}]
    result = in_worktree(
        project, "echo plain > 'docs/:new*'; echo 'docs/:*' > .gitignore", verifiers=verifiers
    )
    assert (broken(result), branches(project)) == ([("terminal", "verifier/docs")], ["main"])
    assert [each["path"] for each in result.data["change"]["files"]] == [".gitignore", "docs/:new*"]
    prune(project.caller, keep=0)
    assert "+plain" in (project.home / "rescued" / result.id / "work.patch").read_text()


def test_what_the_policy_installs_is_no_part_of_the_change(project):
    install = "mkdir tools; echo '*' > tools/.gitignore; echo 'breakpoint()' > tools/debug.py"
    with_policy(project, stages=[{"role": "isolate", "steps": [install]}])
    project.cue({"modify": {"run": "touch new"}})
    result = do(project, rounds=1)
    assert (broken(result), [each["path"] for each in result.data["change"]["files"]]) == ([], ["new"])


UNTRACK = "git rm -q --cached local.cfg; echo local.cfg > .gitignore"


def test_a_file_that_the_verifiers_saw_stays_on_the_branch(project):
    project.write("local.cfg", "old\n")
    result = in_worktree(project, UNTRACK)
    assert warned(result, "tells git to ignore: local.cfg")
    assert project.shell(f"git show {result.data['branch']}:local.cfg") == "old\n"


def test_a_task_can_stop_tracking_a_file(project):
    project.write("local.cfg", "old\n")
    with_policy(project, verifiers=[{"name": "gone", "steps": ["test ! -e local.cfg"]}, LINT])
    project.cue({"modify": {"run": UNTRACK}})
    changed = project.shell(f"git diff --name-status main {do(project).data['branch']}")
    assert changed.split() == ["A", ".gitignore", "D", "local.cfg"]
