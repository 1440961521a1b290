"""Snapshots, and the differences between them."""

import hashlib
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from runner.model.globs import is_git_metadata
from runner.model.text import encode_lossless

# Each workspace-relative path with its version, `MODE:DIGEST`. The digest of a file too large to
# hash is of a sample, and is followed by `~` and the file's times. `.git/HEAD` has `0:COMMIT`.
Snapshot = dict[str, str]


class Difference(NamedTuple):
    path: str
    before: str | None
    after: str | None


def mode_of(version: str) -> int:
    return int(version.partition(":")[0], 8)


def digest_of(version: str) -> str:
    return version.partition(":")[2]


def content_of(version: str) -> str:
    """The digest without any times. It is empty for what has no content, such as a folder."""
    return digest_of(version).partition("~")[0]


def is_sampled(digest: str) -> bool:
    return "~" in digest


def is_file_or_link(version: str) -> bool:
    return stat.S_ISREG(mode_of(version)) or stat.S_ISLNK(mode_of(version))


def same_but_for_times(one: str | None, other: str | None) -> bool:
    """Two large files for which this holds may still differ in the middle."""
    return (one or "").partition("~")[0] == (other or "").partition("~")[0]


def folders_above(name: str) -> Iterator[str]:
    """Innermost first."""
    while name := name.rpartition("/")[0]:
        yield name


def compare(before: Snapshot, after: Snapshot) -> list[Difference]:
    if before == after:
        return []
    paths = {path for path, _ in before.items() ^ after.items()}
    return [Difference(path, before.get(path), after.get(path)) for path in sorted(paths)]


def apply_changes(snapshot: Snapshot, changes: Iterable[Difference]) -> None:
    for path, _, after in changes:
        if after is None:
            snapshot.pop(path, None)
        else:
            snapshot[path] = after


def tree_digest(snapshot: Snapshot) -> str:
    """The same for the same files in any checkout: git's own files, times and the umask play no part."""
    digest = hashlib.sha256()
    kinds: dict[str, str] = {}  # by mode: the file's type, and whether its owner can run it
    for path in sorted(snapshot):
        if ".git" not in path or not is_git_metadata(path):
            mode, _, content = snapshot[path].partition("~")[0].partition(":")
            if mode not in kinds:
                kinds[mode] = f"{int(mode, 8) & 0o170100:o}"
            digest.update(encode_lossless(f"{kinds[mode]} {content} {path}\0"))
    return digest.hexdigest()
