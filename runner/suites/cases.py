"""Test cases, as every report format is reduced to them, and as they are stored."""

import json
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from runner.suites import runners

_ROWS_PER_PIECE = 2000
_REPEAT = re.compile(r" #(\d+)$")


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # also an expected failure
    # Not a test: a file, package or target that could not be imported or compiled, so its tests never ran.
    UNLOADED = "unloaded"


class Case(NamedTuple):
    """A tuple, since a report may hold hundreds of thousands of them."""

    suite: str  # the file, module, class or package, as the report names it
    name: str
    result: Result
    message: str = ""
    file: str = ""  # relative to the workspace, if known
    line: int = 0
    seconds: float = 0.0
    expected_failure: bool = False
    retried: bool = False  # it passed, but only when its runner tried it again

    @property
    def id(self) -> str:
        if self.suite and self.name:
            return f"{self.suite}::{self.name}"
        return self.suite or self.name

    @property
    def is_failure(self) -> bool:
        return self.result is Result.FAILED or self.result is Result.UNLOADED

    def after_failed_try(self) -> "Case":
        return self._replace(retried=self.result is Result.PASSED)


def without_parameters(name: str) -> str:
    """The name that all the cases of one test share."""
    return runners.name_of_test(without_repeat_number(name))


def without_repeat_number(name: str) -> str:
    return _REPEAT.sub("", name)


def repeat_number(name: str) -> int:
    """Which of the cases with one id this is, counted from 1."""
    found = _REPEAT.search(name)
    return int(found[1][:9]) if found else 1


def number_repeats(cases: Sequence[Case]) -> list[Case]:
    """Gives each case an id of its own, so that a passing test cannot stand in for another of its name."""
    if len({case.id for case in cases}) == len(cases):
        return list(cases)
    seen: dict[str, int] = {}
    numbered = []
    for case in cases:
        first_id = case.id
        unique = case
        while unique.id in seen:
            seen[first_id] += 1
            unique = case._replace(name=f"{case.name} #{seen[first_id]}")
        seen[unique.id] = 1
        numbered.append(unique)
    return numbered


def dump_cases(cases: Sequence[Case]) -> Iterator[str]:
    """Lines of JSON, each a list of cases."""
    for start in range(0, len(cases), _ROWS_PER_PIECE):
        yield json.dumps(cases[start : start + _ROWS_PER_PIECE], separators=(",", ":")) + "\n"


def load_cases(text: str) -> list[Case]:
    results = {result.value: result for result in Result}
    cases = []
    for line in text.splitlines():
        for row in json.loads(line):
            row[2] = results[row[2]]
            cases.append(Case(*row))
    return cases
