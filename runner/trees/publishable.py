"""What a commit from a worktree must not hold: the user's ignored content, and the worktree's own path."""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from runner.model.text import encode_lossy, listing
from runner.trees.committer import Committer
from runner.trees.files import TreeError
from runner.trees.ignored_files import is_vendored
from runner.trees.leaks import Leak, find_leaks


class SecretsFound(TreeError):
    """The message does not quote them."""

    def __init__(self, leaks: Sequence[Leak]) -> None:
        whole = {(each.path, each.source) for each in leaks if not each.text}
        described = {
            (
                path,
                source,
            ): f"{path} {'is a copy of' if (path, source) in whole else 'has content of'} {source}"
            for path, source, _ in leaks
        }
        super().__init__(
            f"git ignores some of the user's files, and no commit may hold their content: "
            f"{listing(described.values(), 5)}. Remove it, or have git ignore the new file"
        )
        self.texts = [each.text for each in leaks if each.text]


def require_publishable(committer: Committer, parents: Sequence[str], changed: Sequence[str]) -> None:
    """`changed` are the names at which the stored tree differs from its first parent. Raises TreeError."""
    stored = set(changed).intersection(committer.names("ls-files", "-z"))
    if leaks := _leaks(committer, parents, committer.worktree.top, sorted(stored)):
        raise SecretsFound(leaks)
    # Such a path works for the verifiers, and for nobody after them.
    worktree = committer.worktree
    for name in sorted(stored):
        path = worktree.top / name
        if path.is_symlink() and path.readlink().is_relative_to(worktree.folder):
            raise TreeError(f"the link {name} names the worktree, which will be removed. Make it relative")
        if path.is_symlink() and path.readlink().is_relative_to(worktree.record.checkout):
            raise TreeError(
                f"the link {name} names the user's checkout, which a clone lacks. Make it relative"
            )
        if not path.is_symlink() and path.is_file() and bytes(worktree.folder) in path.read_bytes():
            raise TreeError(f"the file {name} names the worktree, which will be removed. Use a relative path")


def quotes_ignored_files(committer: Committer, parents: Sequence[str], text: str) -> bool:
    """For an agent's words, which go into a commit's message and a pull request."""
    with tempfile.TemporaryDirectory(dir=committer.worktree.folder) as scratch:
        Path(scratch, "text").write_bytes(encode_lossy(f"The agent says:\n{text}\n"))
        return bool(_leaks(committer, parents, Path(scratch), ["text"]))


def _leaks(committer: Committer, parents: Sequence[str], top: Path, names: Sequence[str]) -> list[Leak]:
    worktree = committer.worktree
    own = [name for name in worktree.record.installed if not (is_vendored(name) or ".egg-info/" in name)]

    @cache
    def committed_blobs() -> set[str]:
        entries = (each for parent in parents for each in committer.names("ls-tree", "-r", "-z", parent))
        return {entry.split(None, 3)[2] for entry in entries}

    @cache
    def is_committed(text: str) -> bool:
        lines = "".join(f"{line}\n" for line in text.splitlines() if line.strip())
        options = ("--fixed-strings", "--all-match", "--text", "--name-only", "--no-recurse-submodules")
        return bool(committer.git("grep", *options, "-f", "-", *parents, "--", stdin=lines, absent=1))

    def is_known(leak: Leak) -> bool:
        if leak.text:
            return is_committed(leak.text)
        return committer.git("rev-parse", f":0:{leak.path}").strip() in committed_blobs()

    ignored = {name: worktree.original(name) for name in own}
    searched = set(own).difference(worktree.record.built)
    return find_leaks(top, names, ignored, sorted(searched), is_known)
