"""The files of a report, and the copies of those that a later command replaced."""

import os
from pathlib import Path

from runner.suites.host import ReportFormat

_CHUNK = 1 << 20


def copies_folder(report: Path) -> Path:
    return report.with_name(f"{report.name}.copies")


def files_at(path: Path) -> list[Path]:
    """The file at `path`, or those in the folder. Only regular files: reading a pipe would never end."""
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) else []
    files = sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return [file for file in files if os.path.isfile(file)]


def report_files(report: Path, format: ReportFormat) -> tuple[list[Path], list[Path]]:
    """The replaced files, oldest first, and those that are there now."""
    current = files_at(report)
    copies = [file for file in files_at(copies_folder(report)) if file.stat().st_size]
    # Maven and Gradle put text and binary files beside their reports.
    if format is ReportFormat.JUNIT and any(file.suffix == ".xml" for file in current):
        current = [file for file in current if file.suffix == ".xml"]
        copies = [file for file in copies if file.suffix in (".xml", f".{report.name}")]
    elif report.is_dir():  # a file that is gone from a folder was a temporary one
        names = {file.name for file in current}
        copies = [file for file in copies if file.name.partition(".")[2] in names]
    replaced: list[Path] = []
    # The longest first, since a copy of a file that then only grew is no report of its own.
    for copy in sorted(copies, key=lambda file: (-file.stat().st_size, file.stat().st_mtime_ns)):
        name = copy.name.partition(".")[2]
        namesakes = [file for file in current if file.name == name]
        if not any(is_start_of(copy, other) for other in (*namesakes, *replaced)):
            replaced.append(copy)
    return sorted(replaced, key=lambda file: file.stat().st_mtime_ns), current


def is_start_of(short: Path, long: Path) -> bool:
    with short.open("rb") as first, long.open("rb") as second:
        while chunk := first.read(_CHUNK):
            if chunk != second.read(len(chunk)):
                return False
    return True
