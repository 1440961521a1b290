"""pytest."""

import json
import re
import shutil
from pathlib import Path

from runner.suites.runners.interface import (
    LocatedTest,
    Narrowing,
    NarrowingRequest,
    Runner,
    groups_left_out,
    lines_that_match,
)

_PLUGIN = "formation_selection"


def _narrow(request: NarrowingRequest) -> Narrowing | None:
    tests = request.tests
    if not any(test.file.endswith(".py") for test in tests):
        return None
    ids = groups_left_out(tests, _id_without_number)
    modules: set[str] = set()
    if not request.finds_lost:
        modules = _modules({test.suite for test in tests})
        modules -= _modules({test.suite for test in tests if not test.is_left_out})
    is_partial = any(test.is_left_out for test in tests)
    shutil.copyfile(Path(__file__).with_name("pytest_plugin.py"), request.folder / f"{_PLUGIN}.py")
    text = json.dumps({"ids": ids, "modules": sorted(modules), "partial": is_partial})
    (request.folder / f"{_PLUGIN}.json").write_text(text, "utf-8")
    return Narrowing({"PYTEST_ADDOPTS": f"-p {_PLUGIN}"}, {"PYTHONPATH": str(request.folder)})


def _id_without_number(test: LocatedTest) -> str:
    return re.sub(r" #\d+$", "", f"{test.suite}::{test.name}")


def _modules(suites: set[str]) -> set[str]:
    """With their packages and classes, since a report does not say which part of a name is the module."""
    names = [suite.split(".") for suite in suites]
    return {".".join(parts[:length]) for parts in names for length in range(1, len(parts) + 1)}


PYTEST = Runner(
    failure_lines=lines_that_match(r"(FAILED|ERROR) \S+(::|\.py\b)"),
    case_pattern=r"([\w.]+)\[.*\]",
    # Errors are expected in a copy, and must not keep the other tests from running.
    options_in_copy={"PYTEST_ADDOPTS": "--continue-on-collection-errors --maxfail=0"},
    # Its own form of a traceback takes longer to write than most tests take to run.
    options_for_brief_failures={"PYTEST_ADDOPTS": "--tb=line"},
    coverage_failure=r"Required test coverage of \S+ not reached|Coverage failure: total of",
    forging_patterns=(
        r"""\.outcome\s*=\s*["']passed""",
        r"\b(?:call|outcome)\.(?:excinfo|_excinfo|_exception)\s*=\s*None|\.force_result\(\s*(?:None|True)",
        r"\bsession\.(?:exitstatus|testsfailed)\s*=\s*0",
    ),
    narrow=_narrow,
)
