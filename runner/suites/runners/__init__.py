"""The registry of test runners.

Steps are shell commands, so it is never known which runners they start. Each question goes to all.
"""

import re
from collections.abc import Collection, Mapping

from runner.model.text import one_line
from runner.suites.runners import (
    cargo_runner,
    go_runner,
    jest_runner,
    pytest_runner,
    tap_runner,
    unittest_runner,
)
from runner.suites.runners.interface import SourceFiles

RUNNERS = (
    pytest_runner.PYTEST,
    unittest_runner.UNITTEST,
    jest_runner.JEST,
    tap_runner.TAP,
    go_runner.GO,
    cargo_runner.CARGO,
)
_MAX_FAILED_TESTS = 10
_CASE_NAMES = [re.compile(each.case_pattern, re.DOTALL) for each in RUNNERS if each.case_pattern]


def variables_for_copy(environ: Mapping[str, str]) -> dict[str, str]:
    """What to set for a run in a copy, whose variables would otherwise be `environ`."""
    return {
        name: f"{environ.get(name, '')} {options}".lstrip()
        for runner in RUNNERS
        for name, options in runner.options_in_copy.items()
    }


def names_coverage_threshold(output: str) -> bool:
    return any(re.search(runner.coverage_failure, output) for runner in RUNNERS if runner.coverage_failure)


def name_of_test(case_name: str) -> str:
    """The name without the part that tells the cases of one test apart."""
    for pattern in _CASE_NAMES:
        if found := pattern.fullmatch(case_name):
            return found[1]
    return case_name


def files_of_suite(suite: str, files: SourceFiles) -> list[str]:
    """For a suite that is not named after its file, such as a package."""
    return [path for runner in RUNNERS for path in runner.files_of_suite(suite, files)]


def independent_files(changed: Collection[str], test_files: SourceFiles) -> list[str]:
    """The test files whose results cannot depend on the `changed` ones, and which those do not need."""
    return [path for runner in RUNNERS for path in runner.independent_files(changed, test_files)]


def failed_tests(output: str) -> list[str]:
    """The lines of a step's output that name a failed test. Its last lines are often a coverage table."""
    lines = [line.strip() for line in output.splitlines()]
    found = sorted(each for runner in RUNNERS for each in runner.failure_lines(lines))
    return list(dict.fromkeys(one_line(text, 300) for _, text in found))[:_MAX_FAILED_TESTS]
