"""The results of one combination, added up over all cells of a verifier.

Counting makes shards and matrices the same case. A test that moves between shards still passes once,
and a test that is skipped on one of two Python versions passes once instead of twice.
"""

from collections import Counter
from collections.abc import Sequence

from runner.suites.cases import Case, Result


class Tally:
    def __init__(self) -> None:
        self.passed: Counter[str] = Counter()
        self.failed: dict[str, Case] = {}
        self.skipped: dict[str, Case] = {}
        self.unloaded: dict[str, Case] = {}
        self.flaky: set[str] = set()
        self.problems: list[str] = []

    def add_cell(self, runs: Sequence[Sequence[Case]]) -> None:
        """`runs` are one cell's first run and its reruns. A test has the result of the first that has it."""
        cases = runs[0] if len(runs) == 1 else self._merge(runs)
        self.passed.update([case.id for case in cases if case.result is Result.PASSED])
        others = {Result.FAILED: self.failed, Result.SKIPPED: self.skipped, Result.UNLOADED: self.unloaded}
        for case in cases:
            if case.result is not Result.PASSED:
                others[case.result].setdefault(case.id, case)

    def _merge(self, runs: Sequence[Sequence[Case]]) -> list[Case]:
        merged: dict[str, Case] = {}
        for cases in runs:
            for case in cases:
                first = merged.setdefault(case.id, case)
                if {first.result, case.result} == {Result.PASSED, Result.FAILED}:
                    self.flaky.add(case.id)
        return list(merged.values())

    def __contains__(self, test: str) -> bool:
        return test in self.passed or test in self.failed or test in self.skipped or test in self.unloaded

    @property
    def has_tests(self) -> bool:
        return bool(self.passed or self.failed or self.skipped)

    @property
    def may_have_stopped(self) -> bool:
        """Whether a test that is absent may never have been reached. Some runners stop at a failure."""
        return bool(self.failed or self.unloaded or self.problems)
