"""Which runs, and which files of a run, cannot show anything about a change."""

import fnmatch
import posixpath
import re
from collections.abc import Collection

from runner.suites.cases import Result
from runner.suites.change import Change, without_imports
from runner.suites.definitions import find_definitions, outside_definitions
from runner.suites.storing import RawRun

_MENTIONED = re.compile(r"(?<!def )\b\w+")


def only_adds_tests(change: Change) -> bool:
    """Whether the test files gain whole tests and imports, and are otherwise the same."""
    for file in change.test_versions():
        old, new = find_definitions(file.path, file.old), find_definitions(file.path, file.new)
        texts = {(each.groups, each.name): each.text for each in new}
        if not new or len(texts) < len(new):  # a second test of one name can replace the first
            return False
        if any(texts.get((each.groups, each.name)) != each.text for each in old):
            return False
        old_rest, new_rest = outside_definitions(file.old, old), outside_definitions(file.new, new)
        if without_imports(old_rest) != without_imports(new_rest):
            return False
    return True


def nothing_is_lost(ordinary: RawRun, old_tests: RawRun, old_code: RawRun) -> bool:
    """Whether both runs are complete, no old test fails, and every test that either one ran still passes."""
    if old_tests.run.problem or old_code.run.problem or old_tests.failures or not old_tests.cases:
        return False
    ran = old_tests.ids(Result.PASSED) | old_code.ids(Result.PASSED, Result.FAILED)
    return old_code.ids() == ordinary.ids() and ran <= ordinary.ids(Result.PASSED)


def untouched_modules(change: Change, needed: Collection[str]) -> list[str]:
    """The Python test modules that do on the old code just what they did in the `before` run.

    There are none if a helper, a setting or data has changed. A module that another one names is kept.
    """
    if change.mixed or not all(map(_is_test_module, change.tests)):
        return []
    if not any(change.paths[path].in_new for path in change.tests):
        return []  # no test would be left
    files = [path for path in change.new_files if path.endswith(".py") and path in change.test_files]
    mentioned = {word for path in files for word in _MENTIONED.findall(change.new_text(path))}
    return [
        path
        for path in files
        if _is_test_module(path)
        and path not in change.paths
        and path not in needed
        and posixpath.basename(path).removesuffix(".py") not in mentioned
    ]


def _is_test_module(path: str) -> bool:
    name = posixpath.basename(path)
    return fnmatch.fnmatchcase(name, "test_*.py") or name.endswith("_test.py")
