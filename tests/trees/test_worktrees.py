import shutil
from pathlib import Path

import pytest

from runner.store.home import Home
from runner.trees import files
from runner.trees.committer import Committer
from runner.trees.copies import Tree
from runner.trees.files import TreeError
from runner.trees.worktree import Worktree

from support.project import wait_until
from support.trees import contents, delivered, make_venv, run_in


def made(project, name="run"):
    worktree = Worktree(Home(project.home), name)
    worktree.create(project.workspace, project.shell("git rev-parse HEAD").strip(), project.env)
    return worktree


def inside(project, worktree, command):
    return run_in(Tree(worktree.top, worktree.variables(project.workspace, project.env)), project, command)


def stored_changes(project, worktree, judged=()):
    listed = project.shell(f"git diff-tree -r --name-status HEAD {delivered(project, worktree, judged)}")
    return listed.replace("\t", " ").splitlines()


def with_submodule(project):
    project.shell("git init -q ../lib; cd ../lib; echo 1 > a; git add .; git commit -qm 1")
    project.shell("cd ../lib; echo 2 > a; git commit -qam 2")
    project.shell("git init -q -b main; git -c protocol.file.allow=always submodule -q add ../lib lib")
    project.commit_all()


def test_it_holds_the_commit_and_what_is_installed_but_no_uncommitted_work(project):
    project.write(".gitignore", "generated/\n")
    project.commit_all()
    (make_venv(project, ".venv") / "greet.pth").write_text(f"{project.workspace}/src\n")
    project.shell("mkdir generated; echo made > generated/x; echo 'print(1)' > src/greet.py; touch draft")
    command = ".venv/bin/python -c 'import greet'; cat generated/x; ls; git status --porcelain"
    assert inside(project, made(project), command).split() == ["hello", "made", "docs", "generated", "src"]


def test_nothing_that_a_role_does_with_git_or_packages_reaches_the_checkout(project):
    project.write("node_modules/dep/index.js", "1")
    project.write(".gitignore", "node_modules\n")
    project.commit_all()
    project.shell("echo mine >> docs/first.md; git stash -q; git branch other")
    worktree = made(project)
    before = contents(project.workspace)
    inside(project, worktree, "git stash pop || true; git branch -D other; git config a.b c")
    inside(project, worktree, "echo 2 > node_modules/dep/index.js; touch x; git add x; git commit -qm x")
    assert contents(project.workspace) == before


def test_git_lists_it_until_it_is_removed_and_no_hook_runs(project):
    project.commit_all()
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        project.write(f".git/hooks/{hook}", '#!/bin/sh\ntouch "$TEST_ROOT/hooked"\n').chmod(0o755)
    worktree = made(project)
    delivered(project, worktree)
    assert str(worktree.top) in project.shell("git worktree prune; git worktree list")
    worktree.remove()
    assert len(project.shell("git worktree list").splitlines()) == 1
    assert Worktree.all(Home(project.home)) == [] and not (project.root / "hooked").exists()


def test_a_large_one_is_unlisted_at_once_and_deleted_in_the_background(project, monkeypatch):
    monkeypatch.setattr(files, "_MANY_FILES", 1)
    project.commit_all()
    worktree = made(project)
    worktree.remove(wait=False)
    assert not worktree.folder.exists() and len(project.shell("git worktree list").splitlines()) == 1
    wait_until(lambda: not Worktree.all(Home(project.home)))


def test_removing_spares_a_worktree_of_the_users_that_took_its_name(project):
    project.commit_all()
    worktree = made(project)
    shutil.rmtree(worktree.record.registration)
    project.shell("git worktree add -q --detach ../mine/workspace")
    assert Path(worktree.record.registration).exists()
    worktree.remove()
    assert project.shell("git -C ../mine/workspace status --porcelain") == ""


def test_it_can_be_removed_after_the_repository(project):
    project.commit_all()
    worktree = made(project)
    shutil.rmtree(project.workspace)
    with pytest.raises(TreeError):
        Committer(worktree, project.env).store_tree()
    worktree.remove()
    assert not worktree.folder.exists()


def test_the_tree_has_the_files_on_disk_whatever_the_role_told_git(project):
    project.write(".gitignore", "*.gen\n")
    project.commit_all()
    worktree = made(project)
    inside(project, worktree, "echo 1 > a.gen; echo 1 > b.gen; git add -f a.gen; git commit -qm own")
    inside(project, worktree, "git update-index --assume-unchanged src/greet.py; echo x > src/greet.py")
    inside(project, worktree, "git rm -q --cached docs/first.md; rm docs/second.md; chmod +x docs/risks.md")
    inside(project, worktree, "ln -s src link; mkdir __pycache__; touch __pycache__/x 'new\nline'")
    assert stored_changes(project, worktree) == [
        "A a.gen",
        "M docs/risks.md",
        "D docs/second.md",
        "A link",
        'A "new\\nline"',
        "M src/greet.py",
    ]


def test_a_judged_file_that_a_new_rule_ignores_is_stored_but_installed_packages_are_not(project):
    project.commit_all()
    worktree = made(project)
    inside(
        project, worktree, "printf 'helper.py\nenv\n' > .gitignore; mkdir env; touch helper.py env/pyvenv.cfg"
    )
    created = [".gitignore", "helper.py", "env/pyvenv.cfg"]
    assert stored_changes(project, worktree, created) == ["A .gitignore", "A helper.py"]
    assert Committer(worktree, project.env).store_tree(created).ignored == ["helper.py"]


@pytest.mark.parametrize("rule_is_committed", [True, False])
def test_the_users_ignored_files_never_reach_the_tree(project, rule_is_committed):
    project.write(".gitignore", "[.]env\n" if rule_is_committed else "")
    project.commit_all()
    project.shell("echo .env > .gitignore; echo secret > .env")
    worktree = made(project)
    assert inside(project, worktree, "cat .env; rm .gitignore; git add -A") == "secret\n"
    assert stored_changes(project, worktree) == ["D .gitignore"]


def test_the_users_filters_apply_in_both_directions(project):
    project.shell("git init -q -b main; git config core.safecrlf true")
    project.shell("git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'")
    project.write(".gitattributes", "*.big filter=up\n*.bat eol=crlf\n")
    project.write("old.big", "old\n")
    project.commit_all()
    worktree = made(project)
    inside(
        project, worktree, "git config filter.up.clean false; cp old.big new.big; printf 'a\r\nb\n' > x.bat"
    )
    assert (worktree.top / "old.big").read_text() == "old\n"
    tree = delivered(project, worktree)
    assert project.shell(f"git cat-file -p {tree}:new.big; git cat-file -s {tree}:x.bat") == "OLD\n4\n"


def test_a_submodule_is_at_its_recorded_commit_and_may_move_to_a_known_one(project):
    with_submodule(project)
    project.shell("git -C lib checkout -q HEAD~1")
    worktree = made(project)
    assert inside(project, worktree, "git submodule -q update --init; cat lib/a; git status -s") == "2\n"
    assert stored_changes(project, worktree) == []
    inside(project, worktree, "git -C lib checkout -q HEAD~1")
    assert stored_changes(project, worktree) == ["M lib"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo 3 > lib/a", "edits inside the submodule lib: a"),
        ("echo 3 > lib/a; git -C lib commit -qam 3", "only the worktree has"),
        ("git clone -q $TEST_ROOT/lib vendored", "vendored is a git repository but not a submodule"),
    ],
)
def test_work_that_no_commit_can_hold_is_refused(project, command, message):
    with_submodule(project)
    worktree = made(project)
    inside(project, worktree, command)
    with pytest.raises(TreeError, match=message):
        delivered(project, worktree)


def test_a_sparse_checkout_loses_no_file(project):
    project.commit_all()
    project.shell("git sparse-checkout set src")
    worktree = made(project)
    inside(project, worktree, 'echo x > src/greet.py; test -z "$(git status -s docs)"')
    assert stored_changes(project, worktree) == ["M src/greet.py"]


def test_unsaved_work_is_a_patch_that_applies(project):
    project.commit_all()
    worktree = made(project)
    committer = Committer(worktree, project.env)
    assert committer.patch(committer.store_tree().id) == b""
    inside(project, worktree, "printf '\\0\\377' > new.bin")
    (project.root / "patch").write_bytes(committer.patch(committer.store_tree().id))
    project.shell("git apply ../patch")
    assert (project.workspace / "new.bin").read_bytes() == b"\0\xff"
