"""The lines that a change adds, read from git's patches."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from runner.checks.change import Change

# --text, so that neither an attribute nor a NUL byte makes git skip a file as binary.
_PATCH = ("-M", "-p", "-U0", "--text", "--no-prefix")
_HUNK = re.compile(rb"(@@+) [^+]*\+(\d+)")
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")
_MAX_LINES_AT_ONCE = 10_000


@dataclass
class AddedLines:
    """Some or all of the lines that one patch adds to one file."""

    commit: str | None
    path: str
    numbers: list[int] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)


def added_by_the_change(change: Change, excluded: Sequence[str]) -> Iterator[AddedLines]:
    command = change.diff_command(*_PATCH)
    return _parse(change.repository.stream("-c", "core.quotePath=true", *command, *_pathspecs(excluded)))


def added_by_each_commit(change: Change, excluded: Sequence[str]) -> Iterator[AddedLines]:
    """Of a merge, only the lines that none of its parents has."""
    commits = "".join(f"{commit.id}\n" for commit in change.commits).encode()
    command = ("diff-tree", "--stdin", "-r", "-c", "--root", *_PATCH, "--", *_pathspecs(excluded))
    return _parse(change.repository.stream("-c", "core.quotePath=true", *command, stdin=commits))


def _pathspecs(excluded: Sequence[str]) -> list[str]:
    return [":/", *(f":(top,exclude){path}" for path in excluded)]


def _parse(patch: Iterable[bytes]) -> Iterator[AddedLines]:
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
        elif hunk := _HUNK.match(line):
            marker, number = b"+" * (len(hunk[1]) - 1), int(hunk[2])
        elif line.startswith(b"diff "):
            marker = b""
        elif line.startswith(b"+++ "):
            yield added
            added = AddedLines(commit, _unquote(line[4:].removesuffix(b"\n").removesuffix(b"\t")))
        elif _COMMIT.fullmatch(line):
            commit = line.decode().strip()
    yield added


def _unquote(name: bytes) -> str:
    """Git writes an unusual file name as a C string."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)
