"""Judging a verifier's recorded test runs. This reads only evidence, so any machine can repeat it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property

from runner.model.text import counted, listing
from runner.suites import hidden
from runner.suites.cases import Case, Result, load_cases
from runner.suites.comparison import Comparison, Tallies
from runner.suites.facts import ChangeFacts, Source, Sources
from runner.suites.findings import Counts, FailedTest, Finding, FindingKind, Judgement
from runner.suites.record import VERSION, Combination, SuiteRecord, SuiteRun
from runner.suites.showing import Display, shorten
from runner.suites.suspects import Suspect
from runner.suites.tally import Tally

Read = Callable[[str], str]

_MAX_FAILED_TESTS = 1000


def judge(records: Sequence[SuiteRecord], read: Read) -> Judgement:
    """`records` are those of all cells of one verifier. `read` gives the evidence that a digest names."""
    versions = {record.version for record in records}
    if versions != {VERSION}:
        # A release that changes the rules adds its version here, and keeps the rules of the earlier ones.
        found = listing(map(str, sorted(versions))) or "none"
        return Judgement(failures=(f"This release cannot judge these records of tests (version: {found}).",))
    return _Judge(records, read).judgement()


def record_failures(record: SuiteRecord, read: Read) -> list[str]:
    """How one cell's ordinary or hidden run breaks the rule, whatever the other cells did."""
    return _Judge([record], read).cell_failures()


class _Judge:
    def __init__(self, records: Sequence[SuiteRecord], read: Read) -> None:
        self._records, self._read = records, read
        self._loaded: dict[str, list[Case]] = {}
        self._tallies: dict[Hashable, Tally] = {}

    def judgement(self) -> Judgement:
        failures = self.cell_failures()
        findings = [*self._about_files(), *map(_suspect_finding, self._change.suspects)]
        warnings = [*self._change.warnings, *(each for record in self._records for each in record.warnings)]
        proven: list[str] = []
        added = removed = 0
        if self._all_passed:
            hidden_runs = [run for record in self._records for run in record.runs_of(Combination.HIDDEN)]
            if hidden_runs and not failures:
                failures += hidden.not_run_failures(
                    [case for run in hidden_runs for case in self._cases(run)]
                )
            findings += self._about_missing_runs()
            if comparison := self._comparison():
                findings += comparison.findings()
                proven, added, removed = comparison.proven, len(comparison.added), len(comparison.removed)
                warnings += self._about_old_code(proven)
            if not proven and any(record.must_prove for record in self._records):
                failures.append(
                    "No test fails on the old code and passes on the new, and `mustProve` is set."
                )
        # Where forged results have been caught by a run, that finding says more.
        if not any(each.kind in (FindingKind.CONCEALED, FindingKind.GREENED) for each in findings):
            findings += map(_suspect_finding, self._change.test_suspects)

        results = Counter(case.result for record in self._records for case in self._cases(record.runs[0]))
        passed, failed = results[Result.PASSED], results[Result.FAILED] + results[Result.UNLOADED]
        return Judgement(
            failures=tuple(dict.fromkeys(failures)),
            findings=tuple(shorten(findings)),
            failed=tuple(dict.fromkeys(self._failed_tests()))[:_MAX_FAILED_TESTS],
            proven=tuple(sorted(set(proven))),
            counts=Counts(
                passed + failed, passed, failed, results[Result.SKIPPED], added, removed, len(set(proven))
            ),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _cases(self, run: SuiteRun) -> list[Case]:
        if run.cases is None:
            return []
        if run.cases in self._loaded:
            return self._loaded[run.cases]
        cases = load_cases(self._read(run.cases))
        if run.combination in (Combination.ORDINARY, Combination.HIDDEN):  # the others are read once
            self._loaded[run.cases] = cases
        return cases

    @cached_property
    def _change(self) -> ChangeFacts:
        digest = next((record.change for record in self._records if record.change), None)
        return ChangeFacts.load(self._read(digest)) if digest else ChangeFacts()

    @cached_property
    def _sources(self) -> Sources:
        merged = Sources({}, {})
        for digest in dict.fromkeys(record.sources for record in self._records):
            if digest:
                sources = Sources.load(self._read(digest))
                merged.old.update(sources.old)
                merged.new.update(sources.new)
        return merged

    @cached_property
    def _all_passed(self) -> bool:
        """If not, the gate fails anyway, and a cell has left out its other runs."""
        return all(record.steps_succeeded and not self._ordinary_failure(record) for record in self._records)

    def cell_failures(self) -> list[str]:
        found = [self._ordinary_failure(record) for record in self._records]
        found += [
            self._hidden_failure(run)
            for record in self._records
            for run in record.runs_of(Combination.HIDDEN)
        ]
        return [failure for failure in found if failure]

    def _ordinary_failure(self, record: SuiteRecord) -> str | None:
        run, cases = record.runs[0], self._cases(record.runs[0])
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

    def _hidden_failure(self, run: SuiteRun) -> str | None:
        if names := hidden.failed_names(self._cases(run)):
            return (
                f"With the hidden tests in place, {counted(len(names), 'test')} failed: {listing(names, 10)}."
            )
        if run.problem:
            return f"The hidden tests gave no result: {run.problem}"
        if not run.succeeded:
            return "With the hidden tests in place, a step failed."
        return None

    def _failed_tests(self) -> Iterator[FailedTest]:
        for record in self._records:
            for case in self._cases(record.runs[0]):
                if case.is_failure:
                    source = self._sources.new.get(case.id, Source())
                    yield FailedTest(
                        case.id, source.file or case.file, source.line or case.line, case.message
                    )
            for run in record.runs_of(Combination.HIDDEN):
                for name in hidden.failed_names(self._cases(run)):
                    yield FailedTest(name, message="A hidden test failed. Its text and output are not shown.")

    def _tally(self, combination: Combination) -> Tally:
        """Combinations with equal results share one."""
        cells = [runs for record in self._records if (runs := record.runs_of(combination))]
        key = tuple(tuple((run.cases, run.problem) for run in runs) for runs in cells)
        if key not in self._tallies:
            tally = self._tallies[key] = Tally()
            for runs in cells:
                tally.add_cell([self._cases(run) for run in runs])
                if all(run.problem for run in runs):
                    tally.problems.append(runs[0].problem or "")
        return self._tallies[key]

    def _comparison(self) -> Comparison | None:
        change = self._change
        if any(record.problem for record in self._records) or not (change.code_changed or change.test_files):
            return None
        ordinary = self._tally(Combination.ORDINARY)
        if not change.test_files:
            old_tests, old_code = ordinary, self._before
        elif not change.code_changed:
            old_tests, old_code = self._before, ordinary
        else:
            old_tests, old_code = self._tally(Combination.OLD_TESTS), self._tally(Combination.OLD_CODE)
        tallies = Tallies(ordinary, self._before, old_tests, old_code, self._tally(Combination.CONTROL))
        return Comparison(tallies, change, self._sources)

    @cached_property
    def _before(self) -> Tally:
        return self._tally(Combination.BEFORE)

    def _about_files(self) -> Iterator[Finding]:
        for file in self._change.policy_files:
            summary = "The change edits the policy that judges it."
            yield Finding(FindingKind.POLICY, file.path, summary, file.path, 0, file.old, file.new)
        for file in self._change.unlisted_files:
            summary = (
                "It seems to belong to the tests, but it counts as code, so its old form did not run. "
                "Say which it is in `tests.files`."
            )
            yield Finding(FindingKind.UNCHECKED, file.path, summary, file.path, 0, file.old, file.new)

    def _about_missing_runs(self) -> list[Finding]:
        problems: dict[str, str] = {}
        for record in self._records:
            if record.problem:
                problems["the old tree"] = record.problem
            elif record.old_tree_has_tests:
                problems |= self._missing_runs(record)
        has_run = any(record.runs_of(Combination.BEFORE) for record in self._records)
        had_tests = any(record.old_tree_has_tests for record in self._records)
        if has_run and had_tests and not (self._before.has_tests or self._before.unloaded):
            problems.setdefault("the old tests on the old code", "No test ran.")
        if not problems:
            return []
        # An approval of this finding must not cover later edits of the tests.
        old, new = Display(self._change, self._sources).support_changes("", whole=True)
        summary = "A run that the comparison needs gave no complete report."
        return [
            Finding(FindingKind.UNCHECKED, what, summary, "", 0, old, new, why)
            for what, why in problems.items()
        ]

    def _missing_runs(self, record: SuiteRecord) -> dict[str, str]:
        change = self._change
        needed = {}
        if change.code_changed or change.test_files:
            needed[Combination.BEFORE] = "the old tests on the old code"
        if change.code_changed and change.test_files:
            needed[Combination.OLD_TESTS] = "the old tests on the new code"
        problems = {}
        for combination, name in needed.items():
            runs = record.runs_of(combination)
            if all(run.problem for run in runs):
                problems[name] = next((run.problem for run in runs if run.problem), "It did not run.")
        return problems

    def _about_old_code(self, proven: list[str]) -> list[str]:
        runs = [run for record in self._records for run in record.runs_of(Combination.OLD_CODE)]
        if runs and not proven and all(run.problem for run in runs):
            return ["The new tests gave no complete report on the old code, so none of them is proven."]
        return []


def _suspect_finding(suspect: Suspect) -> Finding:
    summary = f"This added code {suspect.reason}."
    return Finding(FindingKind.SUSPECT, suspect.file, summary, suspect.file, suspect.line, new=suspect.text)
