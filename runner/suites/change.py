"""A change, split into code and tests."""

import hashlib
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runner.model.caches import is_cache
from runner.model.test_files import TestFiles, is_source, is_test_configuration
from runner.suites import mixed_files
from runner.suites.definitions import find_definitions, has_known_language, outside_definitions
from runner.suites.facts import ChangeFacts, FileChange, excerpt
from runner.suites.special_cases import special_cases
from runner.suites.suspects import Version, suspect_code, suspect_test_code
from runner.trees.old import ChangedPath, OldTree

_MAX_SOURCE_BYTES = 8 << 20
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:export|default|async|pub(?:\(\w+\))?) +)*"
    r"(?:def|class|function\*?|fn|type|struct|enum|trait|interface|func(?: +\([^)\n]*\))?) +(\w+)"
    r"|^(?:(?:export|pub(?:\(\w+\))?) +)?(?:const|let|var|static) +(\w+)"
    r"|^(?:module\.)?(?:exports\.)?(\w+)(?:: [^=\n]+)? = ",
    re.MULTILINE,
)
_IMPORTS = re.compile(
    r"^[ \t]*(?:from [\w.]+ import (?:\([^()]*\)|.*)|import (?:\([^()]*\)|(?:type )?\{[^{}]*\}.*|.*)"
    r"|use [\w:]+(?:\{[^;]{0,2000}\}|\*)?;|(?:const|var|let) (?:\{[^{}]*\}|\w+) = require\([^()]*\);?)",
    re.MULTILINE,
)
_NOT_SOURCE_FOLDERS = (".git", "target", "venv", "vendor", "site-packages")


@dataclass(frozen=True)
class Layout:
    """How a copy differs from the new tree."""

    old_paths: list[str]  # files that are as the old tree has them
    written: dict[str, str | None]  # files with this text instead, or with none to remove them


class Change:
    """The old versions of the changed files are written below `folder`, which the caller removes."""

    def __init__(self, workspace: Path, old_tree: OldTree, test_files: TestFiles, folder: Path) -> None:
        self.workspace, self.test_files = workspace, test_files
        self.paths: dict[str, ChangedPath] = {each.path: each for each in old_tree.changes}
        # As deep as the workspace, since a path may start with `../`.
        self._old_root = folder.joinpath(*workspace.parts[1:])
        self._old_root.mkdir(parents=True)
        old_tree.write([path for path, each in self.paths.items() if each.in_old], self._old_root)
        self.code: list[str] = []
        self.tests: list[str] = []
        self.mixed: list[str] = []  # both parts changed
        self._parts: dict[str, tuple[mixed_files.Parts, mixed_files.Parts]] = {}
        for path in self.paths:
            self._classify(path)

    def _classify(self, path: str) -> None:
        if path in self.test_files:
            self.tests.append(path)
        elif mixed_files.is_mixed(path):
            old, new = (mixed_files.split(path, text) for text in (self.old_text(path), self.new_text(path)))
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

    @property
    def code_changed(self) -> bool:
        return bool(self.code or self.mixed)

    @property
    def tests_changed(self) -> bool:
        return bool(self.tests or self.mixed)

    def new_text(self, path: str) -> str:
        return read_text(self.workspace / path)

    def old_text(self, path: str) -> str:
        if path not in self.paths:
            return self.new_text(path)
        return read_text(self._old_root / path)

    @cached_property
    def new_files(self) -> list[str]:
        return list_files(self.workspace)

    @cached_property
    def old_files(self) -> list[str]:
        kept = [path for path in self.new_files if path not in self.paths]
        return [*kept, *(path for path, each in self.paths.items() if each.in_old)]

    def old_tree_has_tests(self) -> bool:
        for path in self.old_files:
            if not is_source(path) or is_test_configuration(path):
                continue
            if not has_known_language(path) and path in self.test_files:
                return True
            if (path.endswith(".rs") or path in self.test_files) and find_definitions(
                path, self.old_text(path)
            ):
                return True
        return False

    def layout(self, old_code: bool, old_tests: bool, without: Iterable[str] = ()) -> Layout:
        """The tests of the files in `without` are left out."""
        old_paths = [*(self.code if old_code else ()), *(self.tests if old_tests else ())]
        written: dict[str, str | None] = {}
        for path in self.mixed:
            old, new = self._parts[path]
            changed = self.paths[path]
            if old_code:
                old_paths.append(path)
            if old_code != old_tests and (changed.in_old if old_code else changed.in_new):
                code, tests = (old.code, new.tests) if old_code else (new.code, old.tests)
                written[path] = mixed_files.join(path, code, tests)
        for path in without:
            if path in self.test_files:
                written[path] = None
            else:
                text = self.old_text(path) if old_code else self.new_text(path)
                written[path] = mixed_files.split(path, text).code
        return Layout(old_paths, written)

    def facts(self, policy_files: Sequence[Path]) -> ChangeFacts:
        code = [self._code_version(path) for path in (*self.code, *self.mixed) if _may_run(path)]
        tests = self.test_versions()
        policy = {os.path.relpath(path, self.workspace) for path in policy_files}
        added: set[str] = set()
        removed: set[str] = set()
        for file in code:
            old_names, new_names = _defined_names(file.old), _defined_names(file.new)
            added |= new_names - old_names
            removed |= old_names - new_names
        test_texts = (self.new_text(path) for path in self._test_sources())
        return ChangeFacts(
            code_changed=self.code_changed,
            source_changed=any(is_source(file.path) for file in code),
            test_files=tuple(map(self._test_file_change, tests)),
            policy_files=tuple(
                FileChange(path, *changed_lines(self.old_text(path), self.new_text(path)))
                for path in sorted(policy)
                if path in self.paths and self.paths[path].in_old
            ),
            suspects=tuple(suspect_code(code)),
            test_suspects=tuple(suspect_test_code(tests)),
            added_names=tuple(sorted(added)),
            removed_names=tuple(sorted(removed)),
            warnings=tuple(special_cases(code, test_texts)),
        )

    def test_versions(self) -> list[Version]:
        """The changed test files, and the tests' part of each file that holds both."""
        return [self._test_version(path) for path in (*self.tests, *self.mixed)]

    def _test_sources(self) -> Iterable[str]:
        for path in self.new_files:
            if has_known_language(path) and (path in self.test_files or path.endswith(".rs")):
                yield path

    def _code_version(self, path: str) -> Version:
        old, new = self.old_text(path), self.new_text(path)
        if path.endswith(".rs"):
            old_parts, new_parts = self._parts[path]
            old, new = _blank(old, old_parts.tests), _blank(new, new_parts.tests)
        return Version(path, old, new)

    def _test_version(self, path: str) -> Version:
        if path in self._parts:
            old, new = self._parts[path]
            return Version(path, old.tests, new.tests)
        return Version(path, self.old_text(path), self.new_text(path))

    def _test_file_change(self, file: Version) -> FileChange:
        old_tests, new_tests = find_definitions(file.path, file.old), find_definitions(file.path, file.new)
        old_support, new_support = (
            outside_definitions(file.old, old_tests),
            outside_definitions(file.new, new_tests),
        )
        return FileChange(
            file.path,
            *changed_lines(file.old, file.new),
            bool(old_tests or new_tests),
            *changed_lines(old_support, new_support),
            support_changed=bool(file.new) and without_imports(old_support) != without_imports(new_support),
        )


def read_text(path: Path) -> str:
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


def list_files(root: Path) -> list[str]:
    """The files that may be the project's own."""
    found = []
    for folder, folders, names in os.walk(root):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in _NOT_SOURCE_FOLDERS and not is_cache(name)]
        prefix = os.path.relpath(folder, root)
        found += [posixpath.normpath(f"{prefix}/{name}") for name in names]
    return sorted(found)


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


def without_imports(text: str) -> list[str]:
    return _IMPORTS.sub("", text).split()


def _may_run(path: str) -> bool:
    return is_source(path) or is_test_configuration(path)


def _defined_names(text: str) -> set[str]:
    return {"".join(groups) for groups in _DEFINED.findall(text)}


def _blank(text: str, part: str) -> str:
    """`text` without the lines of `part`, which it has in the same order. The others keep their numbers."""
    lines, unwanted = text.split("\n"), part.split("\n") if part else []
    for number in reversed(range(len(lines))):
        if unwanted and lines[number] == unwanted[-1]:
            lines[number] = ""
            unwanted.pop()
    return "\n".join(lines)
