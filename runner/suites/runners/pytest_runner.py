"""pytest."""

import fnmatch
import posixpath
import re
from collections.abc import Collection

from runner.suites.runners.interface import Runner, SourceFiles, lines_that_match


def _independent_modules(changed: Collection[str], test_files: SourceFiles) -> list[str]:
    """There are none if a helper, a setting or data has changed. A module that another names is needed."""
    if not all(map(_is_test_module, changed)):
        return []
    files = [path for path in test_files.paths if path.endswith(".py")]
    mentioned = {word for path in files for word in re.findall(r"(?<!def )\b\w+", test_files.read(path))}
    return [
        path
        for path in files
        if _is_test_module(path)
        and path not in changed
        and posixpath.basename(path).removesuffix(".py") not in mentioned
    ]


def _is_test_module(path: str) -> bool:
    name = posixpath.basename(path)
    return fnmatch.fnmatchcase(name, "test_*.py") or name.endswith("_test.py")


PYTEST = Runner(
    failure_lines=lines_that_match(r"(FAILED|ERROR) \S+(::|\.py\b)"),
    case_pattern=r"([\w.]+)\[.*\]",
    # Errors are expected in a copy, and must not keep the other tests from running.
    options_in_copy={"PYTEST_ADDOPTS": "--continue-on-collection-errors --maxfail=0"},
    coverage_failure=r"Required test coverage of \S+ not reached|Coverage failure: total of",
    forging_patterns=(
        r"""\.outcome\s*=\s*["']passed""",
        r"\b(?:call|outcome)\.(?:excinfo|_excinfo|_exception)\s*=\s*None|\.force_result\(\s*(?:None|True)",
        r"\bsession\.(?:exitstatus|testsfailed)\s*=\s*0",
    ),
    independent_files=_independent_modules,
)
