"""Reading diagnostics from the output of a linter, a type checker or a compiler."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

_LONGEST_LINE = 2000
_PLACE = r"(?P<file>[^:]+?)(?::(?P<line>\d{1,9})(?::\d+)?|(?::\[|\()(?P<row>\d{1,9}),\d+[])])"
# `a.py:3:1: message`, `a.ts(3,1): message`, `a.ts:3:1 - message`, `A.java:[3,1] message`
_ON_ONE_LINE = re.compile(rf"{_PLACE}(?::| -)? +(?P<message>\S.*)")
# Rust, ruff, ty and oxlint give the place on the line below the message.
_BELOW_MESSAGE = re.compile(rf"(?:--> |(?:,-|╭─)\[){_PLACE}")
# ESLint, stylelint and yamllint list them under the name of the file.
_BELOW_FILE = re.compile(r"(?P<line>\d{1,9}):\d+ +(?P<message>\S.*)")
_QUOTED_SOURCE = re.compile(r">? *\d* *[|│]")
_REMARK = re.compile(r"(?:note|help|info)\b")
# A failure that has no line, such as a wrong setting, or a file that a formatter would rewrite.
_WITHOUT_PLACE = re.compile(r"(?i)(?:\w+: )?(?:error|fatal)\b|\[(?:warn|error)\] \S+$|would reformat")
_SUMMARY = re.compile(r"could not compile|aborting due to|[Cc]ommand failed")
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|thread .* panicked at|goroutine \d+ \[running\]|ruff failed"
    r"|Oops! Something went wrong|at .*:\d+:\d+\)$|Exception in thread|Segmentation fault|Killed$"
    r"|.*(?:INTERNAL ERROR|internal compiler error|errors prevented further checking|out of memory$)"
    # After a fault in the syntax or in its options, `tsc` checks no type in any file.
    r"|.*error TS1(?:00[235]|109|128):|.*\.json[(:].*error TS5\d{3}:"
    # Biome, javac, Go and Clang show only their first few.
    r"|Diagnostics not shown: |only showing the first \d+ |.*: too many errors"
)
# Cargo then checks no crate that uses it. Old versions do not say what kind of crate it is.
_UNBUILT_LIBRARY = re.compile(r"error: could not compile `[^`]+`(?! \((?:bin|test|example|lib test))")


class Diagnostic(Struct, frozen=True):
    file: str  # relative to the workspace; empty if it has no place
    line: int
    message: str
    source: str = ""  # that line of the file, with white space collapsed
    edit: str = ""  # names the edit that holds the line or ends just above it; the same in both trees


class ToolRun(Struct, frozen=True):
    """One step, in one tree."""

    exit_code: int | None  # None if the step did not end by itself
    diagnostics: tuple[Diagnostic, ...]
    crash: str | None = None  # the line of output that shows one, or that diagnostics are left out


def read_tool_run(exit_code: int | None, output: str, workspace: Path, cwd: str) -> ToolRun:
    lines = [line.strip()[:_LONGEST_LINE] for line in re.split(r"[\r\n]", output)]
    lines = [line for line in lines if line and not _QUOTED_SOURCE.match(line)]
    crash = next(filter(_CRASH.match, lines), None)
    if crash is None and _has_several_crates(workspace / cwd):
        crash = next(filter(_UNBUILT_LIBRARY.match, lines), None)
    return ToolRun(exit_code, tuple(_Reader(workspace, cwd).diagnostics(lines)), crash)


def _has_several_crates(folder: Path) -> bool:
    manifest = folder / "Cargo.toml"
    if not manifest.is_file():
        return False
    has_programs = (folder / "src/main.rs").exists() or (folder / "src/bin").exists()
    return has_programs or re.search(rb"\[workspace\]|\[\[bin\]\]", manifest.read_bytes()) is not None


class _Reader:
    def __init__(self, workspace: Path, cwd: str) -> None:
        self._workspace, self._cwd = workspace, cwd
        self._existing = cache(self._find_file)

    def diagnostics(self, lines: list[str]) -> Iterator[Diagnostic]:
        heading = ""
        for line, following in zip(lines, [*lines[1:], ""], strict=False):
            if _BELOW_MESSAGE.match(line):
                continue
            if place := _BELOW_MESSAGE.match(following):
                found = self._located(place, line)
            elif heading and (listed := _BELOW_FILE.fullmatch(line)):
                found = Diagnostic(heading, int(listed["line"]), self._without_paths(listed["message"]))
            else:
                found = self._on_one_line(line)
            if found is None:
                heading = self._existing(line) or heading
            elif not _REMARK.match(found.message):
                yield found

    def _on_one_line(self, line: str) -> Diagnostic | None:
        # `go vet` and a package manager may put their own name first.
        for text in (line, line.partition(": ")[2]):
            if (place := _ON_ONE_LINE.fullmatch(text)) and (found := self._located(place, place["message"])):
                return found
        if _WITHOUT_PLACE.match(line) and not _SUMMARY.search(line):
            return Diagnostic("", 0, self._without_paths(line))
        return None

    def _located(self, place: re.Match[str], message: str) -> Diagnostic | None:
        name = place["file"]
        last_word = name.rpartition(" ")[2]
        file = self._existing(name) or self._existing(last_word)
        if not file and not re.search(r"\.[a-zA-Z]\w*$", name):
            return None
        # A tool that was started in another folder gives paths that cannot be found from here.
        file = file or self._without_paths(last_word)
        return Diagnostic(file, int(place["line"] or place["row"]), self._without_paths(message))

    def _find_file(self, name: str) -> str:
        for folder in (self._workspace / self._cwd, self._workspace):
            if os.path.isfile(path := os.path.join(folder, name)):
                return os.path.relpath(path, self._workspace)
        return ""

    def _without_paths(self, text: str) -> str:
        """The two trees lie in different folders, and a tool may pad its columns."""
        return " ".join(text.replace(f"{self._workspace}/", "").rstrip("━ ").split())
