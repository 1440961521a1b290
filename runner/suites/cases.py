"""Test cases, as every report format is reduced to them."""

from enum import StrEnum
from typing import NamedTuple


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # also an expected failure
    # Not a test: a file, package or target that could not be imported or compiled, so its tests never ran.
    UNLOADED = "unloaded"


class Case(NamedTuple):
    """A tuple, since a report may hold a million of them."""

    suite: str  # the file, module, class or package, as the report names it
    name: str
    result: Result
    message: str = ""
    file: str = ""  # relative to the workspace, if known
    line: int = 0
    seconds: float = 0.0

    @property
    def id(self) -> str:
        if self.suite and self.name:
            return f"{self.suite}::{self.name}"
        return self.suite or self.name
