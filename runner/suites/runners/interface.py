"""What the runner knows about a test runner, apart from the format of its report."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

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


class LocatedTest(NamedTuple):
    """A case of the ordinary run."""

    suite: str
    name: str
    file: str  # empty if it is not known
    is_left_out: bool
    is_excluded: bool  # it must not run, even if other tests of its file or function then do not


class NarrowingRequest(Struct, frozen=True):
    tests: Sequence[LocatedTest]
    files: SourceFiles  # of the new tree
    test_files: Sequence[str]  # those of them that are source, and belong to the tests
    finds_lost: bool  # the tests that the ordinary run did not have must run too
    folder: Path  # for files that the test runner is to read


class Narrowing(Struct, frozen=True):
    """How to make a run leave tests out. It may leave out fewer than it was asked to."""

    options: Mapping[str, str] = {}  # added to each of these variables
    search_paths: Mapping[str, str] = {}  # a folder to add to each of these
    removed_files: Sequence[str] = ()


def groups_left_out(
    tests: Sequence[LocatedTest],
    group_of: Callable[[LocatedTest], str],
    must_run: Callable[[LocatedTest], bool] = lambda test: False,
) -> list[str]:
    """For a runner that leaves out only whole groups, such as files: those that it should."""
    needed = {group_of(test) for test in tests if not test.is_left_out or must_run(test)}
    needed -= {group_of(test) for test in tests if test.is_excluded}
    return sorted(set(map(group_of, tests)) - needed)


def _no_files(subject: object, files: SourceFiles) -> list[str]:
    return []


def _no_narrowing(request: NarrowingRequest) -> Narrowing | None:
    return None


class Runner(Struct, frozen=True):
    failure_lines: FailureLines
    case_pattern: str = ""  # matches the name of one case of a test; its group is the test's name
    options_in_copy: Mapping[str, str] = {}  # added to each of these variables
    options_for_brief_failures: Mapping[str, str] = {}  # and these where no report shows how a test fails
    coverage_failure: str = ""  # matches its output if a coverage threshold is not met
    forging_patterns: tuple[str, ...] = ()  # code that rewrites its results
    files_of_suite: Callable[[str, SourceFiles], list[str]] = _no_files
    narrow: Callable[[NarrowingRequest], Narrowing | None] = _no_narrowing
