"""A git repository for a copy. It reads the objects of the real one, and has refs and an index of its own.

Git works in the copy, but `git stash`, `git config` or `git branch` there cannot reach the user's repository.
It can fetch from the user's remotes, and cannot push to them.
"""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import git
from runner.store.files import remove
from runner.trees.index import git_folder

_NO_PUSH = "/a-private-worktree-or-copy-cannot-push"
# Settings that describe the real repository's own layout, or that say where to push.
_NOT_INHERITED = re.compile(
    r"core\.(repositoryformatversion|worktree|bare)|extensions\.(?!partialclone).*|include(if)?\..*"
    r"|remote\..*\.pushurl|url\..*\.pushinsteadof"
)
_GITS_OWN_FOLDERS = {
    *("objects", "refs", "reftable", "logs", "hooks", "info", "modules", "worktrees", "branches", "remotes"),
    *("rebase-merge", "rebase-apply", "sequencer", "rr-cache", "lfs", "fsmonitor--daemon"),
}
_LFS_HOOKS = ("pre-push", "post-checkout", "post-commit", "post-merge")


def borrow_repository(source: Path, target: Path, environ: Mapping[str, str]) -> None:
    """Make the folder `target` a working tree with the HEAD, index and refs of the one at `source`."""
    own = git_folder(source)
    common = _common_folder(own)
    refs = git(source, environ, "for-each-ref", "--format=%(objectname) %(refname)").splitlines()
    head = _head(source, own, environ)
    settings = _settings(source, common, environ, sha256=_uses_sha256(source, refs, environ))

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
    link_tool_folders(own, folder)
    # Git LFS writes its hooks whenever they are missing, and the audit would blame the role that ran git.
    for hook in (common / "hooks" / name for name in _LFS_HOOKS):
        if hook.is_file() and b"git lfs" in hook.read_bytes():
            shutil.copy(hook, folder / "hooks")


def link_tool_folders(own: Path, target: Path) -> None:
    """A filter such as git-crypt keeps its key in the git folder of the working tree that it runs in."""
    for entry in (*own.iterdir(), *_common_folder(own).iterdir()):
        if (
            entry.is_dir()
            and entry.name not in _GITS_OWN_FOLDERS
            and not os.path.lexists(target / entry.name)
        ):
            (target / entry.name).symlink_to(entry)


def _common_folder(own: Path) -> Path:
    if not (own / "commondir").exists():
        return own
    return (own / os.fsdecode((own / "commondir").read_bytes()).rstrip("\r\n")).resolve()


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


def _settings(source: Path, common: Path, environ: Mapping[str, str], sha256: bool) -> str:
    """A copy of the repository's own. An include would bring each `pushurl`, which nothing can take back."""
    settings = [
        ("core.repositoryformatversion", str(int(sha256))),
        *([("extensions.objectformat", "sha256")] if sha256 else []),
        (f"url.{_NO_PUSH}.pushinsteadof", ""),
    ]
    checkout = common.parent if common.name == ".git" else source  # where relative addresses start
    fields = git(source, environ, "config", "--list", "--show-scope", "--null").split("\0")[:-1]
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        if re.fullmatch(r"remote\..+\.url", key):
            value = os.path.normpath(checkout / value) if value.startswith(("./", "../")) else value
            settings += [(f"{key[:-4]}.pushurl", _NO_PUSH), (f"url.{_NO_PUSH}.pushinsteadof", value)]
        if scope in ("local", "worktree") and not _NOT_INHERITED.fullmatch(key):
            settings.append((key, value if has_value else "true"))
    settings += [("core.fsmonitor", "false"), ("gc.auto", "0"), ("maintenance.auto", "false")]
    return "".join(_setting(key, value) for key, value in settings)


def _setting(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, has_subsection, name = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if has_subsection else section
    return f"[{heading}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
