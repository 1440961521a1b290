"""Running some of the tests in the copy, with marks or a fault in the code."""

from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

from msgspec import Struct

from runner.model.cancellation import in_thread
from runner.model.clock import running_time
from runner.proof.coverage import Coverage
from runner.proof.faults import Fault
from runner.proof.kept_results import KeptResults
from runner.proof.marks import Marks
from runner.proof.old_tests import OldTests
from runner.proof.record import Outcome
from runner.suites.cases import Case, Result, dump_cases, load_cases
from runner.suites.change import Layout
from runner.suites.raw_runs import PlannedRun, RawRun, Selection
from runner.suites.record import Combination
from runner.suites.tested_change import TestedChange

_SLOWDOWN = 3  # a run may take this many times as long as expected,
_GRACE = 3.0  # and this many seconds more
_GRACE_FOR_MARKS = 60.0  # the first run in a copy may have to build the project


class OutOfTime(Exception):
    """The budget ended before a fault had its result."""


class Reaction(Struct, frozen=True):
    outcome: Outcome | None  # None if the faulty code could not be compiled or imported
    noticed_by: tuple[str, ...] = ()


class Bench:
    def __init__(self, tested: TestedChange, log: Path, deadline: float) -> None:
        self.deadline = deadline  # for faults, in running time
        self._tested, self._change, self._log = tested, tested.change, log
        self._old_tests = OldTests(tested.change)
        self._seconds = {case.id: case.seconds for case in tested.cases}
        self._startup = tested.seconds  # what a run takes beside its tests
        self._is_narrowed = True
        self._steady: set[str] = set()  # a check of each has failed twice on one tree
        self._flaky: set[str] = set()
        self._passing: dict[tuple[frozenset[str], bool], set[str]] = {}  # by selection, with no fault
        self._labels = {name: count(1) for name in ("marks", "fault", "no-fault")}
        helpers = [path for path in self._change.tests if not self._change.new_locator.definitions(path)]
        self.kept = KeptResults(tested.host, [tested.key, self._texts(helpers)])

    async def mark(self, marks: Marks, tests: Collection[str], coverage: Coverage, old: bool = False) -> bool:
        """Adds to `coverage` what these tests run, or their `old` forms. False if they gave no report."""
        key = [marks.key, sorted(tests), old, self._texts(self._change.paths)]
        if (kept := self.kept.get(key)) is None:
            self._log.write_bytes(b"")
            written, began = await in_thread(marks.written, self._log), running_time()
            limit = _SLOWDOWN * self._tested.seconds + _GRACE_FOR_MARKS
            run = await self._run("marks", written, tests, old, limit)
            if run.problem:
                return False
            startup = running_time() - began - sum(self._seconds.get(case.id, 0) for case in run.cases)
            kept = ["".join(dump_cases(run.cases)), await in_thread(self._read_log), max(startup, 0)]
            self.kept.put(key, kept)
        cases, lines, self._startup = load_cases(kept[0]), kept[1], kept[2]
        await in_thread(coverage.add, cases, marks.visits(lines), lambda case: self._file_of(case, old))
        passed = {case.id for case in cases if case.result is Result.PASSED}
        self._passing[frozenset(passed), old] = passed
        return True

    def _read_log(self) -> list[str]:
        with self._log.open(encoding="utf-8", errors="replace") as lines:
            return sorted(set(lines))

    async def try_fault(self, fault: Fault, cases: Collection[Case], old: bool = False) -> Reaction:
        """The cases passed without it. Raises OutOfTime."""
        unit, tests = fault.statement.unit, frozenset(case.id for case in cases)
        files = {self._file_of(case, old) for case in cases}
        key = [
            unit.file.path,
            unit.text,
            fault.node.start_byte - unit.node.start_byte,
            len(fault.node.text or b""),
        ]
        key += [fault.text, sorted(tests), old, self._texts(self._change.paths if "" in files else files)]
        if kept := self.kept.get(key):
            return Reaction(Outcome(kept[0]) if kept[0] else None, tuple(kept[1]))
        limit = _SLOWDOWN * self._expected_seconds(files) + _GRACE
        run = await self._run_faulty(fault, tests, old, limit)
        if run.met_a_limit:
            return Reaction(Outcome.CRASHED)  # not kept, since the machine may have been busy
        reaction = await self._react(run, fault, tests, old, limit)
        self.kept.put(key, [reaction.outcome, reaction.noticed_by])
        return reaction

    async def _react(
        self, run: RawRun, fault: Fault, tests: frozenset[str], old: bool, limit: float
    ) -> Reaction:
        results = {case.id: case.result for case in run.cases}
        if (
            all(results.get(test) is Result.PASSED for test in tests)
            and Result.FAILED not in results.values()
        ):
            return Reaction(Outcome.SURVIVED)
        if Result.FAILED not in results.values():
            return Reaction(None)
        noticing = _failed_checks(run, fault) & tests
        if noticing and (tests, old) not in self._passing:
            # A test may need another that this selection leaves out.
            control = await self._run_in_budget("no-fault", {}, tests, old, limit)
            self._passing[tests, old] = {case.id for case in control.cases if case.result is Result.PASSED}
        noticing &= self._passing.get((tests, old), set())
        noticing -= self._flaky
        is_failed_check = fault.statement.unit.file.syntax.is_failed_check
        on_old_code = self._tested.failures_on_old_code
        self._steady |= {
            test for test in noticing if sum(map(is_failed_check, on_old_code.get(test, ()))) > 1
        }
        if noticing and not noticing & self._steady:
            again = _failed_checks(await self._run_faulty(fault, tests, old, limit), fault)
            self._steady |= noticing & again
            self._flaky |= noticing - again
        noticing &= self._steady
        return Reaction(Outcome.NOTICED, tuple(sorted(noticing))) if noticing else Reaction(Outcome.CRASHED)

    def _expected_seconds(self, files: set[str]) -> float:
        """Some runners can leave out only whole files, and some steps cannot be narrowed at all."""
        cases = [each for each in self._tested.cases if not self._is_narrowed or self._file_of(each) in files]
        return self._startup + sum(case.seconds for case in cases)

    async def _run_faulty(self, fault: Fault, tests: Collection[str], old: bool, limit: float) -> RawRun:
        return await self._run_in_budget("fault", {fault.path: fault.applied()}, tests, old, limit)

    async def _run_in_budget(
        self, name: str, written: Mapping[str, str], tests: Collection[str], old: bool, limit: float
    ) -> RawRun:
        left = self.deadline - running_time()
        if left <= 0:
            raise OutOfTime
        run = await self._run(name, written, tests, old, min(limit, left))
        if run.met_a_limit and running_time() >= self.deadline:
            raise OutOfTime
        return run

    async def _run(
        self, name: str, written: Mapping[str, str], tests: Collection[str], old: bool, seconds: float
    ) -> RawRun:
        left_out = frozenset(self._seconds.keys() - tests)
        selection = Selection(left_out, finds_lost=old) if left_out else None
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


def _failed_checks(run: RawRun, fault: Fault) -> set[str]:
    syntax = fault.statement.unit.file.syntax
    return {
        case.id for case in run.cases if case.result is Result.FAILED and syntax.is_failed_check(case.message)
    }
