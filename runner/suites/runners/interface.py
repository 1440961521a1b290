"""What the runner knows about a test runner, apart from the format of its report."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from msgspec import Struct

# From the lines of some output: the index and the text of each that names a failed test.
FailureLines = Callable[[list[str]], Iterable[tuple[int, str]]]


class SourceFiles(Struct, frozen=True, dict=True):
    """Some files of one tree."""

    paths: list[str]
    read: Callable[[str], str]

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def in_folder(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return self._grouped(posixpath.basename)

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return self._grouped(posixpath.dirname)

    def _grouped(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for path in self.paths:
            groups.setdefault(key(path), []).append(path)
        return groups


def lines_that_match(pattern: str) -> FailureLines:
    def find(lines: list[str]) -> list[tuple[int, str]]:
        compiled = re.compile(pattern)
        return [(index, line) for index, line in enumerate(lines) if compiled.match(line)]

    return find


def _no_files(subject: object, files: SourceFiles) -> list[str]:
    return []


class Runner(Struct, frozen=True):
    failure_lines: FailureLines
    case_pattern: str = ""  # matches the name of one case of a test; its group is the test's name
    options_in_copy: Mapping[str, str] = {}  # added to each of these variables
    coverage_failure: str = ""  # matches its output if a coverage threshold is not met
    forging_patterns: tuple[str, ...] = ()  # code that rewrites its results
    files_of_suite: Callable[[str, SourceFiles], list[str]] = _no_files
    independent_files: Callable[[Collection[str], SourceFiles], list[str]] = _no_files
