"""The findings about tests that failed in the ordinary run through no fault of the change."""

import re
from collections.abc import Iterator

from runner.model.text import counted, listing
from runner.suites.cases import Case, Result
from runner.suites.comparison import Comparison
from runner.suites.facts import Source
from runner.suites.findings import Finding
from runner.suites.findings import FindingKind as Kind
from runner.suites.record import Combination, SuiteRecord
from runner.suites.recorded_runs import RecordedRuns
from runner.suites.triage import MOST_FAILURES

_STACK_FRAME = re.compile(r"^\s+at |:\d+:\d+\)?$|\.go:\d+ \+0x")
_INCIDENTAL = re.compile(
    r"[^\s/]*/\S*|(?<=\w):\d+"  # a path, a line number
    r"|0x[0-9a-f]+|\d{4,}(?:\.\d+)?|\(\d+\) panicked|goroutine \d+"  # an address, a time, a thread
    r"|\b\d+(?:\.\d+)? ?[nµm]?s\b"  # a duration
)


def preexisting(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    for record in filter(runs.failures_are_explained, runs.records):
        triage = runs.triage(record)
        for test, before in triage.preexisting.items():
            case = triage.failed[test]
            doubt = _doubt(runs, record, case, before)
            summary = doubt or "The change did not cause that."
            yield _finding(Kind.PREEXISTING, runs, record, case, summary, excusable=not doubt)


def _doubt(runs: RecordedRuns, record: SuiteRecord, case: Case, before: Case) -> str | None:
    """Why the change may be the cause, although the test fails on the old code too."""
    if cause_of(before) != cause_of(case):
        return "Its error there is another, so the change may have broken it further."
    if files := runs.change.dependencies:
        return f"But it ran there with the packages installed now, and the change edits {listing(files, 3)}."
    unbuilt = record.runs_of(Combination.FAILED_UNBUILT)
    causes = [
        cause_of(each)
        for run in unbuilt
        for each in runs.cases(run)
        if each.id == case.id and each.is_failure
    ]
    if unbuilt and cause_of(case) not in causes:
        return "But it fails in this way only with the workspace's build output, which may be the new code's."
    return None


def retried(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    for record in filter(runs.failures_are_explained, runs.records):
        triage = runs.triage(record)
        for test in sorted(triage.retried):
            summary = "It passed when it was tried again."
            yield _finding(Kind.RETRIED, runs, record, triage.failed[test], summary)
    for case in (case for record in runs.records for case in runs.cases(record.runs[0]) if case.retried):
        summary = "It passed when its test runner tried it again."
        yield Finding(Kind.RETRIED, case.id, summary, case.file, case.line, holds=False)


def warnings(runs: RecordedRuns) -> Iterator[str]:
    """What a reader of a failed or held gate should know about its failures."""
    for record in runs.records:
        triage = runs.triage(record)
        remaining = next(iter(record.runs_of(Combination.REMAINING)), None)
        if runs.failures_are_explained(record):
            if remaining and not remaining.succeeded:
                yield "The steps fail without the failing tests too, so a later command may not have run."
        elif len(triage.failed) > MOST_FAILURES:
            yield f"More than {MOST_FAILURES} tests failed, so none was tried again. Check the environment."
        elif triage.preexisting and not any(case.result is Result.PASSED for case in triage.cases):
            yield "No test passed, and tests fail on the base too. Check the environment."
        elif others := sorted(triage.retried | triage.preexisting.keys()):
            what = "changed code" if runs.change.dependencies else "change"
            yield f"The {what} did not cause {counted(len(others), 'failure')}: {listing(others, 5)}."
            if remaining and remaining.failed_output:
                yield f"Without the failing tests, the steps still fail:\n{remaining.failed_output}"


def _finding(
    kind: Kind, runs: RecordedRuns, record: SuiteRecord, case: Case, summary: str, excusable: bool = True
) -> Finding:
    steps_succeed = all(run.succeeded for run in record.runs_of(Combination.REMAINING))
    if runs.proof and case.id in runs.proof.failures_in_change:
        summary, excusable = f"{summary} It runs code that the change edits.", False
    is_excused = excusable and steps_succeed and kind in record.excuse
    source = runs.sources.new.get(case.id, Source())
    file, line = source.file or case.file, source.line or case.line
    return Finding(kind, case.id, summary, file, line, failure=case.message, holds=not is_excused)


def cause_of(case: Case) -> list[str]:
    """The words of its error, without what differs from run to run, or when code moves."""
    lines = [line for line in case.message.split("\n") if not _STACK_FRAME.search(line)]
    return _INCIDENTAL.sub("", "\n".join(lines)).split()
