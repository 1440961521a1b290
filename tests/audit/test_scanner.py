import os
import time

import pytest

from runner.audit.changes import tree_digest
from runner.audit.scanner import Incomplete

from support.project import wait_until

POKE = "cp -p {0} ../was; printf X | dd of={0} bs=1 seek={1} conv=notrunc; touch -r ../was {0}"


@pytest.mark.parametrize("settled", [False, True])
def test_an_edit_that_keeps_size_and_mtime(project, seen, settled):
    born = project.write("file", "content").stat().st_ctime
    wait_until(lambda: not settled or time.time() > born + 0.1)  # only then is its stat relied on
    assert seen(POKE.format("file", 2)) == ["file"]


@pytest.mark.parametrize("limit", [1 << 26, 1000])
@pytest.mark.parametrize("offset", [0, 1_000_000, 1_999_999])
def test_an_edit_anywhere_in_a_large_file(project, seen, limit, offset):
    project.write("large", bytes(2_000_000))
    assert seen(POKE.format("large", offset), hash_limit=limit) == ["large"]


@pytest.mark.parametrize(("limit", "changed"), [(2000, []), (1999, ["file"])])
def test_past_the_hash_limit_times_count(project, seen, limit, changed):
    project.write("file", bytes(2000))
    assert seen("touch -d 2001-01-01 file", hash_limit=limit) == changed


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("chmod +x src/greet.py", ["src/greet.py"]),
        ("chmod o-r src/greet.py", ["src/greet.py"]),
        ("ln -sfn docs link", ["link"]),
        ("rm link; printf ../outside > link", ["link"]),
        ("touch link/new; echo more >> link/file; ln -s loop ../outside/loop", []),
        ("mkfifo pipe; ln -s loop loop; ln -s nowhere dangling", ["dangling", "loop", "pipe"]),
        ("mv src ../moved; ln -s ../moved src", ["src", "src/greet.py"]),
        ("mkdir src/.git; touch src/.git/hidden", ["src/.git"]),
        ("mkdir empty; touch -d 2300-01-01 src/greet.py", []),
    ],
)
def test_modes_links_and_special_files(project, seen, command, changed):
    project.shell("mkdir ../outside; touch ../outside/file; ln -s ../outside link; chmod 644 src/greet.py")
    assert seen(command) == changed


@pytest.mark.parametrize(
    "command",
    [
        "echo '*' > src/.gitignore",
        "echo hidden >> .gitignore",
        "echo hidden >> .git/info/exclude",
        "mkdir -p ~/.config/git; echo hidden > ~/.config/git/ignore",
        "git init -q src",
    ],
)
def test_no_rule_added_later_hides_a_file(project, seen, command):
    project.commit_all()
    assert "src/hidden" in seen(f"{command}; touch src/hidden")


def test_rules_from_the_start_hold_for_later_paths(project, seen):
    project.commit_all()
    project.shell("echo a > .gitignore; echo b > .git/info/exclude")
    project.shell("mkdir -p ~/.config/git; echo c > ~/.config/git/ignore")
    assert seen("rm .gitignore; mkdir new; touch new/{a,b,c,d}") == [".gitignore", "new/d"]


def test_tracked_files_are_seen_wherever_they_are(project, seen):
    project.shell("mkdir build node_modules; touch build/kept node_modules/kept")
    project.commit_all()
    project.write(".gitignore", "build/\n")
    assert seen("echo x | tee {build,node_modules}/{kept,new}") == ["build/kept", "node_modules/kept"]


def test_ignore_outranks_tracking(project, seen):
    project.commit_all()
    assert seen("echo x | tee docs/first.md src/greet.py src/new", ignore=("docs/", "*.py")) == ["src/new"]


def test_an_ignored_root_is_free_of_the_rules_above_it(project, seen):
    project.shell("mkdir build; printf 'build/\\n*.o\\n' > .gitignore; echo '*.tmp' > build/.gitignore")
    project.commit_all()
    assert seen("touch {build,src}/a.o build/a.tmp", roots=("build", "src")) == ["build/a.o"]


def test_a_root_above_the_workspace_names_each_file_once(project, seen):
    project.shell("mkdir -p a/b; touch a/b/tracked.log")
    project.commit_all()
    project.write(".gitignore", "*.log\n")
    changed = seen(
        "echo x | tee a/b/{tracked,other}.log a/new new",
        workspace=project.workspace / "a/b",
        roots=(".", "../.."),
    )
    assert changed == ["../../new", "../new", "tracked.log"]


def test_gits_everyday_work_is_not_a_change(project, seen):
    project.commit_all()
    assert seen("git status; git branch other; git tag v1; git gc -q") == []


def test_a_broken_repository_is_a_change(project, seen):
    project.commit_all()
    assert ".git/config" in seen("echo '[' > .git/config")


@pytest.mark.parametrize(("call", "name"), [("scandir", "src"), ("open", "src/greet.py")])
def test_what_cannot_be_read_makes_the_audit_incomplete(project, scanner, monkeypatch, call, name):
    real = getattr(os, call)

    def denying(path, *more, **options):  # no mode would stop root
        if os.path.basename(path) == os.path.basename(name):
            raise PermissionError(13, "Permission denied")
        return real(path, *more, **options)

    monkeypatch.setattr(os, call, denying)
    with pytest.raises(Incomplete, match=f"cannot read {name}/?: Permission denied"):
        scanner().scan()


def test_the_trees_digest_is_the_same_in_any_checkout(project, scanner):
    project.commit_all()
    project.shell("umask 077; git clone -q . ../clone")
    digest = tree_digest(scanner().scan())
    assert tree_digest(scanner(project.root / "clone").scan()) == digest
    project.shell("chmod u+x src/greet.py")
    assert tree_digest(scanner().scan()) != digest


def test_of_the_home_only_a_private_worktree_can_be_watched(project, scanner):
    project.commit_all()
    project.shell("git worktree add -q --detach ../home/worktrees/one; mkdir ../home/runs")
    assert "src/greet.py" in scanner(project.home / "worktrees/one").scan()
    for folder in ("runs", "worktrees"):
        with pytest.raises(Incomplete, match="inside the runner's home"):
            scanner(project.home / folder).scan()


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("touch src/new", ["src/new"]),
        ("mv src/greet.py src/moved.py", ["src/greet.py", "src/moved.py"]),
        ("rmdir src/build; touch src/build", ["src/build"]),
        ("rm src/greet.py; mkdir src/greet.py; touch src/greet.py/in", ["src/greet.py", "src/greet.py/in"]),
    ],
)
def test_a_folders_entries_are_seen_whatever_is_done_to_its_times(project, seen, command, changed):
    project.shell("echo build/ > .gitignore; mkdir src/build; touch -r src ../was")
    settled = time.time() + 0.06  # only then is a folder's stat relied on
    wait_until(lambda: time.time() > settled)
    assert seen(f"{command}; touch -r ../was src") == changed
