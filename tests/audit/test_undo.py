"""`diff` and `undo`, and the restore after a read-only failure: none may cost a user a file."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import runner
from runner import Refused

from support.files import tree
from support.formations import (
    PAUSE,
    broken,
    crash,
    diff,
    lean,
    outlast_the_run,
    paused,
    probing,
    undo,
    warned,
)
from support.project import wait_until

HELLO = "print('hello')\n"
UPHEAVAL = """
echo more >> src/greet.py; echo run >> draft.txt; chmod +x docs/first.md; rm docs/second.md
mkdir -p new/deep; echo new > new/deep/file; touch empty/file; ln -s greet.py src/link
rm docs/common.md; mkdir docs/common.md; touch docs/common.md/inside; rm -r old; echo flat > old
"""


def test_undo_brings_back_uncommitted_work_and_diff_is_a_patch(project):
    project.shell("mkdir empty old; echo kept > old/file")
    project.commit_all()
    project.shell("echo mine > draft.txt; echo mine >> src/greet.py")
    before = tree(project.workspace)
    project.apply(lean(project, modify=UPHEAVAL))
    after = tree(project.workspace)
    (project.root / "patch").write_text(diff(project))
    result = undo(project)
    assert result.left == {} and tree(project.workspace) == before
    assert (result.saved / "new/deep/file").read_text() == "new\n"
    assert undo(project).undone == []
    project.shell("git apply ../patch")
    assert tree(project.workspace) == after


def test_files_edited_since_are_left_and_named(project):
    project.apply(
        lean(project, modify="touch made; echo run | tee src/greet.py docs/first.md; rm docs/risks.md")
    )
    project.shell("echo mine | tee made src/greet.py docs/risks.md unrelated")
    result = undo(project)
    assert result.undone == ["docs/first.md"]
    assert sorted(result.left) == ["docs/risks.md", "made", "src/greet.py"]
    assert {project.read(name) for name in (*result.left, "unrelated")} == {"mine\n"}


def test_an_edit_between_two_attempts_survives(project):
    project.apply(lean(project, work="echo run >> src/greet.py; test -e fix"))
    project.shell("echo mine >> src/greet.py; touch fix")
    project.resume()
    assert undo(project).undone == ["src/greet.py"]
    assert project.read("src/greet.py") == f"{HELLO}run\nmine\n" and project.exists("fix")


def test_after_a_stop_but_not_during_the_run(project):
    process = paused(project, lean(project, modify=f"echo half > src/greet.py; {PAUSE}"))
    with pytest.raises(Refused, match="another process"):
        undo(project)
    runner.stop("last", cwd=project.workspace, env=project.env)
    process.wait()
    assert "+half" in diff(project)
    assert undo(project).undone == ["src/greet.py"] and project.read("src/greet.py") == HELLO


def test_after_a_crash_only_what_the_run_did(project):
    crash(project, lean(project, modify=f"echo half > src/greet.py; rm docs/first.md; {PAUSE}"))
    outlast_the_run(project)
    mine = project.write("docs/mine.md", "mine")
    assert "+half" in diff(project) and "mine" not in diff(project)
    result = undo(project)
    assert (result.undone, list(result.left)) == (["docs/first.md", "src/greet.py"], ["docs/mine.md"])
    assert project.read("src/greet.py") == HELLO and mine.exists() and project.processes() == []


@pytest.mark.parametrize("damage", ["rm -r src", "rm src/greet.py; touch src/{1,2,3}"])
def test_after_an_audit_that_could_not_be_completed(project, damage):
    result = project.apply(lean(project, watch=["src"], snapshotMaxFiles=2, modify=damage))
    assert broken(result) == [("snapshot", "modify")] and "-print('hello')" in diff(project)
    undo(project)
    assert project.read("src/greet.py") == HELLO


def test_a_root_turned_into_a_link_exposes_nothing_to_undo(project):
    precious = project.write("../elsewhere/greet.py", "precious")
    project.apply(lean(project, watch=["src"], modify="rm -r src; ln -s ../elsewhere src"))
    assert undo(project).left == {"src/greet.py": "src is no longer a folder"}
    assert precious.read_text() == "precious"


def test_an_ignored_file_that_a_role_adds_to_git_is_not_taken_for_its_own(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "mine")
    project.commit_all()
    project.apply(lean(project, snapshotMaxFiles=9, modify="git add -f .env; touch {1..9}"))
    undo(project)
    assert project.read(".env") == "mine"


def test_a_large_file_changed_in_the_middle(project):
    project.write("large", bytes(300_000))
    poke = "printf x | dd of=large bs=1 seek=150000 conv=notrunc"
    project.apply(lean(project, modify=poke, snapshotHashMaxBytes=10_000))
    assert undo(project).undone == ["large"] and project.read("large") == "\0" * 300_000
    again = undo(project)
    assert (again.undone, again.left) == ([], {})


def test_what_did_not_fit_is_a_warning_and_is_left_alone(project):
    project.write("large", "x" * 50_000)
    result = project.apply(lean(project, modify="echo run | tee large src/greet.py", restoreMaxBytes=20_000))
    assert warned(result, "1 file did not fit in `restoreMaxBytes`")
    result = undo(project)
    assert result.undone == ["src/greet.py"] and "restoreMaxBytes" in result.left["large"]
    assert project.read("large") == "run\n"


def test_a_damaged_copy_is_never_put_in_a_files_place(project):
    project.apply(lean(project, modify="echo run > src/greet.py"))
    for pack in project.home.glob("originals/*/*.pack"):
        pack.write_bytes(pack.read_bytes().replace(b"hello", b"jello"))
    assert undo(project).left == {"src/greet.py": "its copy is damaged"}
    assert os.listdir(project.workspace / "src") == ["greet.py"] and project.read("src/greet.py") == "run\n"


def test_commits_stay_and_gits_configuration_is_never_shown(project):
    project.commit_all()
    project.shell("git config http.extraHeader secret-token")
    project.apply(lean(project, modify="git config http.other 1; git commit -q --allow-empty -m run"))
    assert "secret-token" not in diff(project) and "# .git/HEAD moved from" in diff(project)
    result = undo(project)
    assert (result.undone, list(result.left)) == ([".git/config"], [".git/HEAD"])


@pytest.mark.parametrize(
    "swap",
    [
        "ln -sf ../../elsewhere/greet.py src/greet.py",
        "ln -f ../elsewhere/greet.py src/greet.py",
        "rm -r src; ln -s ../elsewhere src",
        "rm src/greet.py; ln -s ../../elsewhere src/greet.py",
        "rm src/greet.py; mkdir src/greet.py; touch src/greet.py/inside",
    ],
)
def test_restore_never_writes_through_a_link(project, swap):
    project.write("../elsewhere/greet.py", "precious")
    outside = tree(project.root / "elsewhere")
    assert broken(project.apply(lean(project, adversarial=probing(swap)))) == [("read-only", "adversarial")]
    assert project.read("src/greet.py") == HELLO and tree(project.root / "elsewhere") == outside


def test_a_pipeline_has_nothing_to_undo(project):
    project.apply({"steps": ["true"]})
    with pytest.raises(Refused, match="is a pipeline"):
        undo(project)


def move_a_folder_in(project):
    project.shell("mv ../thesis thesis")
    return "thesis/chapter.md"


def edit_and_copy_the_home(project):
    project.shell("cat ../thesis/chapter.md > docs/common.md; cp -r ../home ../copy")
    project.env["FORMATION_HOME"] = str(project.root / "copy")
    return "docs/common.md"


@pytest.mark.parametrize("later", [move_a_folder_in, edit_and_copy_the_home])
def test_undo_after_a_crash_is_not_misled_by_times(project, later):
    project.write("../thesis/chapter.md", "mine")
    crash(project, lean(project, modify=f"mkdir new; touch new/file; {PAUSE}"))
    outlast_the_run(project)
    mine = later(project)
    assert undo(project).undone == ["new/file"]
    assert project.read(mine) == "mine"


@pytest.mark.parametrize("limits", [{}, {"snapshotHashMaxBytes": 1000}])
def test_undo_leaves_a_renamed_file_of_which_there_is_no_copy(project, limits):
    project.write("data", "x" * 50_000)
    project.apply(lean(project, modify="mv data moved", restoreMaxBytes=20_000, **limits))
    assert undo(project).left["moved"] == "it is the only copy of what was data"
    assert project.read("moved") == "x" * 50_000


def test_undo_last_refuses_the_run_of_another_project(project):
    run = project.apply(lean(project, modify="touch new")).id
    assert str(project.workspace) in project.command("-C", "../user", "undo", "last", code=2).stderr
    assert project.exists("new")
    project.command("-C", "../user", "undo", run)
    assert not project.exists("new")


@pytest.mark.parametrize(
    ("move", "now"),
    [
        ("mv data datasets", "datasets/db"),
        ("mv data/db db", "db"),
        ("mv data datasets; echo more >> datasets/db", "datasets/db"),
        ("mv ../outside .", "outside"),
        ("mkdir new; mv data new/moved", "new/moved/db"),
    ],
)
def test_what_a_role_moved_in_from_an_unwatched_place_stays(project, move, now):
    project.shell("echo /data/ > .gitignore; mkdir data; echo only copy | tee data/db ../outside")
    project.apply(lean(project, modify=f"{move}; touch made"))
    result = undo(project)
    assert result.undone == ["made"] and list(result.left) == [now]
    assert project.read(now).startswith("only copy")


def test_an_ignored_file_made_between_two_attempts_is_not_the_runs(project):
    project.write(".gitignore", "/data\n")
    project.apply(lean(project, work="mv data moved"))
    project.write("data", "only copy")
    assert project.resume().ok
    assert list(undo(project).left) == ["moved"] and project.read("moved") == "only copy"


@pytest.mark.parametrize(
    "command",
    [
        "mv src lib; echo more >> lib/greet.py",
        "cp -p docs/first.md old-copy; tar c docs | tar x -C src",
        "rm -r private",
        "chmod 755 private; chmod 500 src",
        "rmdir empty/inner empty",
        "mkdir -p new/inner; touch new/file; chmod 555 new",
        "rmdir empty/inner; touch empty/inner",
        "touch empty/inner/file empty/file",
        "rm -r private; mkdir private",
    ],
)
def test_folders_and_renamed_files_are_exactly_as_before(project, command):
    project.shell("mkdir -p empty/inner; mkdir -m 700 private; echo key > private/key")
    before = tree(project.workspace)
    assert project.apply(lean(project, modify=command)).ok
    result = undo(project)
    assert result.undone and result.left == {} and tree(project.workspace) == before


def test_folders_that_the_user_changed_since_are_left(project):
    project.apply(lean(project, modify="mkdir made filled; chmod 700 src docs"))
    project.shell("mkdir mine; touch filled/mine; chmod 750 docs")
    result = undo(project)
    assert (result.undone, sorted(result.left)) == (["made/", "src/"], ["docs/", "filled/"])
    assert tree(project.workspace)["docs"][0] == "drwxr-x---" and project.exists("mine")


def test_folders_after_a_crash(project):
    project.shell("mkdir -p src/empty; mkdir -m 700 docs/private; touch docs/private/key")
    before = tree(project.workspace)
    crash(project, lean(project, modify=f"rm -r src/empty docs/private; mkdir -p src/a/b; {PAUSE}"))
    outlast_the_run(project)
    project.shell("mkdir mine")
    assert list(undo(project).left) == ["mine/"]
    project.shell("rmdir mine")
    assert tree(project.workspace) == before


NESTED = "git init -q vendor; cd vendor; echo code > file; git add .; git commit -qm one; cd .."


@pytest.mark.parametrize(
    ("before", "command", "top"),
    [
        (":", NESTED, "vendor"),
        (NESTED, "mv vendor moved", "moved"),
        (NESTED, "git -C vendor worktree add -q --detach ../linked", "linked"),
    ],
)
def test_a_repository_that_the_run_made_or_moved_stays_whole(project, before, command, top):
    project.shell(before)
    project.apply(lean(project, modify=command))
    assert f"{top}/file" in undo(project).left
    assert project.shell(f"git -C {top} status --porcelain; git -C {top} log --format=%s") == "one\n"


def test_a_removed_repository_gets_its_files_back_and_no_broken_git_folder(project):
    project.shell(NESTED)
    project.apply(lean(project, modify="rm -rf vendor"))
    assert list(undo(project).left) == ["vendor/.git"]
    assert os.listdir(project.workspace / "vendor") == ["file"]


def test_after_a_crash_and_a_change_of_branch_the_other_branch_is_left_alone(project):
    project.commit_all()
    project.shell("git switch -qc other; git rm -q docs/common.md; git commit -qm less; git switch -q main")
    crash(project, lean(project, modify=f"echo half > src/greet.py; {PAUSE}"))
    outlast_the_run(project)
    project.shell("git switch -q other")
    result = undo(project)
    assert result.undone == ["src/greet.py"] and "docs/common.md" in result.left
    assert project.shell("git status --porcelain") == "?? doc.yaml\n"


def test_a_file_that_another_branch_lacks_is_not_brought_into_it(project):
    project.commit_all()
    project.shell("git branch other; echo new > topic; git add topic; git commit -qm topic")
    project.apply(lean(project, modify="rm topic"))
    project.shell("git switch -qf other")
    assert list(undo(project).left) == ["topic"] and not project.exists("topic")


def test_work_that_the_user_has_committed_can_still_be_undone(project):
    project.commit_all()
    project.apply(lean(project, modify="echo run > src/greet.py"))
    project.shell("git switch -qc topic; git commit -qam run")
    assert undo(project).undone == ["src/greet.py"]


def test_a_pipeline_beside_an_adversary_keeps_its_writes(project):
    project.write("pipeline.yaml", {"steps": ["echo pipeline > src/greet.py"]})
    wait = 'touch "$TEST_NOTES/paused"; until test -e "$TEST_ROOT/go"; do sleep 0.01; done'
    with ThreadPoolExecutor(1) as thread:
        going = thread.submit(project.apply, lean(project, adversarial=probing(wait)))
        wait_until((project.notes / "paused").exists)
        pipeline = runner.apply("pipeline.yaml", cwd=project.workspace, env=project.env)
        (project.root / "go").touch()
    assert broken(going.result()) == [("read-only", "adversarial")]
    assert project.read("src/greet.py") == "pipeline\n" and warned(going.result(), pipeline.id)


def test_a_pipeline_that_ended_earlier_does_not_prevent_the_restore(project):
    project.apply({"steps": ["true"]})
    project.apply(lean(project, adversarial=probing("echo damage > src/greet.py")))
    assert project.read("src/greet.py") == HELLO
