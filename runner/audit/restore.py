"""Putting files and folders back. Whatever that replaces is saved first, and no link is ever followed."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from msgspec import Struct

from runner.audit.changes import Difference, digest_of, is_file_or_link, mode_of
from runner.audit.folder_history import FolderModes
from runner.audit.originals import NotKept, Originals
from runner.audit.scanner import Scanner
from runner.store.files import place_for


class Restoration(Struct):
    """A folder's name ends in a slash."""

    done: list[str] = []
    failed: dict[str, str] = {}  # each path with the reason
    saved: Path | None = None


class Restorer:
    """`folder_modes` are for the folders that have to be made again.

    With `clear_way`, a folder where a file was, or a link where a folder was, is moved aside too.
    """

    def __init__(
        self,
        scanner: Scanner,
        originals: Originals,
        backup_dir: Path,
        folder_modes: FolderModes,
        clear_way: bool,
    ) -> None:
        self._scanner, self._originals, self._backup_dir = scanner, originals, backup_dir
        self._folder_modes, self._clear_way = folder_modes, clear_way
        # Set last, because a folder's final mode may not allow writing in it.
        self._final_modes: dict[Path, int] = {}
        self._result = Restoration()

    def revert(self, changes: Iterable[Difference], folders: Mapping[str, int | None] = {}) -> Restoration:
        """`folders` has the mode that each is to have, or None for one that is to be removed."""
        changes = sorted(changes)
        for name in sorted(folders):
            self._make_writable(name)
        # Removals go first, since a new file or folder may stand where an old one belongs.
        for name, before, after in changes:
            if before is None and after:
                self._attempt(name, partial(self._remove_file, name, after))
        for name in sorted(folders, reverse=True):
            if folders[name] is None:
                self._attempt(f"{name}/", partial(self._remove_folder, name))
        for name, before, _ in changes:
            if before:
                self._attempt(name, partial(self._put_back_file, name, before))
        for name, mode in sorted(folders.items()):
            if mode is not None:
                self._attempt(f"{name}/", partial(self._put_back_folder, name, mode))
        for path, mode in sorted(self._final_modes.items(), reverse=True):
            if _is_folder(path):
                path.chmod(mode)
        return self._result

    def _attempt(self, name: str, action: Callable[[], None]) -> None:
        try:
            action()
        except NotKept as error:
            self._result.failed[name] = str(error)
        except OSError as error:
            self._result.failed[name] = error.strerror or str(error)
        else:
            self._result.done.append(name)

    def _make_writable(self, name: str) -> None:
        path = self._scanner.path_of(name)
        if _is_folder(path) and os.path.realpath(path) == os.path.normpath(path):
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                self._final_modes[path] = mode
                path.chmod(mode | stat.S_IRWXU)

    def _remove_file(self, name: str, version: str) -> None:
        _require_file(version)
        self._set_aside(self._reach(name), name)

    def _remove_folder(self, name: str) -> None:
        path = self._reach(name)
        if any(path.iterdir()):
            raise NotKept("it is not empty")
        path.rmdir()

    def _put_back_file(self, name: str, version: str) -> None:
        _require_file(version)
        self._originals.size(digest_of(version))  # fails early, before anything has been moved
        content = self._originals.read(digest_of(version))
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

    def _put_back_folder(self, name: str, mode: int) -> None:
        path = self._reach(name)
        self._make_folder(path, name)
        self._final_modes[path] = mode

    def _reach(self, name: str) -> Path:
        """Where `name` is, once every folder on the way there is a real one."""
        *parts, last = self._scanner.real_name(name).split("/")
        folder = self._scanner.workspace
        for depth, part in enumerate(parts, 1):
            folder = folder.parent if part == ".." else folder / part
            self._make_folder(folder, "/".join(parts[:depth]))
        return folder / last

    def _make_folder(self, path: Path, name: str) -> None:
        if _is_folder(path):
            return
        if os.path.lexists(path) and not self._clear_way:
            raise NotKept(f"{path.name} is no longer a folder")
        self._set_aside(path, name)
        if name in self._folder_modes:
            path.mkdir(mode=0o700)
            self._final_modes[path] = self._folder_modes[name]
        else:
            path.mkdir()

    def _set_aside(self, path: Path, name: str) -> None:
        if os.path.lexists(path):
            shutil.move(path, place_for(name, self._backup_dir))
            self._result.saved = self._backup_dir


def _require_file(version: str) -> None:
    if not is_file_or_link(version):
        raise NotKept("only files and links are put back, not commits or repositories")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
