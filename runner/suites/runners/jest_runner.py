"""Jest, and Vitest. Runs of every JavaScript test runner are narrowed here, by removing test files."""

import posixpath
import re
from functools import cache

from runner.languages import language_of
from runner.languages.javascript import SCRIPT_SUFFIXES
from runner.suites.runners.interface import (
    Narrowing,
    NarrowingRequest,
    Runner,
    groups_left_out,
    lines_that_match,
)


def _narrow(request: NarrowingRequest) -> Narrowing | None:
    if not all(test.file or test.is_left_out or test.is_excluded for test in request.tests):
        return None  # a test that must run may be in any file
    scripts = {
        path: request.files.read(path) for path in request.test_files if path.endswith(SCRIPT_SUFFIXES)
    }
    imported = {name for path, text in scripts.items() for name in _imported_files(path, text)}

    @cache
    def may_lose_tests(path: str) -> bool:
        return request.finds_lost and language_of(path).generates_tests(scripts[path])

    tests = [test for test in request.tests if test.file in scripts]
    files = groups_left_out(tests, lambda test: test.file, lambda test: may_lose_tests(test.file))
    files = [path for path in files if imported.isdisjoint((path, posixpath.splitext(path)[0]))]
    if files and len(files) == len({test.file for test in tests}):  # a run that finds no file fails
        excluded = {test.file for test in tests if test.is_excluded}
        files.remove(min(files, key=lambda path: (path in excluded, len(scripts[path]))))
    return Narrowing(removed_files=files) if files else None


def _imported_files(path: str, source: str) -> list[str]:
    """As the source spells them, with or without their suffix."""
    names = re.findall(r"""["'](\.\.?/[^"'\n]+)["']""", source)
    return [posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names]


JEST = Runner(
    failure_lines=lines_that_match(r"● (?!Console)|FAIL +\S+ >"),
    coverage_failure=r"Jest: .*threshold.* not met|Coverage for \w+ .*does not meet .*threshold",
    narrow=_narrow,
)
