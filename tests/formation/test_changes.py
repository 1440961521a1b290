"""`diff` and `undo`, and the restore after a read-only failure: none may cost a user a file."""

import os
import stat

import pytest

import runner
from runner import Refused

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

HELLO = "print('hello')\n"
UPHEAVAL = """
echo more >> src/greet.py; echo run >> draft.txt; chmod +x docs/first.md; rm docs/second.md
mkdir -p new/deep; echo new > new/deep/file; touch empty/file; ln -s greet.py src/link
rm docs/common.md; mkdir docs/common.md; touch docs/common.md/inside; rm -r old; echo flat > old
"""


def tree(folder):
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (folder / parent / name for name in folders + files):
            if ".git" not in path.parts and path.name != "doc.yaml":
                content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
                found[path] = (stat.filemode(path.lstat().st_mode), content)
    return found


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
    [pack] = project.home.glob("originals/*/*.pack")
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
