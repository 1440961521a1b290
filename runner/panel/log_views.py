"""The part of a log that a page shows."""

from typing import NamedTuple

from runner.panel.context import LoadedRun
from runner.service.runs import logs


class Size(NamedTuple):
    lines: int
    bytes: int


ALONE = Size(2_000, 128 << 10)
AMONG_OTHERS = Size(200, 20_000)


class LogView(NamedTuple):
    name: str  # of the file
    text: str
    is_whole: bool
    is_live: bool = False


def end_of(run: LoadedRun, name: str, size: Size, is_live: bool = False) -> LogView:
    end = logs.excerpt(run.folder, run.state, name, size.lines, size.bytes)
    return LogView(name, end.text, end.is_whole, is_live)
