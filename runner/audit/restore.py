"""Putting files back. Whatever that displaces is saved first, and no link is ever followed."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from runner.audit.changes import Change, digest_of, mode_of
from runner.audit.originals import NotKept, Originals
from runner.audit.scanner import Scanner
from runner.model.globs import is_git_metadata


@dataclass
class Restoration:
    done: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # each path with the reason
    saved: Path | None = None


class Restorer:
    """With `clear_way`, a folder where a file was, or a link where a folder was, is moved aside too."""

    def __init__(self, scanner: Scanner, originals: Originals, backup_dir: Path, clear_way: bool) -> None:
        self._workspace, self._way_to, self._originals = scanner.workspace, scanner.way_to, originals
        self._were_empty = {scanner.workspace / name for name in scanner.ground.empty_folders}
        self._backup_dir, self._clear_way = backup_dir, clear_way
        self._result = Restoration()

    def revert(self, changes: Iterable[Change]) -> Restoration:
        # New files go first, since one may stand where an old folder belongs.
        for name, before, after in sorted(
            changes, key=lambda change: (change.before is not None, change.path)
        ):
            try:
                if not _is_file(before or after or "0:"):
                    raise NotKept("only files and links are put back, not commits or repositories")
                if before is None:
                    self._remove(name)
                else:
                    self._put_back(name, before)
                self._result.done.append(name)
            except (NotKept, OSError) as error:
                self._result.failed[name] = getattr(error, "strerror", None) or str(error)
        return self._result

    def _remove(self, name: str) -> None:
        path = self._reach(name)
        self._set_aside(path, name)
        with contextlib.suppress(OSError):  # stops at the first folder that still holds something
            for folder in path.parents:
                if (
                    is_git_metadata(name)
                    or folder in self._were_empty
                    or self._workspace not in folder.parents
                ):
                    break
                folder.rmdir()

    def _put_back(self, name: str, version: str) -> None:
        content = self._originals.read(digest_of(version))
        self._originals.size(digest_of(version))  # fails early, before anything has been moved
        path = self._reach(name)
        if _is_folder(path) and any(path.iterdir()) and not self._clear_way:
            raise NotKept("a folder is there now")
        draft = path.with_name(f".restoring-{os.urandom(6).hex()}")
        try:
            if stat.S_ISLNK(mode_of(version)):
                draft.symlink_to(os.fsdecode(b"".join(content)))
            else:
                with open(draft, "xb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                    file.writelines(content)
                draft.chmod(stat.S_IMODE(mode_of(version)))
            self._set_aside(path, name)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _reach(self, name: str) -> Path:
        """Where `name` is, once every folder on the way there is a real one."""
        folder, (*way, last) = self._workspace, self._way_to(name).split("/")
        for depth, part in enumerate(way, 1):
            folder = folder.parent if part == ".." else folder / part
            if os.path.lexists(folder) and not _is_folder(folder):
                if not self._clear_way:
                    raise NotKept(f"{part} is no longer a folder")
                self._set_aside(folder, "/".join(way[:depth]))
            folder.mkdir(exist_ok=True)
        return folder / last

    def _set_aside(self, path: Path, name: str) -> None:
        if not os.path.lexists(path):
            return
        *way, last = ("_up" if part == ".." else part for part in name.split("/"))
        folder = self._backup_dir
        for part in way:  # what was saved earlier may be a link, or stand in the way
            folder = folder / part if _is_folder(folder / part) else _vacant(folder / part)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(path, _vacant(folder / last))
        self._result.saved = self._backup_dir


def _vacant(path: Path) -> Path:
    return _vacant(path.with_name(f"{path.name}~")) if os.path.lexists(path) else path


def _is_file(version: str) -> bool:
    return stat.S_ISREG(mode_of(version)) or stat.S_ISLNK(mode_of(version))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
