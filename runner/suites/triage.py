"""Whose fault each failure of the ordinary run is: the change's, the base's, or that of a flaky test."""

from collections.abc import Callable, Sequence

from runner.suites.cases import Case, Result
from runner.suites.record import Combination

MOST_FAILURES = 20  # with more, the environment is probably broken


class Triage:
    """`runs_of` gives the cases of each run of a combination, for one cell of a verifier."""

    def __init__(self, runs_of: Callable[[Combination], Sequence[Sequence[Case]]]) -> None:
        ordinary = runs_of(Combination.ORDINARY)[0]
        remaining = [case for run in runs_of(Combination.REMAINING) for case in run]
        reported = {case.id for case in ordinary} if remaining else set()
        # Every test of the new tree. A failure may have kept the ordinary run from reaching some.
        self.cases = [*ordinary, *(case for case in remaining if case.id not in reported)]
        self.failed = {case.id: case for case in self.cases if case.is_failure}

        # A test that passes alone is not flaky, if the change makes it fail after other tests.
        tries = [*runs_of(Combination.RETRY), *runs_of(Combination.REMAINING)]
        whole = [run for run in tries if self._count_others(run) >= self._count_others(ordinary)]
        self.retried = self._passing_in(whole)
        self.passed_alone = self._passing_in(tries) - self.retried
        on_old_code = (case for run in runs_of(Combination.FAILED_BEFORE) for case in run if case.is_failure)
        # Each as it failed on the old code.
        always = self.failed.keys() - self.retried
        self.preexisting = {case.id: case for case in on_old_code if case.id in always}

    def _count_others(self, run: Sequence[Case]) -> int:
        return sum(case.id not in self.failed for case in run)

    def _passing_in(self, runs: Sequence[Sequence[Case]]) -> set[str]:
        return self.failed.keys() & {case.id for run in runs for case in run if case.result is Result.PASSED}

    @property
    def blamed(self) -> set[str]:
        """The failures that nothing has shown to be another's fault."""
        return self.failed.keys() - self.retried - self.preexisting.keys()
