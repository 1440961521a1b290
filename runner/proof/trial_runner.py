"""Running some of the tests in the copy, with marks or a fault in the code."""

import tempfile
from bisect import bisect
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Set
from functools import partial
from itertools import accumulate, count
from pathlib import Path

from msgspec import Struct

from runner.languages import language_of
from runner.languages.file_kinds import is_documentation
from runner.model.cancellation import in_thread
from runner.model.clock import running_time
from runner.proof.coverage import Coverage
from runner.proof.faults import Fault
from runner.proof.kept_results import KeptResults
from runner.proof.marks import Marks
from runner.proof.old_tests import OldTests
from runner.proof.record import Outcome
from runner.suites.cases import Case, Result
from runner.suites.change import Layout
from runner.suites.raw_runs import PlannedRun, RawRun, Selection
from runner.suites.record import Combination
from runner.suites.tested_change import TestedChange

_SLOWDOWN = 3  # a run may take this many times as long as expected,
_GRACE = 3.0  # and this many seconds more
_GRACE_FOR_MARKS = 60.0  # the first run in a copy may have to build the project
_QUICK, _SLOW = 1.0, 4.0  # seconds that some tests take together
_CONFIRMED = 3  # of the old tests that notice a fault

_Meet = Callable[[Fault | None, Collection[str]], Awaitable[RawRun]]


class OutOfTime(Exception):
    """The budget ended before a fault had its result."""


class Reaction(Struct, frozen=True):
    outcome: Outcome | None  # None if the faulty code could not be compiled or imported
    noticed_by: tuple[str, ...] = ()


class _MarkedRun(Struct, frozen=True):
    cases: list[Case]
    lines: list[str]  # of the log
    startup: float  # the seconds that it took beside its tests


class TrialRunner:
    """With `old`, a method runs the old forms of the tests. Runs with a fault use up `seconds_left`."""

    def __init__(self, tested: TestedChange, budget: float) -> None:
        self.seconds_left = budget
        self._tested, self._change = tested, tested.change
        self._old_tests = OldTests(tested.change)
        self._seconds = {case.id: case.seconds for case in tested.cases}
        self.usable = _passed(tested.cases) - tested.flaky  # a test whose id changes is not among them
        self._startup = tested.seconds
        self._is_narrowed = True
        self._steady: set[str] = set()  # a check of each has failed twice on one tree
        self.failed_with_marks: set[str] = set()  # in their new form, in some run
        self._unreliable = {case.id for case in tested.cases if case.is_failure}  # they fail with no fault
        self._passing: dict[tuple[frozenset[str], bool], set[str]] = {}  # by selection, with no fault
        self._labels = {name: count(1) for name in ("marks", "fault", "no-fault")}
        helpers = [path for path in self._change.tests if not self._change.new_locator.definitions(path)]
        # Any changed code may stand between a test and a fault, and hide it.
        code = [path for path in (*self._change.code, *self._change.mixed) if not is_documentation(path)]
        lines = [(path, _without_comment_lines(path, text)) for path, text in self._texts(code)]
        self.kept = KeptResults(tested.host, [tested.key, self._texts(helpers), lines])

    async def mark(self, marks: Marks, tests: Collection[str], coverage: Coverage, old: bool = False) -> bool:
        """Adds to `coverage` what these tests run. False if they gave no report."""
        key = [marks.key, sorted(tests), old, self._texts(self._change.paths)]
        run = self.kept.get(key, _MarkedRun) or await self._run_marked(marks, tests, old)
        if run is None:
            return False
        failed = {case.id for case in run.cases if case.is_failure}
        if not failed:
            self.kept.put(key, run)
        if not old:
            self.failed_with_marks |= failed
            self._unreliable |= failed
        passed = _passed(run.cases)
        self._startup, self._passing[frozenset(passed), old] = run.startup, passed
        await in_thread(coverage.add, run.cases, marks.visits(run.lines), partial(self._file_of, old=old))
        if not old:
            coverage.passed &= self.usable
        return True

    async def _run_marked(self, marks: Marks, tests: Collection[str], old: bool) -> _MarkedRun | None:
        # A new folder each time: the tests can write there, and may have left a link in the log's place.
        log = Path(tempfile.mkdtemp(dir=self._tested.folder)) / "marks"
        log.touch(exist_ok=False)
        written, began = await in_thread(marks.written, log), running_time()
        run = await self._run(
            "marks", written, tests, old, _SLOWDOWN * self._tested.seconds + _GRACE_FOR_MARKS
        )
        if run.problem or run.met_a_limit or not log.is_file():
            return None
        startup = running_time() - began - sum(self._seconds.get(case.id, 0) for case in run.cases)
        lines = await in_thread(lambda: sorted(set(log.read_text("utf-8", "replace").split("\n"))))
        return _MarkedRun(run.cases, lines, max(startup, 0))

    async def try_fault(self, fault: Fault, cases: Collection[Case], old: bool = False) -> Reaction:
        """The cases passed without it. If they are slow, the quickest meet it first. Raises OutOfTime."""
        by_time = sorted(cases, key=lambda case: (self._seconds.get(case.id, 0), case.id))
        totals = list(accumulate(self._seconds.get(case.id, 0) for case in by_time))
        quickest = by_time[: bisect(totals, _QUICK)]
        if quickest and totals[-1] > _SLOW and self._is_narrowed:
            reaction = await self._try_fault(fault, quickest, old)
            if reaction.outcome is Outcome.NOTICED:
                return reaction
        return await self._try_fault(fault, cases, old)

    async def _try_fault(self, fault: Fault, cases: Collection[Case], old: bool) -> Reaction:
        tests = frozenset(case.id for case in cases)
        files = {self._file_of(case, old) for case in cases}
        key = [fault.key, sorted(tests), old, self._texts(self._change.paths if "" in files else files)]
        if kept := self.kept.get(key, Reaction):
            return kept
        meet = partial(self._run_in_budget, old=old, limit=_SLOWDOWN * self._expected_seconds(files) + _GRACE)
        run = await meet(fault, tests)
        if run.met_a_limit:
            return Reaction(Outcome.CRASHED)  # not kept, since the machine may have been busy
        failed = {case.id for case in run.cases if case.result is Result.FAILED} - self._unreliable
        if not failed:
            reaction = Reaction(Outcome.SURVIVED if tests <= _passed(run.cases) else None)
        else:
            noticing = _failed_checks(run, fault) & failed
            few = self._first_of([case for case in cases if case.id in noticing], old)
            # They are quicker alone, but may need the tests before them.
            is_known = (tests, old) in self._passing and not few.isdisjoint(self._steady_tests(fault))
            confirmed = set() if is_known else await self._confirm(few, fault, few, old, meet)
            confirmed = confirmed or await self._confirm(few, fault, tests, old, meet)
            reaction = (
                Reaction(Outcome.NOTICED, tuple(sorted(confirmed)))
                if confirmed
                else Reaction(Outcome.CRASHED)
            )
        self.kept.put(key, reaction)
        return reaction

    def _first_of(self, cases: list[Case], old: bool) -> frozenset[str]:
        """Those in changed files, since only they can be listed as proven. Or else the quickest."""
        changed = [case for case in cases if self._file_of(case, old) in self._change.paths]
        quickest = sorted(cases, key=lambda case: (self._seconds.get(case.id, 0), case.id))[:_CONFIRMED]
        return frozenset(case.id for case in changed or quickest)

    def _steady_tests(self, fault: Fault) -> set[str]:
        """A check of each has failed twice on one tree."""
        syntax, on_old_code = fault.statement.unit.file.syntax, self._tested.failures_on_old_code
        return self._steady | {
            test for test, failures in on_old_code.items() if sum(map(syntax.is_failed_check, failures)) > 1
        }

    async def _confirm(
        self, noticing: Set[str], fault: Fault, tests: frozenset[str], old: bool, meet: _Meet
    ) -> set[str]:
        """Those that the fault made fail, and not chance, or the lack of a test that is left out."""
        if noticing and (tests, old) not in self._passing:
            self._passing[tests, old] = _passed((await meet(None, tests)).cases)
        passing = self._passing.get((tests, old), set()).intersection(noticing) - self._unreliable
        if passing and passing.isdisjoint(self._steady_tests(fault)):
            again = _failed_checks(await meet(fault, tests), fault)
            self._steady |= passing & again
            self._unreliable |= passing - again
        return passing & self._steady_tests(fault)

    def _expected_seconds(self, files: set[str]) -> float:
        """Some runners can leave out only whole files, and some steps cannot be narrowed at all."""
        cases = [each for each in self._tested.cases if not self._is_narrowed or self._file_of(each) in files]
        return self._startup + sum(case.seconds for case in cases)

    async def _run_in_budget(
        self, fault: Fault | None, tests: Collection[str], old: bool, limit: float
    ) -> RawRun:
        if self.seconds_left <= 0:
            raise OutOfTime
        name, written = ("fault", {fault.path: fault.applied()}) if fault else ("no-fault", {})
        began = running_time()
        run = await self._run(name, written, tests, old, min(limit, self.seconds_left))
        self.seconds_left -= running_time() - began
        if run.met_a_limit and self.seconds_left <= 0:
            raise OutOfTime
        return run

    async def _run(
        self, name: str, written: Mapping[str, str], tests: Collection[str], old: bool, seconds: float
    ) -> RawRun:
        left_out = frozenset(self._seconds.keys() - tests)
        # The marks find the old forms that the new tree lacks, and a fault may then meet those.
        finds_lost = old and (name == "marks" or any(test not in self._seconds for test in tests))
        selection = Selection(left_out, finds_lost) if left_out else None
        planned = PlannedRun(Combination.OLD_TESTS if old else Combination.CONTROL, selection=selection)
        layout = self._old_tests.layout(written) if old else Layout([], dict(written))
        label = f"{name}-{next(self._labels[name])}"
        run = await self._tested.steps.in_copy(label, planned, layout, self._change.new_locator, seconds)
        if left_out and left_out <= {case.id for case in run.cases}:
            self._is_narrowed = False
        return run

    def _file_of(self, case: Case, old: bool = False) -> str:
        locator = self._change.old_locator if old else self._change.new_locator
        return locator.running_file(case) or locator.file_of(case)

    def _texts(self, paths: Collection[str]) -> list[tuple[str, str]]:
        """Of those that differ from the old tree, which is a part of every key."""
        return [(path, self._change.new_text(path)) for path in sorted(paths) if path in self._change.paths]


def _without_comment_lines(path: str, text: str) -> list[str]:
    starts = tuple(start for start in language_of(path).comment_starts if start != "*")
    return [line for line in text.split("\n") if not line.lstrip().startswith(starts)]


def _failed_checks(run: RawRun, fault: Fault) -> set[str]:
    syntax = fault.statement.unit.file.syntax
    return {
        case.id for case in run.cases if case.result is Result.FAILED and syntax.is_failed_check(case.message)
    }


def _passed(cases: Iterable[Case]) -> set[str]:
    return {case.id for case in cases if case.result is Result.PASSED}
