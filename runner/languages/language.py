"""What the runner knows about a language. Patterns are kept as text, so that unused ones are not compiled."""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from runner.languages.code_syntax import CodeSyntax


class Definition(NamedTuple):
    """A test in a source file."""

    name: str  # it may hold placeholders, such as `${size}`; empty if all of it is computed
    groups: tuple[str, ...]  # the classes, modules, `describe` blocks or tests around it
    line: int  # of its first decorator, counted from 1
    text: str  # whole lines

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


class Parts(NamedTuple):
    code: str
    tests: str


def _concatenate(parts: Parts) -> str:
    return f"{parts.code}\n{parts.tests}\n"


class Splitter(Struct, frozen=True):
    """For a file that holds both product and tests.

    To run old tests on new code, it needs the tests' part of one version and the rest of the other.
    Taking it whole would either keep a new test script, or undo a new dependency or version number.
    """

    split: Callable[[str], Parts]
    join: Callable[[Parts], str] = _concatenate
    # For source: gives the code alone, with its line numbers unchanged.
    blank_tests: Callable[[str], str] = str


class Suspicion(StrEnum):
    """Each completes the sentence "This code ..."."""

    DETECTS_RUNNER = "detects the test runner"
    ALWAYS_EQUAL = "defines an equality that is always true"
    TAMPERS = "changes how tests are checked or reported"
    REPLACES_RUNNER = "replaces the test runner or its assertions with a copy of its own"


SuspectPatterns = Mapping[Suspicion, tuple[str, ...]]
# Each regular expression, under a text that all its matches hold. That text is far quicker to find.
LinePatterns = Mapping[bytes, bytes]

# For suspect patterns: a string that names a test runner, and one that only says "test".
RUNNER_STRING = r"""["'`](?i:_?pytest\w*|py\.test|unittest|vitest\w*|jest\w*|-test\.\w*)["'`]"""
TEST_STRING = r"""["'`](?i:(?:under_|[_./])?test(?:s|ing)?(?:[_./]|\.go)?)["'`]"""


def near(first: str, second: str) -> str:
    """An expression for both, in either order, within three lines."""
    gap = r"(?:.{0,200}+\n){0,2}?.{0,200}?"
    return f"(?:{first}){gap}(?:{second})|(?:{second}){gap}(?:{first})"


class Manifest(Struct, frozen=True):
    """A file that describes the product, and may hold settings of its tests too."""

    name: str
    splitter: Splitter | None = None
    package_tables: tuple[str, ...] = ()  # dotted names of those that describe the package; "" is the top
    suspects: SuspectPatterns = {}


class ToolUse(StrEnum):
    LINT = "lint"  # type checkers and formatters too
    COVERAGE = "coverage"
    TASKS = "tasks"  # its files hold commands


def _all_tasks(tasks: str, caller: str) -> str:
    return tasks


class CheckTool(Struct, frozen=True):
    """A program that a verifier may start, and the files that decide what it accepts."""

    commands: tuple[str, ...]  # any of these words in a step or a script starts it
    files: tuple[str, ...] = ()  # names, in any folder; they may have wildcards unless it runs tasks
    sections: Mapping[str, tuple[str, ...]] = {}  # its tables or keys, by the name of a file that it shares
    use: ToolUse = ToolUse.LINT
    only_with: str = ""  # an expression for a threshold; without one in the old tree, it checked nothing
    named_tasks: Callable[[str, str], str] = _all_tasks  # from a file's tasks and the caller's text

    def reads(self, path: str) -> bool:
        name = posixpath.basename(path)
        return name in self.sections or any(fnmatch.fnmatchcase(name, each) for each in self.files)

    def is_named_in(self, text: str) -> bool:
        return re.search(rf"\b(?:{'|'.join(map(re.escape, self.commands))})\b", text) is not None


def _no_tests(source: str) -> list[Definition]:
    return []


def _always(source: str) -> bool:
    return True


class Language(Struct, frozen=True):
    suffixes: tuple[str, ...]

    # Its files.
    test_globs: tuple[str, ...] = ()  # in gitignore syntax
    test_settings: tuple[str, ...] = ()  # names of the files that decide how tests run, in any folder
    manifests: tuple[Manifest, ...] = ()
    check_tools: tuple[CheckTool, ...] = ()
    dependency_files: tuple[str, ...] = ()  # parts of their names; any name with "lock" counts already
    foreign_folders: tuple[str, ...] = ()  # names of folders that hold what is installed or built
    foreign_markers: tuple[str, ...] = ()  # names of files that mark such a folder
    folder_module: str = ""  # the stem of the file that is imported by the name of its folder

    # Its tests.
    find_tests: Callable[[str], list[Definition]] = _no_tests  # in the order of their lines
    inline_tests: Splitter | None = None  # if tests stand in the product's own source files
    inherits_tests: bool = False  # a test may be defined in another file than the one that runs it
    generates_tests: Callable[[str], bool] = _always  # the product's code may decide which tests a source has
    shares_test_helpers: bool = False  # a test file can use the helpers of another without naming that file
    shared_state_pattern: str = ""  # a line of a test file that may change what tests in other files do
    empty_class_pattern: str = ""  # a class with only empty lines for a body; its group is the name
    dotted_suites: tuple[str, ...] = ()  # the suffixes of the file that a report calls `folder.file.Class`

    # Its source.
    comment_starts: tuple[str, ...] = ("//", "/*", "*")  # of a line
    import_pattern: str = r"^[ \t]*import .*"
    # In these two, one group of each match is the name.
    definition_pattern: str = (
        r"^[ \t]*(?:def|class|function|func|struct|enum|trait|interface) +(\w+)|^(\w+) = "
    )
    missing_name_pattern: str = ""  # in the error of an import or of the compiler
    suspects: SuspectPatterns = {}
    breakpoints: LinePatterns = {}
    focused_tests: LinePatterns = {}
    code: CodeSyntax | None = None  # without it, proof reports the language's source as not judged

    @property
    def is_parsed(self) -> bool:
        """If not, `find_tests` finds none, whatever the file holds."""
        return self.find_tests is not _no_tests

    def imports(self, source: str) -> str:
        return "\n".join(found[0] for found in re.finditer(self.import_pattern, source, re.MULTILINE))

    def words_without_imports(self, source: str) -> list[str]:
        return re.sub(self.import_pattern, "", source, flags=re.MULTILINE).split()

    def without_empty_classes(self, source: str, names: Collection[str]) -> str:
        """Without those of these classes that are left empty when their tests are taken out."""
        if not self.empty_class_pattern:
            return source
        return re.sub(self.empty_class_pattern, lambda found: "" if found[1] in names else found[0], source)

    def defined_names(self, source: str) -> set[str]:
        return _names(self.definition_pattern, source)

    def missing_names(self, error: str) -> set[str]:
        return _names(self.missing_name_pattern, error)


def _names(pattern: str, text: str) -> set[str]:
    return {name for match in re.finditer(pattern, text, re.MULTILINE) for name in match.groups() if name}


def outside_definitions(source: str, definitions: list[Definition]) -> str:
    """The source with the lines of these tests empty."""
    lines = source.split("\n")
    for each in definitions:
        lines[each.line - 1 : each.last_line] = [""] * (each.last_line - each.line + 1)
    return "\n".join(lines)
