"""Copies of a project's package folders, kept between runs so that the next tree only refreshes one.

A tree takes a copy by renaming it, so two trees never get the same one. Nothing in a copy is trusted
before it has been refreshed, and a cache that cannot be used only costs time.
"""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from runner.store.home import Home

# A task needs one for its worktree, and one for the copy in which the old tests run.
_SLOTS = ("0", "1")


class PackageCache:
    def __init__(self, home: Home, project: Path) -> None:
        self._home, self._project = home, project

    def take(self, name: str, target: Path) -> None:
        """Move a copy to `target`, if there is one."""
        for slot in _SLOTS:
            with contextlib.suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
                (self._folder(name) / slot).rename(target)
                return

    def keep(self, name: str, copy: Path) -> None:
        """Move the copy into the cache, if there is room."""
        if copy.resolve() != copy:
            return  # a step replaced it, or a folder above it, with a link
        for slot in _SLOTS:
            with contextlib.suppress(OSError):
                self._folder(name).mkdir(mode=0o700, parents=True, exist_ok=True)
                copy.rename(self._folder(name) / slot)
                return

    def has(self, name: str) -> bool:
        return any(os.path.isdir(self._folder(name) / slot) for slot in _SLOTS)

    @contextlib.contextmanager
    def new_copy(self, name: str) -> Iterator[Path]:
        """The place for a copy, where no confined step can write. The cache then keeps it."""
        self._folder(name).mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder(name).resolve()) as folder:
            yield Path(folder, "copy")
            self.keep(name, Path(folder, "copy"))

    def _folder(self, name: str) -> Path:
        key = hashlib.sha256(os.fsencode(f"{self._project}\0{name}")).hexdigest()[:16]
        return self._home.cache / "packages" / key
