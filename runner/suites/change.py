"""A change, split into code and tests."""

import hashlib
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from runner.change.two_trees import Change, ChangedPath
from runner.languages import LANGUAGES, is_source, language_of
from runner.languages.file_kinds import TestFiles, is_test_configuration, splitter_of
from runner.languages.language import Definition, Parts, outside_definitions
from runner.model.caches import is_cache
from runner.suites.facts import ChangeFacts, FileChange, excerpt
from runner.suites.locator import Locator
from runner.suites.raw_runs import PlannedRun
from runner.suites.renamed_names import find_renames, rename, replaced_as_text
from runner.suites.runners.interface import SourceFiles
from runner.suites.special_cases import special_cases, warning_about
from runner.suites.suspects import Version, suspect_code, suspect_test_code
from runner.trees.manifests import manifests_among

_MAX_SOURCE_BYTES = 8 << 20
_FOREIGN_FOLDERS = {".git", *(name for language in LANGUAGES for name in language.foreign_folders)}
_FOREIGN_MARKERS = {name for language in LANGUAGES for name in language.foreign_markers}


class Layout(Struct, frozen=True):
    """How a copy differs from the new tree."""

    old_paths: list[str] = []  # files that are as the old tree has them
    written: dict[str, str | None] = {}  # files with this text instead, or with none to remove them


class SplitChange:
    """The old versions of the changed files are written below `folder`, which the caller removes."""

    def __init__(self, workspace: Path, change: Change, test_files: TestFiles, folder: Path) -> None:
        self.workspace, self.test_files = workspace, test_files
        self.paths: dict[str, ChangedPath] = {each.path: each for each in change.paths}
        # As deep as the workspace, since a path may start with `../`.
        self._old_root = folder.joinpath(*workspace.parts[1:])
        self._old_root.mkdir(parents=True)
        change.write_old([path for path, each in self.paths.items() if each.in_old], self._old_root)
        self.code: list[str] = []
        self.tests: list[str] = []
        self.mixed: list[str] = []  # both parts changed
        self._parts: dict[str, tuple[Parts, Parts]] = {}
        for path in self.paths:
            self._classify(path)
        self._added_names, self._removed_names = self._defined_names()
        self.renames = self._find_renames()
        # A file whose tests only follow the renames has the version that the code has.
        self._following = [path for path in (*self.tests, *self.mixed) if self._only_follows_renames(path)]
        self.code += [path for path in self._following if path in self.mixed]
        self.tests = [path for path in self.tests if path not in self._following]
        self.mixed = [path for path in self.mixed if path not in self._following]

    def _defined_names(self) -> tuple[set[str], set[str]]:
        """Those that some file of the code gains, and those that some file loses."""
        added: set[str] = set()
        removed: set[str] = set()
        for file in self._code_versions:
            language = language_of(file.path)
            old_names, new_names = language.defined_names(file.old), language.defined_names(file.new)
            added |= new_names - old_names
            removed |= old_names - new_names
        return added, removed

    def _find_renames(self) -> dict[str, str]:
        tests = list(map(self._test_version, (*self.tests, *self.mixed)))
        gone = {*self._removed_names, *self._modules(in_new=False)}
        added = {*self._added_names, *self._modules(in_new=True)}
        moved = self._removed_names & self._added_names
        return find_renames(tests, gone - moved - replaced_as_text(self._code_versions, tests), added - moved)

    def _modules(self, in_new: bool) -> list[str]:
        """The names of the source files that only the new code has, or only the old."""
        files = [self.paths[path] for path in (*self.code, *self.mixed) if is_source(path)]
        return [Path(each.path).stem for each in files if each.in_new == in_new != each.in_old]

    def _only_follows_renames(self, path: str) -> bool:
        file = self._test_version(path)
        return file.old != file.new and rename(file.old, self.renames, file.new) == file.new

    def _classify(self, path: str) -> None:
        if path in self.test_files:
            self.tests.append(path)
        elif splitter := splitter_of(path):
            old, new = splitter.split(self.old_text(path)), splitter.split(self.new_text(path))
            self._parts[path] = old, new
            if old.tests == new.tests:
                self.code.append(path)
            elif old.code.split() == new.code.split() or self._cannot_be_split(path):
                self.tests.append(path)
            else:
                self.mixed.append(path)
        else:
            self.code.append(path)

    def _cannot_be_split(self, path: str) -> bool:
        changed, (old, new) = self.paths[path], self._parts[path]
        return (changed.in_old and not old.code) or (changed.in_new and not new.code)

    def new_text(self, path: str) -> str:
        return _read_text(self.workspace / path)

    def old_text(self, path: str) -> str:
        if path not in self.paths:
            return self.new_text(path)
        return _read_text(self._old_root / path)

    def _renamed_old_text(self, path: str) -> str:
        if not self.renames or path not in self.paths:
            return self.old_text(path)
        return rename(self.old_text(path), self.renames, self.new_text(path))

    @cached_property
    def new_files(self) -> SourceFiles:
        return files_in(self.workspace)

    @cached_property
    def old_files(self) -> SourceFiles:
        kept = [path for path in self.new_files.paths if path not in self.paths]
        changed = [path for path, each in self.paths.items() if each.in_old]
        return SourceFiles(kept + changed, self._renamed_old_text)

    @cached_property
    def new_locator(self) -> Locator:
        return Locator(self.new_files, self.test_files)

    @cached_property
    def old_locator(self) -> Locator:
        return Locator(self.old_files, self.test_files)

    def old_tree_has_tests(self) -> bool:
        for path in filter(self._may_define_tests, self.old_files.paths):
            if is_test_configuration(path):
                continue
            if not language_of(path).is_parsed or self.old_locator.definitions(path):
                return True
        return False

    def _may_define_tests(self, path: str) -> bool:
        return is_source(path) and (path in self.test_files or language_of(path).inline_tests is not None)

    def only_adds_tests(self) -> bool:
        """Whether the test files only gain whole tests, classes of them, and imports."""
        for file in self._test_versions:
            language = language_of(file.path)
            old, new = language.find_tests(file.old), language.find_tests(file.new)
            texts = {(each.groups, each.name): each.text for each in new}
            if not new or len(texts) < len(new):  # a second test of one name can replace the first
                return False
            if any(texts.get((each.groups, each.name)) != each.text for each in old):
                return False
            if _support_differs(file, old, new):
                return False
        return True

    def changed_helpers(self) -> list[str]:
        """The changed test files without tests. None, unless one with tests has changed too."""
        helpers = [path for path in self.tests if not self.new_locator.definitions(path)]
        return helpers if len(helpers) < len(self.tests) else []

    def added_test_lines(self, path: str) -> str:
        file = self._test_version(path)
        return "\n".join(_without(file.new.split("\n"), file.old.split("\n")))

    def layout(self, planned: PlannedRun) -> Layout:
        old_code, old_tests = planned.combination.has_old_code, planned.combination.has_old_tests
        old_paths = [*self.code, *self.mixed, *self._following] if old_code else []
        if old_tests:
            # A removed manifest has no new version that could take the old settings of the tests.
            removed = [path for path in self.mixed if not (self.paths[path].in_new or is_source(path))]
            old_paths += [*self.tests, *removed]
        written = self._tests_for_other_code(old_code) if old_code != old_tests else {}
        for path in planned.without:
            splitter = splitter_of(path)
            if splitter and path not in self.test_files:
                written[path] = splitter.split(self.old_text(path) if old_code else self.new_text(path)).code
            else:
                written[path] = None
        written = {path: text for path, text in written.items() if path not in planned.old_helpers}
        return Layout([*old_paths, *planned.old_helpers], written)

    def _tests_for_other_code(self, old_code: bool) -> dict[str, str | None]:
        """The new tests for the old code, or the reverse, where a file cannot just be taken as it is."""
        renames = {new: old for old, new in self.renames.items()} if old_code else self.renames
        written: dict[str, str | None] = {}
        for path in (*self.tests, *self.mixed):
            file, changed = self._test_version(path), self.paths[path]
            tests, other = (file.new, file.old) if old_code else (file.old, file.new)
            renamed = rename(tests, renames, other)
            splitter = splitter_of(path) if path in self._parts else None
            has_code = changed.in_old if old_code else changed.in_new
            if splitter and has_code and (path in self.mixed or renamed != tests):
                old, new = self._parts[path]
                written[path] = splitter.join(Parts(old.code if old_code else new.code, renamed))
            elif not splitter and renamed != tests:
                written[path] = renamed
        return written

    def facts(self, policy_files: Sequence[Path]) -> ChangeFacts:
        code, tests = self._code_versions, self._test_versions
        policy = {os.path.relpath(path, self.workspace) for path in policy_files}
        return ChangeFacts(
            code_changed=bool(self.code or self.mixed),
            source_changed=any(is_source(file.path) for file in code),
            test_files=tuple(map(self._test_file_change, tests)),
            policy_files=tuple(
                FileChange(path, *changed_lines(self.old_text(path), self.new_text(path)))
                for path in sorted(policy)
                if path in self.paths and self.paths[path].in_old
            ),
            suspects=tuple(suspect_code(code)),
            test_suspects=tuple(suspect_test_code(tests)),
            added_names=tuple(sorted(self._added_names)),
            removed_names=tuple(sorted(self._removed_names - self.renames.keys())),
            dependencies=tuple(manifests_among((*self.code, *self.mixed))),
            renames=self.renames,
            removed_modules=tuple(sorted({*self._modules(in_new=False)} - {*self._modules(in_new=True)})),
            warnings=tuple(warning_about(*place) for place in self.special_cases),
        )

    @cached_property
    def special_cases(self) -> list[tuple[str, int]]:
        return special_cases(self._code_versions, map(self.new_text, self._test_sources()))

    @cached_property
    def _test_versions(self) -> list[Version]:
        """The changed test files, and the tests' part of each file that holds both, after the renames."""
        files = map(self._test_version, (*self.tests, *self.mixed))
        return [Version(file.path, rename(file.old, self.renames, file.new), file.new) for file in files]

    @cached_property
    def _code_versions(self) -> list[Version]:
        return [self._code_version(path) for path in (*self.code, *self.mixed) if _may_run(path)]

    def _test_sources(self) -> Iterable[str]:
        for path in self.new_files.paths:
            if language_of(path).is_parsed and self._may_define_tests(path):
                yield path

    def _code_version(self, path: str) -> Version:
        old, new = self.old_text(path), self.new_text(path)
        if splitter := language_of(path).inline_tests:
            old, new = splitter.blank_tests(old), splitter.blank_tests(new)
        return Version(path, old, new)

    def _test_version(self, path: str) -> Version:
        if path in self._parts:
            old, new = self._parts[path]
            return Version(path, old.tests, new.tests)
        return Version(path, self.old_text(path), self.new_text(path))

    def _test_file_change(self, file: Version) -> FileChange:
        language = language_of(file.path)
        old_tests, new_tests = language.find_tests(file.old), language.find_tests(file.new)
        old_support = outside_definitions(file.old, old_tests)
        new_support = outside_definitions(file.new, new_tests)
        return FileChange(
            file.path,
            *changed_lines(file.old, file.new),
            bool(old_tests or new_tests),
            *changed_lines(old_support, new_support),
            support_changed=bool(file.new) and _support_differs(file, old_tests, new_tests),
        )


def _support_differs(file: Version, old_tests: list[Definition], new_tests: list[Definition]) -> bool:
    """Whether more differs outside the tests than imports, and new classes that hold only tests."""
    language = language_of(file.path)
    old_rest, new_rest = outside_definitions(file.old, old_tests), outside_definitions(file.new, new_tests)
    # A name that the old file has could replace a helper.
    classes = {group for test in new_tests for group in test.groups} - set(re.findall(r"\w+", file.old))
    new_rest = language.without_empty_classes(new_rest, classes)
    return language.words_without_imports(old_rest) != language.words_without_imports(new_rest)


def _read_text(path: Path) -> str:
    """Empty if there is no such file. A link, or a binary or very large file, is described in one line."""
    if path.is_symlink():
        return f"(a link to {os.readlink(path)})"
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        data = file.read(_MAX_SOURCE_BYTES + 1)
        if len(data) <= _MAX_SOURCE_BYTES and b"\0" not in data:
            return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        file.seek(0)
        return f"(data with SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()})"


def files_in(root: Path) -> SourceFiles:
    """The files that may be the project's own."""
    found = []
    for folder, folders, names in os.walk(root):
        if _FOREIGN_MARKERS.intersection(names):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in _FOREIGN_FOLDERS and not is_cache(name)]
        prefix = os.path.relpath(folder, root)
        found += [posixpath.normpath(f"{prefix}/{name}") for name in names]
    return SourceFiles(sorted(found), lambda path: _read_text(root / path))


def changed_lines(old: str, new: str) -> tuple[str, str]:
    """The lines that only one text has, in linear time. If they only moved, the part where they did."""
    old_lines, new_lines = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    start = _common_start(old_lines, new_lines)
    end = _common_start(old_lines[start:][::-1], new_lines[start:][::-1])
    old_lines, new_lines = old_lines[start : len(old_lines) - end], new_lines[start : len(new_lines) - end]
    only_old, only_new = _without(old_lines, new_lines), _without(new_lines, old_lines)
    if not only_old and not only_new:
        only_old, only_new = old_lines, new_lines
    return excerpt("\n".join(only_old)), excerpt("\n".join(only_new))


def _common_start(first: list[str], second: list[str]) -> int:
    count = 0
    while count < min(len(first), len(second)) and first[count] == second[count]:
        count += 1
    return count


def _without(lines: list[str], others: list[str]) -> list[str]:
    unused = Counter(others)
    kept = []
    for line in lines:
        unused[line] -= 1
        if unused[line] < 0:
            kept.append(line)
    return kept


def _may_run(path: str) -> bool:
    return is_source(path) or is_test_configuration(path)
