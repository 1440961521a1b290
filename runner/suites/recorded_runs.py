"""The recorded test runs of one verifier, read back from their evidence."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from runner.model.text import counted, listing
from runner.suites.cases import Case, Result, load_cases
from runner.suites.facts import ChangeFacts, Sources
from runner.suites.findings import ProofFacts
from runner.suites.record import Combination, SuiteRecord, SuiteRun
from runner.suites.triage import Triage

Read = Callable[[str], str]  # gives the evidence that a digest names


class Tally:
    """The results of one combination, added up over all cells of a verifier.

    Counting makes shards and matrices the same case. A test that moves between shards still passes once,
    and a test that is skipped on one of two Python versions passes once instead of twice.
    """

    def __init__(self) -> None:
        self.passed: Counter[str] = Counter()
        self.failed: dict[str, Case] = {}
        self.skipped: dict[str, Case] = {}
        self.unloaded: dict[str, Case] = {}
        self.flaky: set[str] = set()
        self.failed_twice: set[str] = set()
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
        failures = Counter(case.id for cases in runs for case in cases if case.result is Result.FAILED)
        self.failed_twice.update(test for test, times in failures.items() if times > 1)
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


class RecordedRuns:
    """`records` are those of the verifier's cells."""

    def __init__(self, records: Sequence[SuiteRecord], read: Read, proof: ProofFacts | None = None) -> None:
        self.records, self._read, self.proof = records, read, proof
        self._loaded: dict[str, list[Case]] = {}
        self._tallies: dict[Hashable, Tally] = {}
        self._triages: dict[SuiteRecord, Triage] = {}

    def of(self, combination: Combination) -> list[SuiteRun]:
        return [run for record in self.records for run in record.runs_of(combination)]

    def cases(self, run: SuiteRun) -> list[Case]:
        if run.cases is None:
            return []
        if run.cases in self._loaded:
            return self._loaded[run.cases]
        cases = load_cases(self._read(run.cases))
        if run.combination in (Combination.ORDINARY, Combination.HIDDEN):  # the others are read once
            self._loaded[run.cases] = cases
        return cases

    def _left_out(self, run: SuiteRun) -> list[Case]:
        return load_cases(self._read(run.left_out)) if run.left_out else []

    @cached_property
    def change(self) -> ChangeFacts:
        digest = next((record.change for record in self.records if record.change), None)
        return ChangeFacts.load(self._read(digest)) if digest else ChangeFacts()

    @cached_property
    def sources(self) -> Sources:
        merged = Sources({}, {})
        for digest in dict.fromkeys(record.sources for record in self.records):
            if digest:
                sources = Sources.load(self._read(digest))
                merged.old.update(sources.old)
                merged.new.update(sources.new)
        return merged

    @cached_property
    def all_passed(self) -> bool:
        """If not, the gate fails anyway, and a cell has left out its other runs."""
        return all(map(self._has_passed, self.records))

    def _has_passed(self, record: SuiteRecord) -> bool:
        if record.steps_succeeded:
            return not self.ordinary_failure(record)
        return self.failures_are_explained(record)

    def triage(self, record: SuiteRecord) -> Triage:
        if record not in self._triages:
            self._triages[record] = Triage(
                lambda combination: list(map(self.cases, record.runs_of(combination)))
            )
        return self._triages[record]

    def failures_are_explained(self, record: SuiteRecord) -> bool:
        """Whether the steps failed only because of tests that are flaky or fail on the base too."""
        remaining = record.runs_of(Combination.REMAINING)
        if not record.failures_untouched or not remaining:
            return False
        triage, run = self.triage(record), remaining[0]
        has_other_cause = run.succeeded or run.problem or run.below_coverage
        a_step_fails = not has_other_cause and not any(case.is_failure for case in self.cases(run))
        # If none passes, the environment is probably broken, and the run says nothing about the change.
        any_passes = triage.retried or any(case.result is Result.PASSED for case in triage.cases)
        return bool(any_passes) and not (triage.blamed or a_step_fails)

    def ordinary_failure(self, record: SuiteRecord) -> str | None:
        run, cases = record.runs[0], self.cases(record.runs[0])
        if run.problem:
            return run.problem
        failed = [case.id for case in cases if case.is_failure]
        if failed and run.succeeded:
            failures = counted(len(failed), "failure")
            return f"The steps succeeded, but their report has {failures}: {listing(failed, 5)}."
        if not cases:
            return "No test ran."
        if all(case.result is Result.SKIPPED for case in cases):
            return "No test ran: all were skipped."
        return None

    def tally(self, combination: Combination) -> Tally:
        """Without the tests that failed in the ordinary run. Combinations with equal results share one."""
        cells = [(record, runs) for record in self.records if (runs := record.runs_of(combination))]
        key = tuple(tuple((run.cases, run.left_out, run.problem) for run in runs) for _, runs in cells)
        if key not in self._tallies:
            tally = self._tallies[key] = Tally()
            for record, runs in cells:
                triage = self.triage(record)
                is_ordinary = combination is Combination.ORDINARY
                first = triage.cases if is_ordinary else self.cases(runs[0])
                # A test that a run left out is not gone. It has its result of the ordinary run.
                results = [[*first, *self._left_out(runs[0])], *map(self.cases, runs[1:])]
                tally.add_cell([[case for case in each if case.id not in triage.failed] for each in results])
                if all(run.problem for run in runs):
                    tally.problems.append(runs[0].problem or "")
        return self._tallies[key]
