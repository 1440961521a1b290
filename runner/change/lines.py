"""Lines and their numbers, read from git's patches."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from runner.model.patches import unquote

_HEADING = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_HEADING_WITH_ANY_PARENTS = re.compile(rb"(@@+) [^+]*\+(\d+)")
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")
_MAX_LINES_AT_ONCE = 10_000
_MAX_BYTES_AT_ONCE = 1 << 20


class Hunk(NamedTuple):
    """Line numbers, from 1. An empty range starts at the line before which the other side's lines belong."""

    old: range
    new: range


class AddedLines(Struct):
    """Some or all of the lines that one patch adds to one file."""

    commit: str | None
    path: str
    numbers: list[int] = []
    lines: list[bytes] = []


def read_hunks(patch: bytes) -> list[Hunk]:
    """`patch` is of one file, and has no lines of context."""
    return [Hunk(_range(*found[:2]), _range(*found[2:])) for found in _HEADING.findall(patch)]


def _range(start: bytes, length: bytes) -> range:
    if length == b"0":  # git then names the line before
        return range(int(start) + 1, int(start) + 1)
    return range(int(start), int(start) + int(length or 1))


def read_added_lines(patch: Iterable[bytes]) -> Iterator[AddedLines]:
    """`patch` has names without a prefix. It may be of several commits, also of merges."""
    commit = None
    added = AddedLines(commit, "")
    number = 0
    marker = b""  # a plus for each parent; empty between hunks
    for line in patch:
        if marker and line.startswith(marker):
            added.numbers.append(number)
            added.lines.append(line[len(marker) :])
            number += 1
            if len(added.lines) == _MAX_LINES_AT_ONCE:
                yield added
                added = AddedLines(added.commit, added.path)
        elif marker and line[:1] in b" +-\n":
            if b"-" not in line[: len(marker)]:
                number += 1
        elif heading := _HEADING_WITH_ANY_PARENTS.match(line):
            marker, number = b"+" * (len(heading[1]) - 1), int(heading[2])
        elif line.startswith(b"diff "):
            marker = b""
        elif line.startswith(b"+++ "):
            yield added
            name = os.fsdecode(line[4:]).removesuffix("\n").removesuffix("\t")
            added = AddedLines(commit, unquote(name))
        elif _COMMIT.fullmatch(line):
            commit = line.decode().strip()
    yield added


def lines_of_new_file(top: Path, name: str) -> Iterator[AddedLines]:
    first = 1
    with (top / name).open("rb") as file:
        while lines := file.readlines(_MAX_BYTES_AT_ONCE):
            yield AddedLines(None, name, list(range(first, first + len(lines))), lines)
            first += len(lines)
