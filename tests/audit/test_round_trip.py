"""For any two trees: the audit's diff is exact, its patch applies, and restoring undoes it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from runner.audit.changes import apply_changes, compare
from runner.audit.originals import Originals
from runner.audit.patch import PatchWriter
from runner.audit.restore import Restorer

NAMES = ["a", "a~", "b c", 'q"\\', "new\nline", "-é", os.fsdecode(b"\xff")]
paths = st.lists(st.sampled_from(NAMES), min_size=1, max_size=2).map("/".join)
files = st.tuples(st.sampled_from([0o644, 0o755]), st.text("ab\n\r\xe9", max_size=6))
links = st.tuples(st.just("link"), st.sampled_from(["a", "..", "nowhere"]))
trees = st.dictionaries(paths, files | links, max_size=6).map(
    lambda tree: {path: entry for path, entry in tree.items() if path.rpartition("/")[0] not in tree}
)


def plant(folder, tree):
    """Always with the same mtime, which so tells the audit nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, (mode, content) in tree.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        if mode == "link":
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode("latin-1"))
            path.chmod(mode)
        os.utime(path, (0, 0), follow_symlinks=False)


@given(before=trees, after=trees, kept=st.booleans())
@settings(max_examples=settings().max_examples // 2)
def test_any_two_trees(project, scanner, before, after, kept):
    if kept:  # so that most files are unchanged
        after |= {
            path: entry
            for path, entry in before.items()
            if not any(map(path[0].__eq__, (p[0] for p in after)))
        }
    root = Path(tempfile.mkdtemp(dir=project.root))
    workspace, originals = root / "tree", Originals(root / "originals", 1 << 20)
    watcher = scanner(workspace, originals)
    plant(workspace, before)
    first, folders = watcher.scan(), set(watcher.folders)
    plant(workspace, after)
    second = watcher.scan()

    changes = compare(first, second)
    assert {each.path for each in changes} == {p for p in before | after if before.get(p) != after.get(p)}
    apply_changes(replayed := dict(first), changes)
    assert replayed == second

    new_folders = dict.fromkeys(watcher.folders.keys() - folders)
    result = Restorer(watcher, originals, root / "backup", {}, clear_way=False).revert(changes, new_folders)
    assert result.failed == {} and watcher.scan() == first and watcher.folders.keys() == folders
    if result.saved:
        displaced = sorted(each.after for each in changes if each.after)
        assert sorted(scanner(result.saved).scan().values()) == displaced
    else:
        assert not any(each.after for each in changes)

    patch = b"".join(PatchWriter(originals, project.env).patches(changes))
    # Git applies no patch, not even its own, that puts a folder where a link leads to itself.
    if patch and before.get("a") != ("link", "a"):
        command = ["git", "apply", "--whitespace=nowarn"]
        subprocess.run(command, input=patch, cwd=workspace, env=project.env, check=True, umask=0o022)
        assert watcher.scan() == second


def test_what_a_patch_cannot_hold_is_named(project, scanner):
    originals = Originals(project.root / "originals", 1 << 30)
    project.shell("chmod 644 src/greet.py")
    watcher = scanner(originals=originals)
    before = watcher.scan()
    project.shell("printf 'a\\0' > binary; truncate -s 17M large; chmod 600 src/greet.py")
    changes = compare(before, watcher.scan())
    patch = b"".join(PatchWriter(originals, project.env).patches(changes)).decode()
    expected = (
        "it is a binary file",
        "it is larger than 16 MiB",
        "from 100644 to 100600",
    )
    assert [words for words in expected if words not in patch] == []
