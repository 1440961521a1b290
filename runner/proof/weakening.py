"""Whether the old form of an edited test notices a fault that the new suite does not."""

import re
from collections.abc import Sequence

from runner.languages import language_of
from runner.languages.file_kinds import is_product
from runner.model.cancellation import in_thread
from runner.proof.coverage import Coverage
from runner.proof.edited_tests import TestEdit, cases_of
from runner.proof.faults import Fault, faults_in
from runner.proof.marks import Marks
from runner.proof.record import EditedTest, Outcome, Trial
from runner.proof.source import SourceFile, Statement
from runner.proof.trial_runner import OutOfTime, TrialRunner
from runner.proof.unit_trials import trial_of
from runner.suites.cases import Case
from runner.suites.change import SplitChange, changed_lines
from runner.suites.facts import excerpt

_FAULTS = 10  # for one test
_MARKED_FILES = 20


class _Progress:
    """Of one edited test."""

    def __init__(self, edit: TestEdit, old_cases: list[Case], waiting: list[Fault]) -> None:
        self.edit, self.old_cases, self.waiting = edit, old_cases, waiting
        self.noticed = 0
        self.lost: Trial | None = None
        self.has_begun = bool(old_cases)


class Weakening:
    """`cases` are all that pass, and `own_tests` the ids of those that the change adds or edits."""

    def __init__(
        self,
        change: SplitChange,
        trial_runner: TrialRunner,
        cases: Sequence[Case],
        own_tests: set[str],
        edits: Sequence[TestEdit],
    ) -> None:
        self._change, self._trial_runner, self._cases, self._own_tests = (
            change,
            trial_runner,
            cases,
            own_tests,
        )
        self._old, self._new = Coverage(), Coverage()
        self._whole: Coverage | None = None  # of the new suite
        self._edits = edits
        self._tests = [_Progress(edit, [], []) for edit in edits]
        self.is_out_of_time = False

    async def run(self) -> bool:
        """False if the old or the new tests gave no report with the marks."""
        change, edits = self._change, self._edits
        files = await in_thread(_code_under_test, change, edits)
        marks = Marks(unit for file in files for unit in file.units)
        tests = self._own_tests | {
            case.id
            for own in cases_of(edits, self._cases, change.new_locator, old=False).values()
            for case in own
        }
        if not await self._trial_runner.mark(marks, tests, self._old, old=True):
            return False
        passing = [self._old.cases[test] for test in sorted(self._old.passed)]
        pairs = cases_of(edits, passing, change.old_locator, old=True).items()
        if pairs and not await self._trial_runner.mark(marks, tests, self._new):
            return False
        self._tests = [
            _Progress(edit, cases, self._aimed_faults(edit, cases, files)) for edit, cases in pairs
        ]
        try:
            for _ in range(_FAULTS):
                for progress in self._tests:
                    if progress.waiting and not progress.lost:
                        await self._try_next(progress)
        except OutOfTime:
            self.is_out_of_time = True
        return True

    def _aimed_faults(self, edit: TestEdit, cases: list[Case], files: list[SourceFile]) -> list[Fault]:
        tests = {case.id for case in cases}
        ran = [each for each in self._old.values if not tests.isdisjoint(self._old.tests_of([each]))]
        names = {name for statement in ran for name in statement.vocabulary}
        constants = [
            unit for file in files for unit in file.units if not unit.is_function and unit.name in names
        ]
        ran += [unit.statements[0] for unit in constants]
        ran.sort(key=lambda statement: (statement.unit.file.path, statement.line))
        in_test, lost = _words(edit.old.text), _words(edit.lost_lines)
        only_old = lost - _words(edit.new.text) if edit.new else lost

        def aim(fault: Fault) -> tuple[bool, ...]:
            statement, name = fault.statement, fault.statement.unit.name.rpartition(".")[2]
            no_longer_run = statement.unit.is_function and statement not in self._new.values
            return no_longer_run, name in lost, name in in_test, _mentions(statement, only_old)

        faults = faults_in({statement: self._old.values.get(statement, ()) for statement in ran})
        return sorted(faults, key=aim, reverse=True)[:_FAULTS]

    async def _try_next(self, progress: _Progress) -> None:
        fault, trial_runner = progress.waiting[0], self._trial_runner
        successors = [self._new.cases[test] for test in self._new.passed]
        outcome = (
            (await trial_runner.try_fault(fault, successors)).outcome if successors else Outcome.SURVIVED
        )
        progress.noticed += outcome is Outcome.NOTICED
        if outcome is Outcome.SURVIVED:
            old = await trial_runner.try_fault(fault, progress.old_cases, old=True)
            if old.outcome is Outcome.NOTICED and await self._survives_the_suite(fault):
                progress.lost = trial_of(fault, old)
        del progress.waiting[0]

    async def _survives_the_suite(self, fault: Fault) -> bool:
        """A test that fails in any copy must not vouch for the suite, so the marks pick those that count."""
        unit = fault.statement.unit
        if self._whole is None:
            self._whole = Coverage()
            aimed_at = dict.fromkeys(each.statement.unit for test in self._tests for each in test.waiting)
            await self._trial_runner.mark(Marks(aimed_at), {case.id for case in self._cases}, self._whole)
        coverage = self._whole
        tests = coverage.tests_of(unit.statements) if unit.can_be_marked else coverage.passed
        if not tests:
            return True
        reaction = await self._trial_runner.try_fault(fault, [coverage.cases[test] for test in tests])
        return reaction.outcome is Outcome.SURVIVED

    def records(self) -> list[EditedTest]:
        return list(map(self._record, self._tests))

    def _record(self, progress: _Progress) -> EditedTest:
        edit, change = progress.edit, self._change
        old, new = edit.old.text, edit.new.text if edit.new else ""
        if old == new or not new:
            old, new = changed_lines(change.old_text(edit.path), change.new_text(edit.path))
        return EditedTest(
            edit.old.name,
            tuple(case.id for case in progress.old_cases),
            edit.path,
            (edit.new or edit.old).line,
            excerpt(old),
            excerpt(new),
            edit.keeps_its_values(change),
            progress.noticed,
            progress.lost,
            is_exhausted=progress.has_begun and not progress.waiting,
        )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _mentions(statement: Statement, words: set[str]) -> bool:
    return not words.isdisjoint(_words(" ".join(statement.vocabulary)))


def _code_under_test(change: SplitChange, edits: Sequence[TestEdit]) -> list[SourceFile]:
    """The files that define most of what the tests name, since marks in a whole large project take long."""
    families = {syntax.family for edit in edits if (syntax := language_of(edit.path).code)}
    in_tests = _words(" ".join(edit.old.text for edit in edits))
    in_files = _words(" ".join(map(change.old_text, {edit.path for edit in edits})))
    scored = []
    for path in change.new_files.paths:
        language = language_of(path)
        if (
            language.code
            and language.code.family in families
            and path not in change.test_files
            and is_product(path)
        ):
            names = language.defined_names(change.new_text(path))
            scored.append((-len(names & in_tests), -len((names | _words(path)) & in_files), path))
    files = (SourceFile.parse(path, change.new_text(path)) for *_, path in sorted(scored)[:_MARKED_FILES])
    return [file for file in files if file]
