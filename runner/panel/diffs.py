"""A file's patch as numbered rows, and two texts side by side."""

import bisect
import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from runner.model.codec import Json
from runner.model.patches import FilePatch
from runner.model.report import Finding
from runner.panel.highlight import Span, highlight

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_CHANGES = {"+": "added", "-": "removed", " ": "same"}


class Line(NamedTuple):
    change: str  # added, removed or same; hunk for a hunk's heading; note for what git says between lines
    old: int | None
    new: int | None
    text: str


class Row(Struct):
    line: Line
    spans: list[Span]
    findings: list[Finding] = []
    units: list[Json] = []  # that begin here


def numbered_lines(patch: FilePatch) -> list[Line]:
    lines, old, new = [], 0, 0
    for text in patch.text[len(patch.header) :].split("\n")[:-1]:
        change = _CHANGES.get(text[:1])
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            lines.append(Line("hunk", None, None, text))
        elif change is None:
            lines.append(Line("note", None, None, text.removeprefix("\\ ")))
        else:
            in_old, in_new = change != "added", change != "removed"
            lines.append(Line(change, old if in_old else None, new if in_new else None, text[1:]))
            old, new = old + in_old, new + in_new
    return lines


def header_notes(patch: FilePatch) -> list[str]:
    """What the header says beyond names and ids: a changed mode, or why no lines are shown."""
    ordinary = ("diff --git ", "index ", "--- ", "+++ ", "rename ", "similarity ", "deleted file ")
    lines = patch.header.splitlines()
    return [each for each in lines if not each.startswith(ordinary) and each != "new file mode 100644"]


def rows(lines: Sequence[Line], path: str) -> list[Row]:
    """Each side of each hunk is highlighted as one text, so that a string can span lines."""
    found = [Row(line, [Span("", line.text)]) for line in lines]
    for _, group in itertools.groupby(found, key=lambda row: row.line.change == "hunk"):
        hunk = list(group)
        for side in ("removed", "added"):
            own = [row for row in hunk if row.line.change in (side, "same")]
            for row, spans in zip(own, highlight([row.line.text for row in own], path), strict=True):
                row.spans = spans
    return found


def position_of(finding: Finding, lines: Sequence[Line]) -> int | None:
    """The index of the first line of the patch that lies in what the finding is about."""
    text = finding.old if finding.is_gap else finding.new or finding.old
    is_gone = bool(finding.old) and not (finding.new or finding.is_gap)  # its line is one of the old file
    length = len(text.splitlines()) or 1
    for index, line in enumerate(lines):
        number = line.old if is_gone else line.new
        if finding.line and number is not None and finding.line <= number < finding.line + length:
            return index
    return None


def positions_of_units(units: Sequence[Json], lines: Sequence[Line]) -> Iterator[tuple[int, Json]]:
    """Each unit with the index of its first line in the patch, which need not show the unit's heading."""
    shown = [(line.new, index) for index, line in enumerate(lines) if line.new is not None]
    for unit in units if shown else ():
        first = bisect.bisect_left(shown, (unit["line"], 0))
        yield shown[min(first, len(shown) - 1)][1], unit


class Cell(NamedTuple):
    change: str  # added, removed or same; blank opposite a line that the other side lacks
    spans: list[Span]


def side_by_side(finding: Finding) -> tuple[list[Cell], list[Cell]]:
    """The finding's old and new text, as two columns of the same length."""
    pairs = list(_pairs(finding))
    return [old for old, _ in pairs], [new for _, new in pairs]


def _pairs(finding: Finding) -> Iterator[tuple[Cell, Cell]]:
    old, new = finding.old.splitlines(), finding.new.splitlines()
    old_spans, new_spans = highlight(old, finding.file), highlight(new, finding.file)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        left = [Cell("same" if tag == "equal" else "removed", each) for each in old_spans[old_start:old_end]]
        right = [Cell("same" if tag == "equal" else "added", each) for each in new_spans[new_start:new_end]]
        yield from itertools.zip_longest(left, right, fillvalue=Cell("blank", []))
