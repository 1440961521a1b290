"""The report files that a command was asked for."""

import os
from pathlib import Path

from msgspec import Struct

from runner.model.errors import Refused
from runner.reports.junit import junit
from runner.reports.sarif import sarif
from runner.service.runs.results import Result
from runner.store.files import write_text


class ReportFiles(Struct, frozen=True):
    """A path that cannot be written is refused here, before the run, and not after its work is done."""

    junit: Path | None = None
    sarif: Path | None = None

    def __post_init__(self) -> None:
        if self.junit and self.sarif and self.junit.resolve() == self.sarif.resolve():
            raise Refused("--junit and --sarif name the same file")
        for option, path in (("--junit", self.junit), ("--sarif", self.sarif)):
            if path and (obstacle := _obstacle(path)):
                raise Refused(f"{option}: cannot write {path}: {obstacle}")

    def write(self, result: Result) -> None:
        if self.junit:
            _write(self.junit, junit(result))
        if self.sarif:
            _write(self.sarif, sarif(result))


def _obstacle(path: Path) -> str | None:
    # A report replaces its file. That must not happen to /dev/stdout, which is a link.
    if os.path.lexists(path) and (path.is_symlink() or not path.is_file()):
        return "it is not a regular file"
    folder = next(each for each in path.absolute().parents if os.path.lexists(each))
    if not folder.is_dir():
        return f"{folder} is not a folder"
    return None if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is not writable"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text)
