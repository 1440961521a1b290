"""Which run of a verifier's tests comes next. Nothing here starts a process or writes a file.

After the ordinary run come the runs that explain its failures, if it has a few. Then come those of the
comparison, and last `hidden`. docs/reference/tests.md says when each is needed.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from runner.suites.cases import Result
from runner.suites.comparison_plan import ComparisonPlan
from runner.suites.plan_facts import PlanFacts
from runner.suites.raw_runs import PlannedRun, RawRun, Selection, runs_of
from runner.suites.record import Combination
from runner.suites.triage import MOST_FAILURES, Triage

_COMPARED = (Combination.OLD_TESTS, Combination.BEFORE, Combination.OLD_CODE, Combination.CONTROL)


def next_run(facts: PlanFacts | None, runs: Sequence[RawRun], has_hidden: bool = False) -> PlannedRun | None:
    """None when all have run. `facts` is None if there is no change that can be compared."""
    if not runs:
        return PlannedRun(Combination.ORDINARY)
    if not runs[0].passed:
        if facts is None or not failures_untouched(facts, runs):
            return None
        if planned := _explain_failures(facts, runs):
            return planned
        if triage_of(runs).blamed or runs_of(Combination.REMAINING, runs)[0].fails_for_another_reason:
            return None
    if facts and (planned := _comparison(facts, runs).next_run()):
        return planned
    if has_hidden and runs[-1].planned.combination is not Combination.HIDDEN:
        return PlannedRun(Combination.HIDDEN)
    return None


def counted_runs(runs: Sequence[RawRun]) -> list[RawRun]:
    """Without the narrowed runs of a comparison that was begun again with the whole suite."""
    if not any(map(_is_whole_comparison, runs)):
        return list(runs)
    return [run for run in runs if run.planned.combination not in _COMPARED or not run.planned.selection]


def _is_whole_comparison(run: RawRun) -> bool:
    return run.planned.combination in _COMPARED and not run.planned.selection


def triage_of(runs: Sequence[RawRun]) -> Triage:
    return Triage(lambda combination: [run.cases for run in runs_of(combination, runs)])


def failures_untouched(facts: PlanFacts, runs: Sequence[RawRun]) -> bool:
    """Whether the steps failed with a few failing tests, none of which is the change's own."""
    failed = triage_of(runs).failed
    if runs[0].succeeded or runs[0].problem or not 0 < len(failed) <= MOST_FAILURES:
        return False
    return all(map(facts.is_untouched, failed.values()))


def _explain_failures(facts: PlanFacts, runs: Sequence[RawRun]) -> PlannedRun | None:
    """The cheap runs come first, since most failures turn out to be the change's own."""
    triage = triage_of(runs)
    everything = frozenset(case.id for case in triage.cases)
    remaining = runs_of(Combination.REMAINING, runs)
    if triage.blamed:
        # `remaining` may bring up more failures, and they get the same tries.
        return _next_try(facts, triage, runs[runs.index(remaining[0]) :] if remaining else runs)
    on_old_code = [
        run for run in runs_of(Combination.FAILED_BEFORE, runs) if run.failures & triage.failed.keys()
    ]
    done = len(runs_of(Combination.FAILED_UNBUILT, runs))
    if facts.has_build_output and done < len(on_old_code):
        return replace(on_old_code[done].planned, combination=Combination.FAILED_UNBUILT)
    if remaining:
        return None
    unloaded = {facts.new.file_of(case) for case in triage.failed.values() if case.result is Result.UNLOADED}
    # To excuse a failure, all the rest must run: a coverage threshold may not be met.
    left_out = frozenset() if facts.may_excuse else everything
    return PlannedRun(
        Combination.REMAINING,
        without=tuple(sorted(path for path in unloaded if path and facts.new.holds_tests(path))),
        selection=Selection(left_out, finds_lost=True, excluded=frozenset(triage.failed)),
    )


def _next_try(facts: PlanFacts, triage: Triage, runs: Sequence[RawRun]) -> PlannedRun | None:
    """For the blamed tests: alone, then among the others if they pass alone, then on the old code."""
    everything = frozenset(case.id for case in triage.cases)
    alone = [run for run in runs if run.planned.selection and not run.planned.selection.finds_lost]
    # Steps that set their own PYTHONPATH cannot be narrowed, and a narrowed shard may have other tests.
    missed = [run for run in alone if run.problem or not triage.blamed <= run.ids()]
    counted = [run for run in runs if run not in missed]
    if runs_of(Combination.FAILED_BEFORE, counted):
        return None

    retries = runs_of(Combination.RETRY, counted)
    tries_alone = sum(run in alone for run in retries)
    failing = {test for test in triage.blamed if triage.failed[test].result is Result.FAILED}
    if missed or triage.passed_alone:
        # A failure that is known may stop the steps before they reach these tests.
        known = frozenset(triage.preexisting)
        selection = Selection(known, finds_lost=True) if known and not missed else None
        may_retry = len(retries) - tries_alone < facts.retries
    else:
        selection, may_retry = Selection(everything - triage.blamed), tries_alone < facts.retries
    return PlannedRun(
        Combination.RETRY if failing and may_retry else Combination.FAILED_BEFORE, selection=selection
    )


def _comparison(facts: PlanFacts, runs: Sequence[RawRun]) -> ComparisonPlan:
    """It is narrowed, until a narrowed run gives a result that the narrowing may have caused."""
    triage = triage_of(runs)
    ordinary = RawRun(runs[0].planned, triage.cases) if triage.failed else runs[0]
    others = [run for run in counted_runs(runs) if run.planned.combination in _COMPARED]
    compared = [run.without_tests(triage.failed) for run in (ordinary, *others)]
    if not facts.unaffected or any(map(_is_whole_comparison, runs)):
        return ComparisonPlan(facts, compared, frozenset())
    narrowed = ComparisonPlan(facts, compared, facts.unaffected.union(triage.failed))
    return ComparisonPlan(facts, compared[:1], frozenset()) if narrowed.needs_whole_suite() else narrowed
