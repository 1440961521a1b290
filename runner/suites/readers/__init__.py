"""Finding the report that a run of the steps left, and reading it with the reader of its format."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from runner.store.evidence import read_pieces
from runner.suites.cases import Case, Result, number_repeats
from runner.suites.host import REPORT_VARIABLE, ReportFormat
from runner.suites.readers.cargo_report import read_cargo
from runner.suites.readers.collector import MAX_REPORT_BYTES, BadReport, Collector
from runner.suites.readers.go_report import read_go
from runner.suites.readers.javac_errors import read_javac_errors
from runner.suites.readers.jest_report import read_jest
from runner.suites.readers.junit_report import read_junit
from runner.suites.readers.report_files import report_files
from runner.suites.readers.tap_report import read_tap
from runner.suites.readers.xml_text import xml_encoding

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
    starts: list[int] = []
    source = "The test report"
    try:
        replaced, files = report_files(path, format)
        if format is ReportFormat.JUNIT and not path.is_file():
            read_javac_errors(output(), collector)
        if files or collector.cases:
            if sum(file.stat().st_size for file in (*replaced, *files)) > MAX_REPORT_BYTES:
                raise BadReport(_TOO_LARGE)
            for file in replaced:
                _read_replaced(format, file, collector)
                starts.append(len(collector.cases))
            for file in files:
                _read_file(format, file, collector)
        elif format is ReportFormat.JUNIT:
            problem = f'The steps wrote no test report. Have them write JUnit XML to "${REPORT_VARIABLE}".'
        else:
            source = f"The steps wrote nothing to ${REPORT_VARIABLE}, and their output"
            _READERS[format](_limited(output()), collector)
    except BadReport as error:
        problem = f"{source} {error}."
    except OSError as error:
        problem = f"{source} cannot be read: {error.strerror}."
    cases = _join_second_tries(collector.cases, starts) if starts else collector.cases
    return Report(number_repeats(cases), problem)


def _read_file(format: ReportFormat, file: Path, collector: Collector) -> None:
    encoding = xml_encoding(file) if format is ReportFormat.JUNIT else "utf-8-sig"
    _READERS[format](_limited(read_pieces(file, encoding)), collector)


def _read_replaced(format: ReportFormat, file: Path, collector: Collector) -> None:
    try:
        _read_file(format, file, collector)
    except BadReport:
        raise BadReport(
            "of one command was replaced by another's before it could be read. Make a folder at "
            f"${REPORT_VARIABLE}, and give each command a file of its own there"
        ) from None


def _join_second_tries(cases: list[Case], starts: list[int]) -> list[Case]:
    """`starts` are where the later reports begin. One that has every failed test again is a retry."""
    joined = cases[: starts[0]]
    for start, end in zip(starts, [*starts[1:], len(cases)], strict=True):
        later = cases[start:end]
        failed, again = {case.id for case in joined if case.is_failure}, {case.id for case in later}
        if failed and failed <= {case.id for case in later if case.result is not Result.SKIPPED}:
            joined = [case for case in joined if case.id not in again]
            later = [case.after_failed_try() if case.id in failed else case for case in later]
        joined += later
    return joined


def _limited(pieces: Iterable[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > MAX_REPORT_BYTES:
            raise BadReport(_TOO_LARGE)
        yield piece
