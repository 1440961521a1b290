"""Copies of some of the user's files, kept for as long as a role could damage them."""

import contextlib
import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from runner.store.files import place_for, read_json, remove, write_json
from runner.trees.files import files_below, is_copy_of


class Backup:
    """It lies in a process's temporary folder, where the next run finds it after a crash."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._files = folder, folder / "files"
        about = read_json(folder / "backup.json")
        self.top, self.run_id = Path(about["top"]), str(about["run"])

    @classmethod
    def new(cls, temporary: Path, top: Path, run_id: str) -> "Backup":
        folder = Path(tempfile.mkdtemp(prefix="backup-", dir=temporary))
        write_json(folder / "backup.json", {"top": str(top), "run": run_id})
        return cls(folder)

    @classmethod
    def all_in(cls, temporary: Path) -> Iterator["Backup"]:
        return (cls(each.parent) for each in temporary.glob("backup-*/backup.json"))

    def add(self, names: Iterable[str]) -> None:
        """A file that is here already keeps its earlier content."""
        for name in names:
            copy = self._files / name
            # One that has just gone was temporary, and one that cannot be read is not the user's own.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if not os.path.lexists(copy) and not (self.top / name).is_dir():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(self.top / name, copy, follow_symlinks=False)

    def changed(self) -> list[str]:
        """The files that are gone from the project, or have other content there."""
        return [name for name in files_below(self._files) if not _same(self._files / name, self.top / name)]

    def restore(self, name: str, replaced: Path) -> bool:
        """What stands in its place is moved to the folder `replaced`. False if a link is in the way."""
        path = self.top / name
        if os.path.realpath(path.parent) != str(path.parent):
            return False
        with contextlib.suppress(OSError):
            if os.path.lexists(path):
                shutil.move(path, place_for(name, replaced))
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self._files / name, path, follow_symlinks=False)
            return True
        return False

    def rescue(self, names: Iterable[str], destination: Path) -> None:
        for name in names:
            shutil.move(self._files / name, place_for(name, destination))

    def remove(self) -> None:
        remove(self._folder)


def _same(copy: Path, path: Path) -> bool:
    if copy.is_symlink() or path.is_symlink():
        return copy.is_symlink() and path.is_symlink() and copy.readlink() == path.readlink()
    return path.is_file() and (is_copy_of(str(path), str(copy)) or filecmp.cmp(path, copy, shallow=False))
