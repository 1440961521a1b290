"""Remembering what has passed a slow check, so that the next run need not load the library for it.

An entry is only a digest. Nothing that a run uses is read from here: a document is parsed, compiled
and judged again each time, so a forged entry can at most hide an error message about an invalid one.
"""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from runner.model.version import VERSION
from runner.store.files import write_text
from runner.store.home import Home


class CheckedBefore:
    """`facts` is everything that the check's result depends on, as JSON values."""

    def __init__(self, home: Home, project: Path, *facts: object) -> None:
        self._digest = hashlib.sha256(json.dumps([VERSION, facts]).encode()).hexdigest()
        # A name of three digits limits the folder to 4,096 files, so it never needs pruning.
        self._path = home.path / "checked" / self._digest[:3]
        self._usable = not _may_be_committed(home.path, project)

    def __bool__(self) -> bool:
        try:
            return self._usable and self._path.read_bytes() == self._digest.encode()
        except OSError:
            return False

    def remember(self) -> None:
        """Only a run creates the home. Until then, or if it cannot be written, the check is made again."""
        if self._usable:
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                write_text(self._path, self._digest)


def _may_be_committed(home: Path, project: Path) -> bool:
    """In CI the home often lies in the checkout, where the change under review could have put entries."""
    for folder in (project, *project.parents):
        if os.path.isfile(folder / ".git") or os.path.exists(folder / ".git" / "HEAD"):
            return home.is_relative_to(os.path.realpath(folder))
    return False
