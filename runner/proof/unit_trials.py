"""Finding out which changed units the tests run, and in which they notice a fault."""

from collections.abc import Sequence

from runner.languages.code_syntax import ancestors
from runner.languages.syntax import text_of
from runner.proof.changed_units import ChangedUnit
from runner.proof.coverage import Coverage
from runner.proof.faults import Fault, Kind, faults_in
from runner.proof.marks import Marks
from runner.proof.record import Line, Outcome, Trial, UnitRecord
from runner.proof.source import Statement
from runner.proof.stubs import is_stub
from runner.proof.trial_runner import OutOfTime, Reaction, TrialRunner
from runner.suites.facts import excerpt

_FAULTS_IN_THE_CHANGE = 8  # for one unit
_FAULTS = 12  # with those in its other statements
_FAULTS_BEFORE_A_GAP = 40  # to say that tests check nothing takes more evidence than to say nothing
_FAULTS_BEFORE_WIDENING = 2


def trial_of(fault: Fault, reaction: Reaction) -> Trial:
    assert reaction.outcome
    before, after = map(excerpt, fault.statement.unit.file.lines_around(fault.edit))
    line = fault.node.start_point[0] + 1
    return Trial(
        fault.path,
        line,
        before,
        after,
        reaction.outcome,
        reaction.noticed_by,
        fault.is_blatant,
        omits_a_call=fault.kind is Kind.OMISSION,
    )


class _Progress:
    """Of one unit."""

    def __init__(self, changed: ChangedUnit, coverage: Coverage) -> None:
        self.changed, self.unit, self._coverage = changed, changed.unit, coverage
        self.trials: list[Trial] = []
        self.waiting: list[Fault] = []
        self.tried = 0  # with the faults that did not compile

    @property
    def is_proven(self) -> bool:
        return any(trial.outcome is Outcome.NOTICED for trial in self.trials)

    @property
    def not_run(self) -> list[Statement]:
        """New statements, except in a branch that the old code has too, and that no test runs."""
        if not self.unit.can_be_marked:
            return []
        new = set(self.changed.new)
        missed = [each for each in self.unit.statements if each not in self._coverage.values]
        old_branches = {
            each.node.parent for each in missed if each.outer and each.outer not in new and each not in new
        }
        return [
            each
            for each in missed
            if each in new and each.node.parent not in old_branches and not each.needs_no_test
        ]

    @property
    def tests(self) -> frozenset[str]:
        if self.unit.can_be_marked:
            return self._coverage.tests_of(self.unit.statements)
        return frozenset(self._coverage.passed)

    def start_again(self) -> None:
        """With the statements and the tests that are now known."""
        self.trials, self.tried = [], 0
        self.waiting = self._faults() if self.tests and not is_stub(self.changed) else []

    def _faults(self) -> list[Fault]:
        unit, values = self.unit, self._coverage.values
        ran = [each for each in unit.statements if each in values or not unit.can_be_marked]
        ran += filter(None, [unit.parameters])
        own = faults_in({each: values.get(each, ()) for each in ran if each in self.changed.changed})
        others = faults_in({each: values.get(each, ()) for each in ran if each not in self.changed.changed})
        if not unit.is_function and self.changed.old:
            # A test of a table's old entries says nothing about a new one.
            old_text = self.changed.old.text
            own = [fault for fault in own if _entry_of(fault) not in old_text] or own
        return [*own[:_FAULTS_IN_THE_CHANGE], *others, *own[_FAULTS_IN_THE_CHANGE:]][:_FAULTS_BEFORE_A_GAP]


def _entry_of(fault: Fault) -> str:
    """The element of a table that holds the fault, such as a key with its value."""
    node, tables = fault.node, fault.statement.unit.file.syntax.tables
    for parent in ancestors(node):
        if node == fault.statement.node or parent.type in tables or parent.named_child_count > 2:
            break
        node = parent
    return text_of(node)


class UnitTrials:
    """The change's own tests come first. The others run only if those leave something open."""

    def __init__(self, units: Sequence[ChangedUnit], trial_runner: TrialRunner, may_run_faults: bool) -> None:
        self._trial_runner, self._may_run_faults = trial_runner, may_run_faults
        self._coverage = Coverage()
        self._marks = Marks(each.unit for each in units)
        self._units = [_Progress(each, self._coverage) for each in units]
        self._is_whole = False  # every test has been run with the marks
        self._failed_with_marks: set[str] = set()
        self.is_out_of_time = False

    async def run(self, own_tests: set[str], all_tests: set[str]) -> None:
        if own_tests and own_tests != all_tests:
            await self._trial_runner.mark(self._marks, own_tests, self._coverage)
            if all(each.tests and not each.not_run for each in self._units):
                await self._try_faults(_FAULTS_BEFORE_WIDENING)
                if all(each.is_proven for each in self._units) or not self._may_run_faults:
                    return
        if others := all_tests - self._coverage.passed:
            await self._trial_runner.mark(self._marks, others, self._coverage)
        self._failed_with_marks = all_tests - self._coverage.passed
        self._is_whole = True
        await self._try_faults(_FAULTS_BEFORE_A_GAP)

    async def _try_faults(self, rounds: int) -> None:
        open_units = [each for each in self._units if not each.is_proven]
        for progress in open_units:
            progress.start_again()
        try:
            for _ in range(rounds if self._may_run_faults else 0):
                for progress in open_units:
                    if progress.waiting and not progress.is_proven:
                        await self._try_next(progress)
        except OutOfTime:
            self.is_out_of_time = True

    async def _try_next(self, progress: _Progress) -> None:
        fault = progress.waiting[0]
        reaction = await self._trial_runner.try_fault(
            fault, [self._coverage.cases[test] for test in progress.tests]
        )
        del progress.waiting[0]
        if reaction.outcome:
            progress.trials.append(trial_of(fault, reaction))
        progress.tried += 1
        if progress.tried >= _FAULTS and not any(trial.shows_a_gap for trial in progress.trials):
            progress.waiting = []

    @property
    def failed_with_marks(self) -> list[str]:
        """Tests that passed in the workspace. What they would have run is not known."""
        return sorted(self._failed_with_marks)

    def records(self) -> list[UnitRecord]:
        return list(map(self._record, self._units))

    def _record(self, progress: _Progress) -> UnitRecord:
        unit = progress.unit
        saw_every_test = self._is_whole and not self._failed_with_marks
        is_run = None
        if unit.can_be_marked and unit.statements:
            is_run = self._coverage.runs(unit) or (False if saw_every_test else None)
        return UnitRecord(
            unit.name,
            unit.file.path,
            unit.line,
            excerpt(unit.text),
            unit.is_function,
            is_run,
            run_by=tuple(sorted(progress.tests)[:2]) if is_run else (),
            not_run=tuple(Line(each.line, unit.file.lines[each.line - 1][:300]) for each in progress.not_run),
            saw_every_test=saw_every_test,
            trials=tuple(progress.trials),
            is_exhausted=saw_every_test and not progress.waiting,
        )
