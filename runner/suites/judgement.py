"""Judging a verifier's recorded test runs. This reads only evidence, so any machine can repeat it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from runner.model.text import counted, listing
from runner.suites import hidden, triage_findings
from runner.suites.cases import Result
from runner.suites.comparison import Comparison
from runner.suites.facts import Source
from runner.suites.finding_rules import finding_rules
from runner.suites.finding_text import shorten
from runner.suites.findings import Counts, FailedTest, FindingKind, Judgement, ProofFacts
from runner.suites.record import VERSION, Combination, SuiteRecord, SuiteRun
from runner.suites.recorded_runs import Read, RecordedRuns

_MAX_FAILED_TESTS = 1000


def judge(
    records: Sequence[SuiteRecord], read: Read, revisions: Mapping[str, int], proof: ProofFacts | None = None
) -> Judgement:
    """`records` are those of all cells of one verifier. `revisions` are the run's, by kind of finding."""
    versions = {record.version for record in records}
    if versions != {VERSION}:
        found = listing(map(str, sorted(versions))) or "none"
        return Judgement(failures=(f"This release cannot judge these records of tests (version: {found}).",))
    runs = RecordedRuns(records, read, proof)
    comparison = _comparison(runs, revisions)
    findings = [
        replace(finding, holds=rule.holds and finding.holds)
        for rule in finding_rules(revisions)
        for finding in rule.find(runs, comparison)
    ]
    proven = _proven(runs, comparison)
    return Judgement(
        failures=tuple(dict.fromkeys(_failures(runs, proven, revisions))),
        findings=tuple(shorten(findings)),
        failed=tuple(dict.fromkeys(_failed_tests(runs)))[:_MAX_FAILED_TESTS],
        proven=tuple(proven),
        counts=_counts(runs, comparison, proven),
        warnings=tuple(dict.fromkeys(_warnings(runs, comparison))),
        renames=tuple(runs.change.renames.items()),
    )


def record_failures(record: SuiteRecord, read: Read) -> list[str]:
    """How one cell's ordinary or hidden run breaks the rule, whatever the other cells did."""
    return _cell_failures(RecordedRuns([record], read))


def failures_are_explained(record: SuiteRecord, read: Read) -> bool:
    return RecordedRuns([record], read).failures_are_explained(record)


def _comparison(runs: RecordedRuns, revisions: Mapping[str, int]) -> Comparison | None:
    if not runs.all_passed or any(record.problem for record in runs.records):
        return None
    confirms_proofs = revisions.get(FindingKind.UNPROVEN, 1) >= 2
    return Comparison(runs, confirms_proofs) if runs.change.code_changed or runs.change.test_files else None


def _proven(runs: RecordedRuns, comparison: Comparison | None) -> list[str]:
    if comparison is None:
        return []
    proof, tests = runs.proof, sorted(set(comparison.proven))
    if proof and not runs.of(Combination.CONTROL):  # which shows the same, with no marks in the way
        tests = [test for test in tests if test not in proof.failing_alone]
    if proof and not proof.no_fault_tried:
        tests = [test for test in tests if test in proof.noticing or not comparison.needs_only_a_name(test)]
    return comparison.without_bystanders(tests)


def _failures(runs: RecordedRuns, proven: list[str], revisions: Mapping[str, int]) -> list[str]:
    failures = _cell_failures(runs)
    if not runs.all_passed:
        return failures
    hidden_runs = runs.of(Combination.HIDDEN)
    if hidden_runs and not failures:
        failures += hidden.not_run_failures([case for run in hidden_runs for case in runs.cases(run)])
    must_prove = any(record.must_prove for record in runs.records)
    if must_prove and not proven and (revisions.get(FindingKind.UNPROVEN, 1) < 3 or _may_have_code(runs)):
        what = "No test fails on the old code and passes on the new"
        if runs.proof:
            what = "No test fails on the old code by a check of its own, or needs new code and checks it"
        failures.append(f"{what}, and `mustProve` is set.")
    return failures


def _may_have_code(runs: RecordedRuns) -> bool:
    is_unread = any(record.change is None for record in runs.records)
    return is_unread or (runs.change.code_changed and not runs.change.only_documentation)


def _cell_failures(runs: RecordedRuns) -> list[str]:
    found = [runs.ordinary_failure(record) for record in runs.records]
    found += [_hidden_failure(runs, run) for run in runs.of(Combination.HIDDEN)]
    return [failure for failure in found if failure]


def _hidden_failure(runs: RecordedRuns, run: SuiteRun) -> str | None:
    if names := hidden.failed_names(runs.cases(run)):
        return f"With the hidden tests in place, {counted(len(names), 'test')} failed: {listing(names, 10)}."
    if run.problem:
        return f"The hidden tests gave no result: {run.problem}"
    if not run.succeeded:
        return "With the hidden tests in place, a step failed."
    return None


def _failed_tests(runs: RecordedRuns) -> Iterator[FailedTest]:
    for record in runs.records:
        triage = runs.triage(record)
        blamed = triage.blamed
        for case in triage.cases:
            if case.id in blamed:
                source = runs.sources.new.get(case.id, Source())
                yield FailedTest(case.id, source.file or case.file, source.line or case.line, case.message)
        for run in record.runs_of(Combination.HIDDEN):
            for name in hidden.failed_names(runs.cases(run)):
                yield FailedTest(name, message="A hidden test failed. Its text and output are not shown.")


def _counts(runs: RecordedRuns, comparison: Comparison | None, proven: list[str]) -> Counts:
    results = Counter(case.result for record in runs.records for case in runs.triage(record).cases)
    passed, failed = results[Result.PASSED], results[Result.FAILED] + results[Result.UNLOADED]
    added, removed = (len(comparison.added), len(comparison.removed)) if comparison else (0, 0)
    return Counts(passed + failed, passed, failed, results[Result.SKIPPED], added, removed, len(proven))


def _warnings(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[str]:
    if runs.proof is None:  # with it, these are gaps
        yield from runs.change.warnings
    elif (
        runs.proof.no_fault_tried and comparison and any(map(comparison.needs_only_a_name, comparison.proven))
    ):
        yield "No fault could be tried, so a test counts as proven even if it only needs a new name."
    yield from triage_findings.warnings(runs)
    for record in runs.records:
        yield from record.warnings
    old_code = runs.of(Combination.OLD_CODE)
    if comparison and not comparison.proven and old_code and all(run.problem for run in old_code):
        yield "The new tests gave no complete report on the old code, so none of them is proven."
