"""The shared store of originals keeps one good copy of each content, and `prune` loses no only copy."""

import hashlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import RunnerError
from runner.audit.changes import digest_of
from runner.audit.originals import Originals
from runner.service.runs.prune import prune

from support.files import contents, tree
from support.formations import lean, probing, undo

LARGE = 2 << 20


def stored_bytes(project):
    return sum(pack.stat().st_size for pack in project.home.glob("originals/*/*.pack"))


def store(project):
    return Originals(project.home / "originals/one", 1 << 30)


def pruned(project, keep=0, force=False):
    notices = []
    prune(project.caller, keep, force, notices.append)
    return notices


@pytest.mark.parametrize("hash_limit", [1 << 26, 1000])
def test_a_file_that_changes_between_hashing_and_copying(project, scanner, monkeypatch, hash_limit):
    first, second = b"a" * LARGE, b"b" * LARGE
    project.write("large", first)
    copy = Originals.copy

    def edit_first(*arguments):
        project.write("large", second)
        return copy(*arguments)

    with monkeypatch.context() as patched:
        patched.setattr(Originals, "copy", edit_first)
        disturbed = digest_of(scanner(originals=store(project), hash_limit=hash_limit).scan()["large"])
    assert not store(project).has(hashlib.sha256(first).hexdigest())
    assert disturbed == hashlib.sha256(second).hexdigest() or not store(project).has(disturbed)
    project.write("large", first)
    later = digest_of(scanner(originals=store(project), hash_limit=hash_limit).scan()["large"])
    assert b"".join(store(project).read(later)) == first


def test_thirty_first_scans_at_once_keep_one_copy(project, scanner):
    project.write("large", os.urandom(LARGE))
    size = sum(map(len, contents(project.workspace)))
    scanners, together = [scanner(originals=store(project)) for _ in range(30)], threading.Barrier(30)
    with ThreadPoolExecutor(30) as threads:
        list(threads.map(lambda each: (together.wait(), each.scan()), scanners))
    assert stored_bytes(project) == size


def test_a_large_file_that_is_only_touched_is_kept_once(project):
    content = os.urandom(LARGE)
    project.write("large", content)
    for command in ("touch large", "touch large", "echo x > large"):
        project.apply(lean(project, modify=command, snapshotHashMaxBytes=10_000))
    pruned(project, keep=1)
    assert LARGE < stored_bytes(project) < 1.1 * LARGE
    assert undo(project).undone == ["large"] and (project.workspace / "large").read_bytes() == content
    pruned(project)
    assert [path.name for path in project.home.glob("originals/*/*")] in ([], ["lock"])


def test_prune_reclaims_second_copies_and_contents_that_no_run_needs(project):
    project.write("old", "x" * 50_000)
    project.apply(lean(project))
    project.shell("rm old")
    project.apply(lean(project, modify="rm -r docs"))
    for path in list(project.home.glob("originals/*/*.[pi]*")):  # as runs of release 0.1.0 left them
        path.with_stem(f"copy-{path.stem}").write_bytes(path.read_bytes())
    assert pruned(project, keep=1) == [] and stored_bytes(project) < 5000
    assert len(undo(project).undone) == 4


def test_linked_worktrees_share_a_store(project):
    project.write("doc.yaml", lean(project))
    project.commit_all()
    project.shell("git worktree add -q ../linked")
    project.apply()
    size = stored_bytes(project)
    project.workspace = project.root / "linked"
    project.apply()
    assert stored_bytes(project) < size + 200


def test_prune_saves_only_what_is_neither_in_git_nor_in_the_workspace(project):
    project.commit_all()
    project.shell("echo draft >> src/greet.py; echo notes > notes; ln -s there link; echo kept > kept")
    modify = "echo run | tee src/greet.py docs/first.md; rm notes link; mv kept moved"
    run = project.apply(lean(project, modify=modify, work="echo again > docs/first.md"))
    [notice] = pruned(project)
    place = project.home / "rescued" / run.id / "replaced"
    assert notice == f"Saved 3 uncommitted files that the run replaced or removed: {place}"
    assert sorted(tree(place)) == ["link", "notes", "src", "src/greet.py"]
    assert (place / "src/greet.py").read_text().endswith("draft\n") and stored_bytes(project) == 0


def test_prune_saves_what_a_role_destroyed_in_an_incomplete_audit(project):
    project.apply(lean(project, watch=["src"], modify="rm -r src"))
    pruned(project)
    assert contents(project.home / "rescued") == {b"print('hello')\n"}


@pytest.mark.parametrize("role", ["modify", "adversarial"])
def test_prune_saves_what_undo_or_a_restore_set_aside(project, role):
    project.shell("echo data > .gitignore; echo only copy > data")
    command = "mv data src/greet.py"
    project.apply(lean(project, **{role: command if role == "modify" else probing(command)}))
    undo(project)
    assert "set aside" in project.command("prune", "--keep", "0").stdout
    assert contents(project.home / "rescued") == {b"only copy\n"}


def test_a_run_with_damaged_records_stays_until_forced(project):
    run = project.apply(lean(project, modify="rm -r src"))
    (project.home / "private" / run.id / "files.json").write_text("{}")
    [notice] = pruned(project)
    assert "--force" in notice and run.folder.exists() and stored_bytes(project)
    assert pruned(project, force=True) == [] and not run.folder.exists() and not stored_bytes(project)


@pytest.mark.parametrize("home", ["file/home", "file", "loop", "/proc/home"])
def test_a_home_that_cannot_be_written_is_named_with_the_fix(project, home):
    project.shell("touch file; ln -s loop loop")
    project.env["FORMATION_HOME"] = home
    with pytest.raises(RunnerError, match="Set FORMATION_HOME"):
        project.apply({"steps": ["true"]})
