"""What the choice of test runs needs to know of a change."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from runner.suites.cases import Case
from runner.suites.raw_runs import RawRun


class TestPlaces(Protocol):
    """Where the tests of one tree are."""

    def file_of(self, case: Case) -> str:
        """Empty if it is not known."""

    def holds_tests(self, path: str) -> bool: ...


class PlanFacts(Struct, frozen=True):
    old: TestPlaces
    new: TestPlaces
    changed_code: frozenset[str] = frozenset()
    changed_tests: frozenset[str] = frozenset()  # a file that holds both may be in each of the two
    only_adds_tests: bool = False  # the test files gain whole tests and imports, and nothing else
    changed_helpers: tuple[str, ...] = ()  # test files without tests, if others with tests changed too
    unaffected: frozenset[str] = frozenset()  # tests that the comparison can leave out
    later: frozenset[str] = frozenset()  # those of them that must first pass with the old test files too
    may_leave_state: bool = False  # the source shows that a changed test may leave something for the others
    unedited: frozenset[str] = frozenset()  # tests that it can leave out once they have done so
    cached_before: RawRun | None = None
    must_prove: bool = False
    can_be_proven: bool = True  # no test can prove a change to documentation
    is_untouched: Callable[[Case], bool] = lambda case: False  # neither edited, nor named in the task
    retries: int = 0
    may_excuse: bool = False
    has_build_output: bool = False  # which the new code made, and which a copy of the old code gets too

    @property
    def both_changed(self) -> bool:
        return bool(self.changed_code and self.changed_tests)
