"""The files and lines that a text names. Only those that exist count, so a guess is never a dead link."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from runner.git.queries import top_of

MAX_PLACES = 10
_INSTALLED = {"node_modules", "site-packages"}  # in a stack trace, but not in the repository
_WORD = re.compile(r"""([^\s:()\[\]<>'"`,;]+)(?::(\d{1,9})|", line (\d{1,9}))?""")
_LEADING = re.compile(r"^([^:\n]+):(\d{1,9}):()", re.MULTILINE)  # only here can a name have spaces


class Place(NamedTuple):
    path: str  # from the top of the repository, as hosts of code want it
    line: int | None = None


class Places:
    def __init__(self, workspace: Path, recorded: Iterable[str] = ()) -> None:
        """`recorded` are files that the run saw. They count although the workspace may be gone."""
        self._workspace, self._top = workspace, top_of(workspace)
        self._recorded = {workspace / name for name in recorded}

    def of_paths(self, paths: Iterable[str]) -> tuple[Place, ...]:
        """For paths that are known to be paths. They may have been removed."""
        names = filter(None, (self._from_top(self._workspace / path) for path in paths))
        return tuple(map(Place, names))[:MAX_PLACES]

    def of_file(self, name: str, line: int) -> tuple[Place, ...]:
        """For a finding that names its own place. A model may have made the name up."""
        path = self._existing(name)
        return (Place(path, line or None),) if path else ()

    def in_output(self, text: str) -> tuple[Place, ...]:
        """A tool also names the files that passed, so only a name with a line counts."""
        return self._find(text, bare=False)

    def in_prose(self, text: str) -> tuple[Place, ...]:
        return self._find(text, bare=True)

    def _find(self, text: str, bare: bool) -> tuple[Place, ...]:
        found: dict[Place, None] = {}
        for name, *numbers in dict.fromkeys([*_LEADING.findall(text), *_WORD.findall(text)]):
            line = int("".join(numbers) or 0) or None
            if (line or (bare and re.search(r"[./]\w", name))) and (path := self._existing(name.rstrip("."))):
                found[Place(path, line)] = None
            if len(found) == MAX_PLACES:
                break
        return tuple(found)

    def _existing(self, name: str) -> str | None:
        paths = (base / name for base in (self._workspace, self._top))
        found = next((self._from_top(path) for path in paths if self._is_file(path)), None)
        return None if found is None or _INSTALLED.intersection(found.split("/")) else found

    def _is_file(self, path: Path) -> bool:
        return path in self._recorded or os.path.isfile(path)

    def _from_top(self, path: Path) -> str | None:
        plain = Path(os.path.normpath(path))
        return plain.relative_to(self._top).as_posix() if plain.is_relative_to(self._top) else None
