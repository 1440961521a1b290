"""Carrying out the runs that the planner asks for, and recording their results."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.change.two_trees import Change
from runner.languages.file_kinds import TestFiles, is_documentation
from runner.model.cancellation import in_thread
from runner.store.files import remove
from runner.suites.cache import ResultCache
from runner.suites.cases import Result
from runner.suites.change import SplitChange, files_in
from runner.suites.facts import ChangeFacts
from runner.suites.files_not_run import files_not_run
from runner.suites.gate_workflows import edited_workflows
from runner.suites.hidden import hidden_cases
from runner.suites.host import SuiteHost, TestSettings
from runner.suites.locator import Locator
from runner.suites.plan_facts import PlanFacts
from runner.suites.planner import counted_runs, failures_untouched, next_run, triage_of
from runner.suites.raw_runs import Origin, PlannedRun, RawRun, Selection, has_secret, runs_of, store_runs
from runner.suites.record import VERSION, Combination, SuiteRecord
from runner.suites.selection import is_unedited, is_untouched, later_tests, may_leave_state, unaffected_tests
from runner.suites.steps_runner import StepsRunner
from runner.suites.tested_change import Prove, TestedChange
from runner.suites.triage import MOST_FAILURES
from runner.suites.unlisted import unlisted_test_files
from runner.trees.files import TreeError, tree_errors


async def run_tests(
    host: SuiteHost,
    settings: TestSettings,
    workspace: Path,
    old_tree: Change | None,
    policy_files: Sequence[Path] = (),
    prove: Prove | None = None,
) -> SuiteRecord:
    """Runs the verifier's steps in the workspace, and then in copies."""
    folder = host.scratch / "tests"
    await in_thread(remove, folder)
    executor = _Executor(host, settings, workspace, old_tree, folder)
    try:
        folder.mkdir()
        return await executor.run_all(policy_files, prove)
    finally:
        await in_thread(executor.steps.copy.remove)
        await in_thread(remove, folder)


class _Executor:
    def __init__(
        self, host: SuiteHost, settings: TestSettings, workspace: Path, old_tree: Change | None, folder: Path
    ) -> None:
        self._host, self._settings, self._workspace = host, settings, workspace
        self._old_tree, self._folder = old_tree, folder
        self._test_files = TestFiles(settings.files)
        self.steps = StepsRunner(host, settings, workspace, old_tree, folder)
        self._change: SplitChange | None = None
        self._change_facts = ChangeFacts()
        self._cache: ResultCache | None = None
        self._facts: PlanFacts | None = None
        self._runs: list[RawRun] = []
        self._record = SuiteRecord(VERSION, (), settings.must_prove, excuse=settings.excuse)

    async def run_all(self, policy_files: Sequence[Path], prove: Prove | None) -> SuiteRecord:
        # First, so that nothing which the steps leave behind counts as part of the change.
        await in_thread(self._read_change, policy_files)
        has_hidden = self._settings.hidden is not None
        if has_hidden or (self._change and self._change.paths):
            await in_thread(self.steps.copy.keep_state)
        while planned := await in_thread(next_run, self._facts, self._runs, has_hidden):
            try:
                run = await self._execute(planned)
                self._runs.append(run)
                await in_thread(self._learn_from, run)
            except TreeError as error:
                self._note_problem(planned, error)
        if prove and (tested := await in_thread(self._tested_change)):
            try:
                self._record = replace(self._record, proof=await prove(tested))
            except TreeError as error:
                self._record = replace(self._record, problem=str(error))
        return await in_thread(self._store)

    def _tested_change(self) -> TestedChange | None:
        """None if nothing changed, or if a test fails through the change's fault."""
        if not (self._change and self._facts and self._cache):
            return None
        runs = counted_runs(self._runs)
        triage = triage_of(runs)
        if not (
            runs[0].passed or (triage.failed and not triage.blamed and failures_untouched(self._facts, runs))
        ):
            return None
        flaky: set[str] = set()
        for combination in Combination:
            own = runs_of(combination, runs)
            passed = {test for run in own for test in run.ids(Result.PASSED)}
            flaky.update(test for run in own for test in run.ids(Result.FAILED) & passed)
        on_old_code: dict[str, list[str]] = {}
        for case in (case for run in runs if run.planned.combination.has_old_code for case in run.cases):
            if case.result is Result.FAILED:
                on_old_code.setdefault(case.id, []).append(case.message)
        return TestedChange(
            self._host,
            self.steps,
            self._change,
            self._folder,
            self._cache.key,
            triage.cases,
            self.steps.ordinary_seconds,
            frozenset(flaky),
            on_old_code,
            old_forms=[case for run in runs_of(Combination.OLD_TESTS, runs) for case in run.cases],
            excusable=frozenset(triage.failed if self._settings.excuse else ()),
        )

    def _read_change(self, policy_files: Sequence[Path]) -> None:
        try:
            if self._old_tree is None:
                raise TreeError("there is no old tree")
            with tree_errors("read the change"):
                change = SplitChange(self._workspace, self._old_tree, self._test_files, self._folder / "old")
                facts = replace(
                    change.facts(policy_files),
                    workflow_files=tuple(edited_workflows(change)),
                    unlisted_files=tuple(unlisted_test_files(change)),
                    only_documentation=all(map(is_documentation, [*change.code, *change.mixed])),
                )
        except TreeError as error:
            self._record = replace(self._record, problem=str(error))
        else:
            self._change, self._change_facts, self.steps.renames = change, facts, change.renames
            self._record = replace(self._record, change=self._host.store(facts.dump(self._host.mask)))

    def _note_problem(self, planned: PlannedRun, error: TreeError) -> None:
        if planned.combination is Combination.HIDDEN:
            self._runs.append(RawRun(planned, [], succeeded=False, problem=f"{error}."))
        elif not self._runs:
            raise error  # without the ordinary run there is nothing to record
        else:
            self._facts = None
            self._record = replace(self._record, problem=str(error))

    async def _execute(self, planned: PlannedRun) -> RawRun:
        if planned.origin is Origin.CACHE:
            assert self._facts and self._facts.cached_before
            return self._facts.cached_before
        if planned.origin is Origin.INFERRED:
            old_tests = runs_of(Combination.OLD_TESTS, counted_runs(self._runs))[0]
            return RawRun(planned, old_tests.cases, left_out=old_tests.left_out)
        if planned.combination is Combination.ORDINARY:
            return await self.steps.in_workspace()
        if planned.combination is Combination.HIDDEN:
            return await self._run_hidden_tests()
        assert self._change
        number = 1 + len(runs_of(planned.combination, self._runs))
        label = planned.combination.value if number == 1 else f"{planned.combination}-{number}"
        narrowed = replace(planned, selection=planned.selection or self._without_explained_failures())
        run = await self.steps.in_copy(
            label, narrowed, self._change.layout(planned), self._change.new_locator
        )
        run = replace(run, planned=planned)
        was_to_leave_out = planned.selection and planned.selection.left_out
        if len(self._runs) == 1 and self._runs[0].passed and was_to_leave_out and not run.left_out:
            # The steps could not be narrowed after all. As a whole run, it can use the cache and fill it.
            run = replace(run, planned=replace(planned, selection=None))
        return run

    def _without_explained_failures(self) -> Selection | None:
        """They would stop the steps before later commands. `remaining` shows whether they can be left out."""
        remaining = runs_of(Combination.REMAINING, self._runs)
        if self._settings.is_cell or not any(run.succeeded for run in remaining):
            return None
        return Selection(frozenset(triage_of(self._runs).failed), finds_lost=True)

    async def _run_hidden_tests(self) -> RawRun:
        folder = self._settings.hidden
        if folder is None or not folder.is_dir():
            raise TreeError(f"{folder} is not a folder")
        narrowings = []
        if self._change and (selection := self._without_explained_failures()):
            narrowings = await in_thread(self.steps.narrowings, selection, self._change.new_locator)
        run = await self.steps.with_hidden_tests(folder, narrowings)
        run = run.without_tests(triage_of(self._runs).failed)
        cases = await in_thread(hidden_cases, run.cases, self.steps.ordinary, folder, self._test_files)
        return replace(run, cases=cases)

    def _learn_from(self, run: RawRun) -> None:
        change, combination = self._change, run.planned.combination
        if change is None or not change.paths:
            return
        if combination in (Combination.ORDINARY, Combination.REMAINING):
            triage = triage_of(self._runs)
            if (run.passed or triage.failed) and len(triage.failed) <= MOST_FAILURES:
                self.steps.ordinary = triage.cases
                self._facts = self._plan_facts(change)
        elif combination is Combination.BEFORE and run.planned.origin is Origin.STEPS:
            assert self._cache
            is_whole = run.planned == PlannedRun(combination) and not run.left_out
            if is_whole and run.is_clean and not has_secret(run.cases, self._host.mask):
                self._cache.put(run.cases)
            results = run.ids(Result.PASSED, Result.FAILED, Result.SKIPPED)
            has_tests = bool(results) or change.old_tree_has_tests()
            self._record = replace(self._record, old_tree_has_tests=has_tests)

    def _plan_facts(self, change: SplitChange) -> PlanFacts:
        assert self._old_tree
        self._cache = ResultCache(self._host, self._settings, self._old_tree.old_id, change)
        cached = self._cache.get()
        unaffected = unaffected_tests(change, self._change_facts, self.steps.ordinary)
        can_narrow = unaffected and self.steps.narrowings(Selection(unaffected), change.new_locator)
        facts = PlanFacts(
            old=change.old_locator,
            new=change.new_locator,
            changed_code=frozenset([*change.code, *change.mixed]),
            changed_tests=frozenset([*change.tests, *change.mixed]),
            unaffected=unaffected if can_narrow and not self._settings.is_cell else frozenset(),
            cached_before=RawRun(PlannedRun(Combination.BEFORE, Origin.CACHE), cached) if cached else None,
            must_prove=self._settings.must_prove,
            can_be_proven=not self._change_facts.only_documentation,
            is_untouched=partial(is_untouched, change, self._change_facts, self._settings.task),
            retries=self._settings.retries,
            has_build_output=not self._runs[0].passed and bool(self.steps.copy.build_output()),
            may_excuse=bool(self._settings.excuse),
        )
        if not facts.both_changed:  # the rest takes time to find, and concerns only the mixed trees
            return facts
        cases, seconds = self.steps.ordinary, self.steps.ordinary_seconds
        if facts.unaffected:
            leaves_state = may_leave_state(change, self._change_facts)
            facts = replace(
                facts,
                may_leave_state=leaves_state,
                later=facts.unaffected
                if leaves_state
                else later_tests(change, cases, facts.unaffected, seconds),
                unedited=frozenset(
                    case.id for case in cases if is_unedited(change, self._change_facts, case)
                ),
            )
        return replace(
            facts, only_adds_tests=change.only_adds_tests(), changed_helpers=tuple(change.changed_helpers())
        )

    def _store(self) -> SuiteRecord:
        runs = counted_runs(self._runs)
        untouched = self._facts is not None and failures_untouched(self._facts, runs)
        warnings = tuple(dict.fromkeys(self.steps.warnings))
        record = replace(self._record, warnings=warnings, failures_untouched=untouched)
        self._runs, self._facts = [], None  # so that their memory is free for judging
        if self._change is None:
            return store_runs(
                record, runs, self._host, None, Locator(files_in(self._workspace), self._test_files)
            )
        record = replace(record, files_not_run=tuple(files_not_run(self._change, self._change_facts, runs)))
        return store_runs(record, runs, self._host, self._change.old_locator, self._change.new_locator)
