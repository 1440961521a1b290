"""Finding the report that a run of the steps left, and reading it with the reader of its format."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from runner.store.evidence import read_pieces
from runner.suites.cases import Case, number_repeats
from runner.suites.host import REPORT_VARIABLE, ReportFormat
from runner.suites.readers.cargo_report import read_cargo
from runner.suites.readers.collector import MAX_REPORT_BYTES, BadReport, Collector
from runner.suites.readers.go_report import read_go
from runner.suites.readers.jest_report import read_jest
from runner.suites.readers.junit_report import read_junit
from runner.suites.readers.tap_report import read_tap

_READERS: dict[ReportFormat, Callable[[Iterable[str], Collector], None]] = {
    ReportFormat.JUNIT: read_junit,
    ReportFormat.TAP: read_tap,
    ReportFormat.GO: read_go,
    ReportFormat.JEST: read_jest,
    ReportFormat.CARGO: read_cargo,
}
_TOO_LARGE = f"is larger than {MAX_REPORT_BYTES >> 20} MB"


class Report(Struct, frozen=True):
    cases: list[Case]  # if there is a problem, those that came before it
    problem: str | None = None  # a sentence; it quotes nothing from the report


def read_report(
    format: ReportFormat, path: Path, output: Callable[[], Iterable[str]], workspace: Path, timed: bool = True
) -> Report:
    """Reads the file or folder at `path`, or else the output of the steps, which ran in `workspace`."""
    collector = Collector([str(workspace), os.path.realpath(workspace)], timed)
    problem = None
    source = "The test report"
    try:
        if files := _report_files(path, format):
            if sum(file.stat().st_size for file in files) > MAX_REPORT_BYTES:
                raise BadReport(_TOO_LARGE)
            for file in files:
                _READERS[format](_limited(read_pieces(file)), collector)
        elif format is ReportFormat.JUNIT:
            problem = f'The steps wrote no test report. Have them write JUnit XML to "${REPORT_VARIABLE}".'
        else:
            source = f"The steps wrote nothing to ${REPORT_VARIABLE}, and their output"
            _READERS[format](_limited(output()), collector)
    except BadReport as error:
        problem = f"{source} {error}."
    except OSError as error:
        problem = f"{source} cannot be read: {error.strerror}."
    return Report(number_repeats(collector.cases), problem)


def _report_files(path: Path, format: ReportFormat) -> list[Path]:
    # Only regular files: reading a pipe would never end.
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = [file for file in files if file.is_file()]
    if format is ReportFormat.JUNIT:
        # Maven and Gradle put text and binary files beside their reports.
        return [file for file in files if file.suffix == ".xml"] or files
    return files


def _limited(pieces: Iterable[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > MAX_REPORT_BYTES:
            raise BadReport(_TOO_LARGE)
        yield piece
