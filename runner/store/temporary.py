"""The temporary files of one process. They can hold secrets, so they must be found after a crash too."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

from runner.store.files import remove
from runner.store.home import Home

_NAME = re.compile("[0-9a-f]{12}")


class TemporaryFolders:
    """A folder in the home and one in the system's temporary folder. A lock shows that they are in use."""

    def __init__(self, home: Home, name: str) -> None:
        self.in_home = home.temporary / name
        self._in_system = Path(tempfile.gettempdir()).resolve() / f"runner-{name}"
        self._for_services = self._in_system.with_name(f"runner-{name}-services")
        self._lock = filelock.FileLock(self.in_home.with_suffix(".lock"), thread_local=False)

    @classmethod
    def new(cls, home: Home) -> "TemporaryFolders":
        home.make(home.temporary)
        folders = cls(home, os.urandom(6).hex())
        folders._lock.acquire()
        home.make(folders.in_home)
        return folders

    @classmethod
    def abandoned(cls, home: Home) -> Iterator["TemporaryFolders"]:
        """Those whose process has died. The caller must `remove` each."""
        for path in filter(lambda each: _NAME.fullmatch(each.name), home.temporary.glob("*")):
            folders = cls(home, path.name)
            try:
                folders._lock.acquire(blocking=False)
            except filelock.Timeout:
                continue
            yield folders

    def in_system(self) -> Path:
        """It has a short path, and it lies outside the workspace even if the home does not."""
        self._in_system.mkdir(mode=0o700, exist_ok=True)
        return self._in_system

    def for_services(self) -> Path:
        """Other users may pass through it, since a database that root starts runs as another user."""
        self._for_services.mkdir(exist_ok=True)
        self._for_services.chmod(0o711)
        return self._for_services

    def remove(self) -> None:
        try:
            remove(self._for_services)
            remove(self._in_system)
            remove(self.in_home)
            remove(self._lock.lock_file)
        except OSError:
            pass  # a process may still be writing there; the next run tries again
        finally:
            self._lock.release()
