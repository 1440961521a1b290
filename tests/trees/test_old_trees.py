import shutil

import pytest

from runner.audit.originals import Originals
from runner.audit.scanner import Scanner, Watch
from runner.change.git_change import GitChange
from runner.change.lines import Hunk
from runner.change.snapshot_change import SnapshotChange
from runner.change.working_tree import LARGEST_NEW_FILE, WorkingTree
from runner.git.command import GitError
from runner.git.repository import Repository
from runner.model.patches import split_patch

from support.trees import change_since, copy_of, run_in


def changes(old):
    return {path: (in_old, in_new) for path, in_old, in_new in old.paths}


def test_edited_removed_and_new_files_differ_but_touched_ignored_and_cached_ones_do_not(project):
    project.write(".gitignore", "*.log\n")
    project.commit_all()
    project.shell("echo x >> src/greet.py; rm docs/first.md; touch new.py a.log; touch -d 2001-01-01 docs/*")
    project.write("src/__pycache__/greet.pyc", "")
    index = (project.workspace / ".git/index").read_bytes()

    old = change_since(project)

    assert changes(old) == {
        "src/greet.py": (True, True),
        "docs/first.md": (True, False),
        "new.py": (False, True),
    }
    assert (project.workspace / ".git/index").read_bytes() == index


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_flag_in_the_index_hides_no_edit(project, flag):
    project.commit_all()
    project.shell(f"git update-index {flag} src/greet.py; echo x >> src/greet.py")
    assert list(changes(change_since(project))) == ["src/greet.py"]


def test_a_workspace_in_a_subfolder_sees_the_whole_repository(project):
    project.commit_all()
    project.shell("echo new > src/greet.py; echo new > docs/first.md")
    old = change_since(project, folder="src")
    assert list(changes(old)) == ["../docs/first.md", "greet.py"]
    assert old.old_id != change_since(project).old_id
    with copy_of(project, project.workspace / "src") as copy:
        tree = copy.prepare(old, ["../docs/first.md"])
        assert run_in(tree, project, "cat greet.py; head -1 ../docs/first.md") == "new\n# Notes\n"


def test_the_identity_follows_the_content_and_not_the_commit(project):
    project.commit_all()
    first = change_since(project).old_id
    project.commit_all()
    assert change_since(project).old_id == first
    project.write("new.txt", "")
    project.commit_all()
    assert change_since(project).old_id != first


def test_old_files_pass_through_the_filters(project):
    project.write(".gitattributes", "*.bat eol=crlf\n")
    project.write("run.bat", "old\r\n")
    project.commit_all()
    project.write("run.bat", "new\r\n")
    old = change_since(project)
    with copy_of(project) as copy:
        written = (copy.prepare(old, ["run.bat"]).workspace / "run.bat").read_bytes()
    assert written == b"old\r\n"


def test_changes_inside_a_submodule_are_files_too(project):
    project.shell("git init -q ../lib; cd ../lib; echo old > a.txt; git add .; git commit -qm lib")
    project.shell("git init -q -b main; git -c protocol.file.allow=always submodule -q add ../lib lib")
    project.commit_all()
    project.shell("cd lib; echo new > a.txt; git commit -qam new; touch b.txt")
    old = change_since(project)
    assert changes(old) == {"lib/a.txt": (True, True), "lib/b.txt": (False, True)}
    assert [each.path for each in split_patch(old.patch())] == ["lib", "lib/b.txt"]
    assert old.hunks("lib/a.txt") == [Hunk(range(1, 2), range(1, 2))]
    with copy_of(project) as copy:
        tree = copy.prepare(old, ["lib/a.txt", "lib/b.txt"])
        assert run_in(tree, project, "cat lib/*.txt; git -C lib status --porcelain") == "old\n M a.txt\n"


def test_an_unknown_commit_is_an_error(project):
    project.commit_all()
    with pytest.raises(GitError):
        changes(change_since(project, "1" * 40))


def test_a_snapshot_is_an_old_tree_without_git(project):
    project.shell("printf '#!/bin/sh\necho old' > tool; chmod +x tool; ln -s tool link")
    originals = Originals(project.home / "originals", allowance=1 << 20)
    watch = Watch((".",), (), (), (), 1000, 1 << 20)
    scanner = Scanner(project.workspace, watch, project.env, project.home, originals)
    before = scanner.scan()
    originals.flush()
    project.shell("rm tool link; mkdir tool; touch tool/new")

    old = SnapshotChange(before, scanner.scan(), originals, project.env)

    assert changes(old) == {"link": (True, False), "tool": (True, False), "tool/new": (False, True)}
    with copy_of(project) as copy:
        assert run_in(copy.prepare(old, changes(old)), project, "./link") == "old\n"
    with pytest.raises(OSError, match="no copy was kept"):
        SnapshotChange(before, {}, Originals(project.home / "none"), {}).write_old(["tool"], project.root)


def test_git_and_snapshots_give_the_same_hunks(project):
    project.write("a.txt", "1\n2\n3\n4\n5\n")
    project.write("was-a-file", "old\n")
    project.commit_all()
    originals = Originals(project.home / "originals", allowance=1 << 20)
    watch = Watch((".",), (), (), (), 1000, 1 << 20)
    scanner = Scanner(project.workspace, watch, project.env, project.home, originals)
    before = scanner.scan()
    project.write("a.txt", "new\n1\n3\nfour\nmore\n5\n")
    project.shell("rm was-a-file; mkdir was-a-file; echo new > was-a-file/new.txt")
    after = scanner.scan()
    originals.flush()

    for change in (change_since(project), SnapshotChange(before, after, originals, project.env)):
        numbers = [(list(each.old), list(each.new)) for each in change.hunks("a.txt")]
        assert numbers == [([], [1]), ([2], []), ([4], [4, 5])]
        assert change.hunks("was-a-file") == [Hunk(range(1, 2), range(1, 1))]
        assert change.hunks("was-a-file/new.txt") == [Hunk(range(1, 1), range(1, 2))]


@pytest.mark.parametrize("name", ["vendor", "docs/first.md"])
def test_the_files_of_a_nested_repository_are_new_also_where_a_file_was(project, name):
    project.commit_all()
    project.shell(
        f"rm -f {name}; git init -q {name}; cd {name}; touch a; git add a; git commit -qm a; touch b"
    )
    new = {path for path, (_, in_new) in changes(change_since(project)).items() if in_new}
    assert new == {f"{name}/a", f"{name}/b"}


def test_what_a_sparse_checkout_leaves_out_is_not_removed(project):
    project.commit_all()
    project.shell("git sparse-checkout init --cone --sparse-index; git sparse-checkout set src")
    assert change_since(project).is_empty
    project.write("docs/first.md", "edited\n")
    project.write("docs/new.md", "new\n")
    assert changes(change_since(project)) == {"docs/first.md": (True, True), "docs/new.md": (False, True)}


def test_a_large_new_file_is_not_copied_and_an_edit_to_it_is_seen(project):
    project.commit_all()
    large = project.write("large.bin", b"a" * (LARGEST_NEW_FILE + 1))
    first = change_since(project)
    assert changes(first) == {"large.bin": (False, True)} and len(first.new_text("large.bin")) < 100
    assert first.hunks("large.bin") == [Hunk(range(1, 1), range(1, 2))]
    assert change_since(project).new_id == first.new_id
    large.write_bytes(b"b" * (LARGEST_NEW_FILE + 1))
    assert change_since(project).new_id != first.new_id


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_neither_lfs_nor_a_hook_nor_a_split_index_writes_to_the_repository(project):
    project.shell("git init -q -b main; git lfs install --local; git lfs track '*.big'; echo old > a.big")
    project.commit_all()
    project.shell("git config core.splitIndex true; git update-index --split-index")
    project.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    project.shell("echo new > a.big; echo new > b.big")
    snapshot = "find . -type f | sort | xargs cksum"
    before = project.shell(snapshot)
    assert list(changes(change_since(project))) == ["a.big", "b.big"]
    assert project.shell(snapshot) == before


def test_the_runners_own_folders_in_the_checkout_are_no_change(project):
    project.commit_all()
    home, scratch = (project.write(f"{name}/file", "").parent for name in ("home", "temporary"))
    assert GitChange(Repository(project.workspace, project.env), "HEAD", WorkingTree(scratch, home)).is_empty
