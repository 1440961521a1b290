"""From a case in a report to the test's definition in a tree."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from runner.languages import LANGUAGES, is_source, language_of
from runner.languages.file_kinds import TestFiles
from runner.languages.language import Definition
from runner.suites import runners
from runner.suites.cases import Case, Result, repeat_number, without_parameters
from runner.suites.facts import Source, excerpt
from runner.suites.runners.interface import SourceFiles

_DOTTED_SUITES = [suffix for language in LANGUAGES for suffix in language.dotted_suites]
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\$[\w.]+|%[a-zA-Z#$]")

_Found = tuple[str, Definition]


class _Index:
    """The tests of some files, by name."""

    def __init__(self, found: list[_Found]) -> None:
        self._named: dict[str, list[_Found]] = {}
        self._templates: list[tuple[list[str], _Found]] = []  # names with placeholders, as their fixed parts
        for each in found:
            self._named.setdefault(each[1].name, []).append(each)
            if len(parts := _PLACEHOLDER.split(each[1].name)) > 1:
                self._templates.append((parts, each))

    def find(self, names: list[str]) -> list[_Found]:
        for name in names:
            if name and name in self._named:
                return self._named[name]
        fitting = [(len("".join(parts)), each) for parts, each in self._templates if _fits(parts, names[0])]
        longest = max((length for length, _ in fitting), default=0)
        return [each for length, each in fitting if length == longest]

    def find_computed(self, case: Case) -> list[_Found]:
        """The test with a computed name that the case must belong to. A guess would show the wrong text."""
        fitting = [
            each for each in self._named.get("", []) if all(name in case.id for name in each[1].groups)
        ]
        return fitting if len(fitting) == 1 else []


class Locator:
    def __init__(self, files: SourceFiles, test_files: TestFiles) -> None:
        self.files, self.test_files = files, test_files
        self._definitions: dict[str, list[Definition]] = {}
        self._indexes: dict[tuple[str, str], tuple[list[str], _Index]] = {}
        self._sources: dict[_Found, Source] = {}

    def definitions(self, path: str) -> list[Definition]:
        if path not in self._definitions:
            self._definitions[path] = language_of(path).find_tests(self.files.read(path))
        return self._definitions[path]

    def holds_tests(self, path: str) -> bool:
        has_inline_tests = language_of(path).inline_tests is not None and bool(self.definitions(path))
        return path in self.test_files or has_inline_tests

    def file_of(self, case: Case) -> str:
        return self.locate(case).file

    def running_file(self, case: Case) -> str:
        """The file that the report names, if it names only one. The test may be inherited from another."""
        files, _ = self._suite(case)
        return files[0] if len(files) == 1 else ""

    def locate(self, case: Case) -> Source:
        files, index = self._suite(case)
        names = _possible_names(case.name)
        found = []
        if case.name and case.name != case.file:
            found = index.find(names)
            if not found and case.result is not Result.UNLOADED:
                found = index.find_computed(case)
        if not found and case.name and (not files or language_of(files[0]).inherits_tests):
            # The report names no file, or a class inherits the test from another.
            found = self._all_tests.find(names)
        if not found:
            return Source(files[0]) if len(files) == 1 else Source()
        best = _best(found, case)
        if best not in self._sources:
            path, each = best
            self._sources[best] = Source(path, each.line, each.last_line, each.name, excerpt(each.text))
        return self._sources[best]

    def _suite(self, case: Case) -> tuple[list[str], _Index]:
        """The files that the report names for the case, and their tests."""
        key = (case.file or ("" if case.suite else case.name if is_source(case.name) else ""), case.suite)
        if key not in self._indexes:
            files = self._files_of(*key)
            self._indexes[key] = files, self._index(files)
        return self._indexes[key]

    def _index(self, files: list[str]) -> _Index:
        return _Index([(path, each) for path in files for each in self.definitions(path)])

    @cached_property
    def _all_tests(self) -> _Index:
        return self._index([path for path in self.files.paths if is_source(path) and path in self.test_files])

    def _files_of(self, file: str, suite: str) -> list[str]:
        if file:
            return self._ending_with(file)
        if not suite:
            return []
        if files := runners.files_of_suite(suite, self.files):
            return files
        if is_source(suite) and (files := self._ending_with(suite)):
            return files
        for module in _dotted_prefixes(suite):
            for suffix in _DOTTED_SUITES:
                if files := self._ending_with(module + suffix):
                    return files
        return []

    def _ending_with(self, path: str) -> list[str]:
        """A report's paths start at the folder where the runner ran, which may be a subfolder."""
        path = posixpath.normpath(path)
        same_name = self.files.named(posixpath.basename(path))
        if path in same_name:
            return [path]
        return [each for each in same_name if each.endswith(f"/{path}")]


def _dotted_prefixes(name: str) -> Iterator[str]:
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        yield "/".join(parts[:length])


def _possible_names(name: str) -> list[str]:
    """The names that the test may have in its source, the likeliest first."""
    exact = name.rpartition(" > ")[2]
    plain = without_parameters(name)
    names = [
        plain.rpartition(" > ")[2],
        exact,
        plain,
        plain.removesuffix("()"),  # JUnit 5
        *reversed(plain.split("::")),
        *reversed(plain.split(" > ")),
    ]
    # Mocha joins the names of the groups and of the test with spaces.
    words = plain.split(" ")
    return [*names, *(" ".join(words[start:]) for start in range(1, min(len(words) - 1, 20)))]


def _fits(parts: list[str], name: str) -> bool:
    if not (name.startswith(parts[0]) and name.endswith(parts[-1])):
        return False
    position = 0
    for part in parts:
        position = name.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True


def _best(found: list[_Found], case: Case) -> _Found:
    if len(found) == 1:
        return found[0]
    words = set(re.findall(r"\w+", case.id))

    def score(each: _Found) -> tuple[int, bool]:
        path, definition = each
        groups = set(re.findall(r"\w+", " ".join(definition.groups)))
        stem = posixpath.splitext(posixpath.basename(path))[0]
        return len(groups & words) - len(groups - words), stem in words

    scores = [score(each) for each in found[:1000]]
    highest = max(scores)
    best = [each for each, own in zip(found, scores, strict=False) if own == highest]
    return best[min(repeat_number(case.name), len(best)) - 1]
