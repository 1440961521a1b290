"""A change between two of the audit's scans, for a run that has no base."""

import os
import stat
import threading
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from runner.audit.changes import Snapshot, compare, digest_of, is_file_or_link, mode_of, tree_digest
from runner.audit.hunks import hunks
from runner.audit.originals import NotKept, Originals
from runner.change.lines import Hunk, read_hunks
from runner.change.two_trees import ChangedPath
from runner.model.globs import is_git_metadata
from runner.store.files import remove


class SnapshotChange:
    """A Change. `old` and `new` are scans of one workspace, and `originals` holds their content."""

    def __init__(
        self, old: Snapshot, new: Snapshot, originals: Originals, environ: Mapping[str, str]
    ) -> None:
        self._old, self._new, self._originals, self._environ = old, new, originals, environ

    @cached_property
    def old_id(self) -> str:
        return tree_digest(self._old)

    @cached_property
    def paths(self) -> list[ChangedPath]:
        return [
            ChangedPath(path, _is_file(before), _is_file(after))
            for path, before, after in compare(self._old, self._new)
            if not is_git_metadata(path) and (_is_file(before) or _is_file(after))
        ]

    def hunks(self, path: str) -> list[Hunk]:
        old, new = self._read(self._old, path), self._read(self._new, path)
        return read_hunks(hunks(old, new, self._environ, threading.Event(), context=0))

    def write_old(self, paths: Collection[str], workspace: Path) -> None:
        for path in paths:
            content, mode = self._read(self._old, path), mode_of(self._old[path])
            target = Path(os.path.normpath(workspace / path))
            remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                target.symlink_to(os.fsdecode(content))
            else:
                target.write_bytes(content)
                target.chmod(stat.S_IMODE(mode))

    def _read(self, snapshot: Snapshot, path: str) -> bytes:
        if not _is_file(snapshot.get(path)):
            return b""
        try:
            return b"".join(self._originals.read(digest_of(snapshot[path])))
        except NotKept as error:
            raise OSError(f"{path}: {error}") from error


def _is_file(version: str | None) -> bool:
    return version is not None and is_file_or_link(version)
