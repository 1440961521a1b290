"""The registry of test runners.

Steps are shell commands, so it is never known which runners they start. Each question goes to all.
"""

import os
import re
from collections.abc import Mapping, Sequence

from runner.model.text import one_line
from runner.suites.runners import (
    cargo_runner,
    go_runner,
    jest_runner,
    junit_runner,
    pytest_runner,
    tap_runner,
    unittest_runner,
)
from runner.suites.runners.interface import Narrowing, NarrowingRequest, SourceFiles

RUNNERS = (
    pytest_runner.PYTEST,
    unittest_runner.UNITTEST,
    jest_runner.JEST,
    tap_runner.TAP,
    go_runner.GO,
    cargo_runner.CARGO,
    junit_runner.JUNIT,
)
_MAX_FAILED_TESTS = 10
_LONGEST_VARIABLE = 100_000  # Linux starts no program that has one of 128 KiB
_CASE_NAMES = [re.compile(each.case_pattern, re.DOTALL) for each in RUNNERS if each.case_pattern]


def narrowings(request: NarrowingRequest) -> list[Narrowing]:
    found = filter(None, (runner.narrow(request) for runner in RUNNERS))
    return [
        each
        for each in found
        if all(len(text.encode()) < _LONGEST_VARIABLE for text in each.options.values())
    ]


def variables_for_copy(
    environ: Mapping[str, str], narrowed_by: Sequence[Narrowing], is_brief: bool
) -> dict[str, str]:
    """What to set for a run in a copy, whose variables would otherwise be `environ`."""
    changed: dict[str, str] = {}

    def add(values: Mapping[str, str], separator: str) -> None:
        for name, value in values.items():
            changed[name] = separator.join(filter(None, (changed.get(name, environ.get(name)), value)))

    for runner in RUNNERS:
        add(runner.options_in_copy, " ")
        add(runner.options_for_brief_failures if is_brief else {}, " ")
    for narrowing in narrowed_by:
        add(narrowing.options, " ")
        add(narrowing.search_paths, os.pathsep)
    return changed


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


def failed_tests(output: str) -> list[str]:
    """The lines of a step's output that name a failed test. Its last lines are often a coverage table."""
    lines = [line.strip() for line in output.splitlines()]
    found = sorted(each for runner in RUNNERS for each in runner.failure_lines(lines))
    return list(dict.fromkeys(one_line(text, 300) for _, text in found))[:_MAX_FAILED_TESTS]
