"""A git repository for a copy. It reads the objects of the real one, and has refs and an index of its own.

Git works in the copy, but `git stash`, `git config` or `git branch` there cannot reach the user's repository.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import git
from runner.trees.files import remove
from runner.trees.index import git_folder

_LFS_HOOKS = ("pre-push", "post-checkout", "post-commit", "post-merge")


def borrow_repository(source: Path, target: Path, environ: Mapping[str, str]) -> None:
    """Make the folder `target` a working tree with the HEAD, index and refs of the one at `source`."""
    own = git_folder(source)
    common = own
    if (own / "commondir").exists():
        common = (own / os.fsdecode((own / "commondir").read_bytes()).rstrip("\r\n")).resolve()
    refs = git(source, environ, "for-each-ref", "--format=%(objectname) %(refname)").splitlines()
    head = _head(source, own, environ)
    settings = _settings(own, common, sha256=_uses_sha256(source, refs, environ))

    folder = target / ".git"
    remove(folder)
    for name in ("objects/info", "refs/heads", "refs/tags", "info", "hooks"):
        (folder / name).mkdir(parents=True)
    texts = {
        "HEAD": head,
        "config": settings,
        "objects/info/alternates": f"{common / 'objects'}\n",
        "packed-refs": "".join(f"{ref}\n" for ref in refs if not ref.endswith(" refs/stash")),
    }
    for name, text in texts.items():
        (folder / name).write_bytes(os.fsencode(text))
    copied = [(common, name) for name in ("shallow", "info/exclude", "info/attributes")]
    copied += [(own, name) for name in ("index", "info/sparse-checkout")]
    copied += [(own, each.name) for each in own.glob("sharedindex.*")]
    for origin, name in copied:
        if (origin / name).is_file():
            shutil.copy2(origin / name, folder / name)
    # Git LFS writes its hooks whenever they are missing, and the audit would blame the role that ran git.
    for hook in (common / "hooks" / name for name in _LFS_HOOKS):
        if hook.is_file() and b"git lfs" in hook.read_bytes():
            shutil.copy(hook, folder / "hooks")


def _head(source: Path, own: Path, environ: Mapping[str, str]) -> str:
    head = os.fsdecode((own / "HEAD").read_bytes())
    if ".invalid" not in head:
        return head
    # The refs are in a reftable, and this file is a placeholder.
    if branch := git(source, environ, "symbolic-ref", "--quiet", "HEAD", absent=1):
        return f"ref: {branch}"
    return git(source, environ, "rev-parse", "HEAD")


def _uses_sha256(source: Path, refs: list[str], environ: Mapping[str, str]) -> bool:
    if refs:
        return refs[0].index(" ") == 64
    return git(source, environ, "rev-parse", "--show-object-format").strip() == "sha256"


def _settings(own: Path, common: Path, sha256: bool) -> str:
    # Git takes the repository's format and `core.worktree` only from this file itself, not from an include.
    lines = [
        f"[lfs]\n\tstorage = {_quoted(common / 'lfs')}",
        f"[include]\n\tpath = {_quoted(common / 'config')}\n\tpath = {_quoted(own / 'config.worktree')}",
        f"[core]\n\trepositoryformatversion = {int(sha256)}\n\tbare = false\n\tfsmonitor = false",
        "[gc]\n\tauto = 0",
        "[maintenance]\n\tauto = false",
    ]
    if sha256:
        lines.append("[extensions]\n\tobjectformat = sha256")
    return "\n".join(lines) + "\n"


def _quoted(path: Path) -> str:
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
