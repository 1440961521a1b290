import pytest

from runner.audit.originals import Originals
from runner.audit.scanner import Scanner, Watch
from runner.trees.files import TreeError
from runner.trees.old import CommitTree, SnapshotTree

from support.trees import copy_of, run_in


def changes(old):
    return {path: (in_old, in_new) for path, in_old, in_new in old.changes}


def head(project, folder="."):
    return CommitTree((project.workspace / folder).resolve(), "HEAD", project.env)


def test_edited_removed_and_new_files_differ_but_touched_ignored_and_cached_ones_do_not(project):
    project.write(".gitignore", "*.log\n")
    project.commit_all()
    project.shell("echo x >> src/greet.py; rm docs/first.md; touch new.py a.log; touch -d 2001-01-01 docs/*")
    project.write("src/__pycache__/greet.pyc", "")
    index = (project.workspace / ".git/index").read_bytes()

    old = head(project)

    assert changes(old) == {
        "src/greet.py": (True, True),
        "docs/first.md": (True, False),
        "new.py": (False, True),
    }
    assert old.read("src/greet.py") == b"print('hello')\n"
    assert old.read("new.py") is None and old.read("docs") is None
    assert (project.workspace / ".git/index").read_bytes() == index


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_flag_in_the_index_hides_no_edit(project, flag):
    project.commit_all()
    project.shell(f"git update-index {flag} src/greet.py; echo x >> src/greet.py")
    assert list(changes(head(project))) == ["src/greet.py"]


def test_a_workspace_in_a_subfolder_sees_the_whole_repository(project):
    project.commit_all()
    project.shell("echo new > src/greet.py; echo new > docs/first.md")
    old = head(project, "src")
    assert list(changes(old)) == ["../docs/first.md", "greet.py"]
    assert old.identity != head(project).identity
    with copy_of(project, project.workspace / "src") as copy:
        tree = copy.prepare(old, ["../docs/first.md"])
        assert run_in(tree, project, "cat greet.py; head -1 ../docs/first.md") == "new\n# Notes\n"


def test_the_identity_follows_the_content_and_not_the_commit(project):
    project.commit_all()
    first = head(project).identity
    project.commit_all()
    assert head(project).identity == first
    project.write("new.txt", "")
    project.commit_all()
    assert head(project).identity != first


def test_old_files_pass_through_the_filters(project):
    project.write(".gitattributes", "*.bat eol=crlf\n")
    project.write("run.bat", "old\r\n")
    project.commit_all()
    project.write("run.bat", "new\r\n")
    old = head(project)
    with copy_of(project) as copy:
        written = (copy.prepare(old, ["run.bat"]).workspace / "run.bat").read_bytes()
    assert written == old.read("run.bat") == b"old\r\n"


def test_changes_inside_a_submodule_are_files_too(project):
    project.shell("git init -q ../lib; cd ../lib; echo old > a.txt; git add .; git commit -qm lib")
    project.shell("git init -q -b main; git -c protocol.file.allow=always submodule -q add ../lib lib")
    project.commit_all()
    project.shell("cd lib; echo new > a.txt; git commit -qam new; touch b.txt")
    old = head(project)
    assert changes(old) == {"lib/a.txt": (True, True), "lib/b.txt": (False, True)}
    with copy_of(project) as copy:
        tree = copy.prepare(old, ["lib/a.txt", "lib/b.txt"])
        assert run_in(tree, project, "cat lib/*.txt; git -C lib status --porcelain") == "old\n M a.txt\n"


def test_an_unknown_commit_is_an_error(project):
    project.commit_all()
    with pytest.raises(TreeError, match="cannot compare"):
        changes(CommitTree(project.workspace, "1" * 40, project.env))


def test_a_snapshot_is_an_old_tree_without_git(project):
    project.shell("printf '#!/bin/sh\necho old' > tool; chmod +x tool; ln -s tool link")
    originals = Originals(project.home / "originals", allowance=1 << 20)
    watch = Watch((".",), (), (), (), 1000, 1 << 20)
    scanner = Scanner(project.workspace, watch, project.env, project.home, originals)
    before = scanner.scan()
    originals.flush()
    project.shell("rm tool link; mkdir tool; touch tool/new")

    old = SnapshotTree(before, scanner.scan(), originals)

    assert changes(old) == {"link": (True, False), "tool": (True, False), "tool/new": (False, True)}
    with copy_of(project) as copy:
        assert run_in(copy.prepare(old, changes(old)), project, "./link") == "old\n"
    with pytest.raises(TreeError, match="no copy was kept"):
        SnapshotTree(before, {}, Originals(project.home / "none")).read("tool")
