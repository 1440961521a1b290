"""Which run comes next in comparing the old and the new code and tests, and which tests it leaves out.

The order is: `old-tests`, `before`, the reruns of the old tests, `old-code` and its reruns, `control`, and
the confirmation of a proof.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from runner.suites.cases import Case, Result, without_parameters
from runner.suites.plan_facts import PlanFacts, TestPlaces
from runner.suites.raw_runs import Origin, PlannedRun, RawRun, Selection, runs_of
from runner.suites.record import Combination
from runner.suites.successors import definition_id

# Leaving out one file of a package can break another that used its helpers.
_MAX_RUNS_WITHOUT_FILES = 3


class ComparisonPlan:
    """`runs` begin with the ordinary run. `left_out` is empty if the comparison has the whole suite."""

    def __init__(self, facts: PlanFacts, runs: Sequence[RawRun], left_out: frozenset[str]) -> None:
        self._facts, self._runs, self._ordinary, self._left_out = facts, runs, runs[0], left_out

    def _of(self, combination: Combination) -> list[RawRun]:
        return runs_of(combination, self._runs)

    def needs_whole_suite(self) -> bool:
        """A test may need what another leaves behind, and a step may name a file or count the tests."""
        ended = [run for run in self._runs if not run.met_a_limit]
        if any(run.problem or run.failed_without_report for run in ended):
            return True
        if any(run.failures for run in (*self._of(Combination.BEFORE), *self._of(Combination.CONTROL))):
            return True
        if self._old_form_passes_with_fewer_tests() or self._lost_case_may_be_replaced():
            return True
        if not (self._facts.must_prove and self._old_code_runs) or self._next_run():
            return False
        # The change may make a test pass that it does not touch.
        first, last = self._old_code_runs[0], self._old_code_runs[-1]
        return not (last.failures or last.met_a_limit or first.ids(Result.UNLOADED))

    def _old_form_passes_with_fewer_tests(self) -> bool:
        """It is flaky then, or the change breaks it only after a test that the first run had."""
        runs = self._of(Combination.OLD_TESTS)
        return any(runs[0].ids(Result.FAILED) & run.ids(Result.PASSED) for run in runs[1:])

    def _lost_case_may_be_replaced(self) -> bool:
        """By a case of the same test that was left out, so that it is not known to be new."""
        for before in self._of(Combination.BEFORE):
            lost = set(map(definition_id, before.ids(Result.PASSED) - self._ordinary.ids()))
            if lost and any(definition_id(case.id) in lost for case in before.left_out):
                return True
        return False

    def next_run(self) -> PlannedRun | None:
        planned = self._next_run()
        if planned is None or not self._left_out:
            return planned
        # A test that only the old code generates shows in `before`, or in the run that may replace it.
        finds_lost = planned.combination.has_old_code and (
            planned.combination is Combination.BEFORE or not self._of(Combination.BEFORE)
        )
        return replace(planned, selection=Selection(self._needless_tests(), finds_lost))

    def _needless_tests(self) -> frozenset[str]:
        left_out = self._left_out - self._facts.later
        old_tests = self._of(Combination.OLD_TESTS)
        if not old_tests:
            return left_out
        # Whatever these did on the old code, they are neither lost nor broken.
        passing = old_tests[0].ids(Result.PASSED) & self._ordinary.ids(Result.PASSED)
        # Some runners leave tests out by name, which would also hit a lost test of the same name.
        current = self._ordinary.ids()
        lost = {without_parameters(case.name) for case in old_tests[0].cases if case.id not in current}
        namesakes = {
            case.id for case in self._ordinary.cases if lost and without_parameters(case.name) in lost
        }
        return (left_out | (passing & self._facts.unedited)) - namesakes

    def _next_run(self) -> PlannedRun | None:
        if self._facts.both_changed and not self._of(Combination.OLD_TESTS):
            return PlannedRun(Combination.OLD_TESTS)
        if not self._of(Combination.BEFORE):
            return self._towards_before()
        before = self._of(Combination.BEFORE)[0]
        if before.planned.origin is Origin.INFERRED:
            return self._control(before) or self._confirmation_of_proof()
        return (
            self._rerun_of_old_forms(before)
            or self._old_code_after(before)
            or self._control(before)
            or self._confirmation_of_proof()
        )

    @property
    def _first_on_new_code(self) -> RawRun:
        """The first run of the old tests on the new code, or else the ordinary run."""
        return self._of(Combination.OLD_TESTS)[0] if self._facts.both_changed else self._ordinary

    def _towards_before(self) -> PlannedRun:
        """`before` itself, or a run that may make it needless."""
        old_forms, cached = self._first_on_new_code, self._facts.cached_before
        # What is installed may have changed since, so no finding rests on the cache.
        if cached and not self._left_out and not old_forms.failures and _agrees(cached, old_forms):
            return cached.planned
        if self._facts.both_changed and self._facts.only_adds_tests:
            # `before` finds the tests that the new code skips or no longer generates. Here the new tests
            # include all the old ones, so their run on the old code finds those too.
            if planned := self._old_code(old_forms.failures):
                return planned
            if self._nothing_is_lost(old_forms, self._of(Combination.OLD_CODE)[0]):
                return PlannedRun(Combination.BEFORE, origin=Origin.INFERRED)
        return PlannedRun(Combination.BEFORE)

    def _nothing_is_lost(self, old_tests: RawRun, old_code: RawRun) -> bool:
        """Whether both are complete, no old test fails, and every test that either one ran still passes."""
        if not old_tests.is_clean or old_code.problem or not old_tests.ids():
            return False
        ran = old_tests.ids(Result.PASSED) | old_code.ids(Result.PASSED, Result.FAILED)
        return old_code.ids() == self._ordinary.ids() and ran <= self._ordinary.ids(Result.PASSED)

    @property
    def _old_form_runs(self) -> list[RawRun]:
        """The runs that show what the old tests do on the new code."""
        if not self._facts.changed_tests:
            return [self._ordinary]
        return self._of(Combination.OLD_TESTS if self._facts.changed_code else Combination.BEFORE)

    @property
    def _old_forms(self) -> RawRun:
        """The most complete of those."""
        return [run for run in self._old_form_runs if not run.planned.confirms][-1]

    def _rerun_of_old_forms(self, before: RawRun) -> PlannedRun | None:
        runs = self._old_form_runs
        last = runs[-1].planned
        if last.confirms:
            return None
        if planned := _without_stopping_files(runs, self._facts.old, before, lambda case, file: True):
            return planned
        if runs[-1].ids(Result.FAILED):
            return PlannedRun(last.combination, without=last.without, confirms=True)
        return None

    def _old_code_after(self, before: RawRun) -> PlannedRun | None:
        ran_earlier = self._facts.only_adds_tests and before.planned.origin is Origin.STEPS
        if not self._facts.both_changed or ran_earlier:
            return None
        return self._old_code(self._old_forms.failures)

    def _old_code(self, broken: set[str]) -> PlannedRun | None:
        """`broken` are the tests whose old form fails on the new code."""
        facts, runs = self._facts, self._of(Combination.OLD_CODE)
        if not runs:
            return PlannedRun(Combination.OLD_CODE)
        last = runs[-1].planned
        if last.old_helpers or last.confirms or runs[-1].met_a_limit:
            return None
        if runs[-1].ids() or last.without:
            return _without_stopping_files(
                runs,
                facts.new,
                self._ordinary,
                lambda case, file: file in facts.changed_tests or case.id in broken,
            )
        if facts.changed_helpers:
            # A new helper that imports a new name can stop the runner before it writes a report.
            return PlannedRun(Combination.OLD_CODE, old_helpers=facts.changed_helpers)
        return None

    @property
    def _old_code_runs(self) -> list[RawRun]:
        """The runs whose failures may prove the change."""
        if not (self._facts.changed_code and self._facts.can_be_proven):
            return []
        return self._of(Combination.OLD_CODE if self._facts.changed_tests else Combination.BEFORE)

    def _control(self, before: RawRun) -> PlannedRun | None:
        """Needed if a finding or a proof rests on a test or a step that may fail in any copy."""
        if self._of(Combination.CONTROL):
            return None
        facts, old_forms = self._facts, self._old_forms
        changed = facts.changed_code | facts.changed_tests
        failing = [case for case in before.cases if case.is_failure]
        untouched = {case.id for case in failing if facts.old.file_of(case) not in changed}
        passes_now = before.failures & self._ordinary.ids(Result.PASSED)
        test_always_failed = (untouched | passes_now) & old_forms.failures
        step_always_failed = before.cases and before.failed_without_report and old_forms.failed_without_report
        on_old_code = set().union(*(run.failures for run in self._old_code_runs))
        # With no changed tests, no other copy has shown that they can pass on the new code.
        doubtful_proof = on_old_code and (facts.must_prove or not facts.changed_tests)
        # A new form may fail on the old code only because a test that it needs was left out.
        may_need_others = on_old_code and self._left_out and (old_forms.failures or facts.may_leave_state)
        if test_always_failed or step_always_failed or doubtful_proof or may_need_others:
            return PlannedRun(Combination.CONTROL)
        return None

    def _confirmation_of_proof(self) -> PlannedRun | None:
        runs = self._old_code_runs
        if not runs or runs[-1].planned.confirms:
            return None
        in_any_copy = set().union(*(run.failures for run in self._of(Combination.CONTROL)))
        if (runs[-1].ids(Result.FAILED) - in_any_copy) & self._ordinary.ids(Result.PASSED):
            return replace(runs[-1].planned, confirms=True)
        return None


def _agrees(cached: RawRun, old_forms: RawRun) -> bool:
    """Whether each test that passed still does, and each that was skipped still is, for the same reason."""
    skipped = {(case.id, case.message) for case in old_forms.cases if case.result is Result.SKIPPED}
    if any((case.id, case.message) not in skipped for case in cached.cases if case.result is Result.SKIPPED):
        return False
    return cached.ids(Result.PASSED) <= old_forms.ids(Result.PASSED)


def _without_stopping_files(
    runs: list[RawRun], places: TestPlaces, complete: RawRun, matters: Callable[[Case, str], bool]
) -> PlannedRun | None:
    """The last run again, without the files that it could not load, if they kept a test from running.

    That test must have passed in `complete`, and `matters` must accept it with its file.
    """
    last = runs[-1]
    if sum(bool(run.planned.without) for run in runs) >= _MAX_RUNS_WITHOUT_FILES:
        return None
    unloaded = {places.file_of(case) for case in last.cases if case.result is Result.UNLOADED}
    stopping = {path for path in unloaded if path and places.holds_tests(path)}
    if stopping.issubset(last.planned.without):
        return None
    without, reported = stopping.union(last.planned.without), last.ids()
    for case in complete.cases:
        if case.result is Result.PASSED and case.id not in reported:
            file = places.file_of(case)
            if file and file not in without and matters(case, file):
                return PlannedRun(last.planned.combination, without=tuple(sorted(without)))
    return None
