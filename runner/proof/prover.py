"""Gathering one verifier's evidence of proof, after its other runs."""

from msgspec import Struct

from runner.languages import language_of
from runner.model.cancellation import in_thread
from runner.model.duration import format_duration
from runner.model.text import listing
from runner.proof.changed_code import ChangedCode
from runner.proof.coverage import Coverage
from runner.proof.edited_tests import TestEdit, cases_of, find_edits
from runner.proof.marks import Marks
from runner.proof.record import EditedTest, ProofRecord, UnitRecord
from runner.proof.signs import find_signs
from runner.proof.trial_runner import TrialRunner
from runner.proof.unit_trials import UnitTrials
from runner.proof.weakening import Weakening
from runner.suites.cases import Case
from runner.suites.tested_change import TestedChange
from runner.trees.files import tree_errors

_SHORTEST_DEFAULT_BUDGET = 30.0
_NO_LIMIT = 1e9


class ProofSettings(Struct, frozen=True):
    holds: bool
    budget: float | None  # seconds; 0 is no limit
    unconfined: str | None  # why faulty code must not run here


async def prove(settings: ProofSettings, tested: TestedChange) -> str:
    """Stores a ProofRecord, and gives its digest."""
    with tree_errors("run the tests on marked or faulty code"):
        record = await _Prover(settings, tested).run()
    return tested.host.store(record.dump(tested.host.mask))


class _Prover:
    def __init__(self, settings: ProofSettings, tested: TestedChange) -> None:
        self._settings, self._tested, self._change = settings, tested, tested.change
        self._budget = max(_SHORTEST_DEFAULT_BUDGET, tested.seconds)
        if settings.budget is not None:
            self._budget = settings.budget or _NO_LIMIT
        self._trial_runner = TrialRunner(tested, self._budget)
        self._passing = [case for case in tested.cases if case.id in self._trial_runner.usable]
        self._obstacles: list[str] = []

    async def run(self) -> ProofRecord:
        code = await in_thread(lambda: ChangedCode(self._change, self._families()))
        signs = await in_thread(find_signs, self._change, code)
        edits = await in_thread(self._edits_to_compare)
        own_tests = await in_thread(lambda: {case.id for case in self._passing if self._is_own(case)})
        if self._settings.unconfined and (edits or code.units):
            self._obstacles.append(
                f"No fault was tried, since it could not be confined: {self._settings.unconfined}"
            )
        edited_tests = await self._compare_edited_tests(edits, own_tests, code)
        units = await self._try_units(code, own_tests)
        failures = await self._failures_in_change(code)
        await in_thread(self._trial_runner.kept.remove_oldest)
        failed_with_marks = self._trial_runner.failed_with_marks
        return ProofRecord(
            self._settings.holds,
            tuple(units),
            tuple(signs),
            tuple(edited_tests),
            judged_files=tuple(file.path for file in code.files),
            skipped_files=tuple(code.skipped),
            obstacles=tuple(dict.fromkeys(self._obstacles)),
            failures_in_change=tuple(failures),
            failing_alone=tuple(sorted(failed_with_marks & self._tested.failures_on_old_code.keys())),
        )

    def _families(self) -> set[str]:
        files = {self._change.new_locator.file_of(case) for case in self._tested.cases}
        return {syntax.family for file in files if (syntax := language_of(file).code)}

    def _edits_to_compare(self) -> list[TestEdit]:
        """An old form that fails on the new code can notice nothing, and has a finding already."""
        edits = find_edits(self._change)
        old_forms = cases_of(edits, self._tested.old_forms, self._change.old_locator, old=True)
        failing = {edit for edit, cases in old_forms.items() if all(case.is_failure for case in cases)}
        return [edit for edit in edits if edit not in failing]

    def _is_own(self, case: Case) -> bool:
        """Whether the change adds or edits the test, or makes it pass."""
        new = self._change.new_locator.locate(case)
        if case.id in self._tested.failures_on_old_code:
            return True
        return new.file in self._change.paths and new.text != self._change.old_locator.locate(case).text

    async def _compare_edited_tests(
        self, edits: list[TestEdit], own_tests: set[str], code: ChangedCode
    ) -> list[EditedTest]:
        weakening = Weakening(self._change, self._trial_runner, self._passing, own_tests, edits)
        if not edits or self._settings.unconfined:
            return weakening.records()
        kept_for_units = self._budget / 2 if code.units else 0
        self._trial_runner.seconds_left -= kept_for_units
        if not await weakening.run():
            self._obstacles.append("The edited tests gave no report on marked code, so they met no fault.")
        self._note_time(weakening.is_out_of_time)
        self._trial_runner.seconds_left += kept_for_units
        return weakening.records()

    async def _try_units(self, code: ChangedCode, own_tests: set[str]) -> list[UnitRecord]:
        if not code.units:
            return []
        trials = UnitTrials(code.units, self._trial_runner, may_run_faults=not self._settings.unconfined)
        await trials.run(own_tests, {case.id for case in self._passing})
        if failed := trials.failed_with_marks:
            self._obstacles.append(
                "It is not known what code these tests run, since they did not pass in a marked copy: "
                f"{listing(failed, 3)}."
            )
        self._note_time(trials.is_out_of_time)
        return trials.records()

    def _note_time(self, is_out_of_time: bool) -> None:
        if is_out_of_time:
            budget = format_duration(self._budget)
            self._obstacles.append(f"Not every fault was tried in {budget}. `tests.proofBudget` allows more.")

    async def _failures_in_change(self, code: ChangedCode) -> list[str]:
        failed = self._tested.excusable
        if not failed or not code.units:
            return []
        coverage = Coverage()
        await self._trial_runner.mark(Marks(each.unit for each in code.units), failed, coverage)
        # A visit that a passing test may have made says nothing about these.
        groups = [group for visitors in coverage.visitors.values() for group in visitors if group <= failed]
        return sorted(set().union(*groups))
