"""Carrying out the runs that the planner asks for, and recording their results."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ParamSpec, TypeVar

from msgspec.structs import replace

from runner.change.two_trees import Change
from runner.languages.file_kinds import TestFiles, is_documentation
from runner.model.cancellation import run_to_completion
from runner.store.files import remove
from runner.suites import runners
from runner.suites.cache import ResultCache
from runner.suites.cases import Result
from runner.suites.change import SplitChange, files_in
from runner.suites.changing_ids import with_ids_of
from runner.suites.facts import ChangeFacts
from runner.suites.files_not_run import files_not_run
from runner.suites.hidden import hidden_cases
from runner.suites.host import StepsRequest, SuiteHost, TestSettings
from runner.suites.locator import Locator
from runner.suites.planner import PlanFacts, next_run
from runner.suites.raw_runs import Origin, PlannedRun, RawRun, has_secret, store_runs
from runner.suites.readers import read_report
from runner.suites.record import VERSION, Combination, SuiteRecord
from runner.suites.unlisted import unlisted_test_files
from runner.trees.copies import ProjectCopy, Tree
from runner.trees.files import TreeError, clear_path, tree_errors

P = ParamSpec("P")
T = TypeVar("T")


async def run_tests(
    host: SuiteHost,
    settings: TestSettings,
    workspace: Path,
    old_tree: Change | None,
    policy_files: Sequence[Path] = (),
) -> SuiteRecord:
    """Runs the verifier's steps in the workspace, and then in copies."""
    folder = host.scratch / "tests"
    await _in_thread(remove, folder)
    executor = _Executor(host, settings, workspace, old_tree, folder)
    try:
        folder.mkdir()
        return await executor.run_all(policy_files)
    finally:
        await _in_thread(executor.copy.remove)
        await _in_thread(remove, folder)


async def _in_thread(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """A cancelled run waits for the thread, which would otherwise write to a copy that is being removed."""
    return await run_to_completion(asyncio.to_thread(work, *arguments, **options))


class _Executor:
    def __init__(
        self, host: SuiteHost, settings: TestSettings, workspace: Path, old_tree: Change | None, folder: Path
    ) -> None:
        self._host, self._settings, self._workspace = host, settings, workspace
        self._old_tree, self._folder = old_tree, folder
        self._test_files = TestFiles(settings.files)
        self.copy = ProjectCopy(workspace, folder / "copy", host.environ, host.home)
        self._change: SplitChange | None = None
        self._change_facts = ChangeFacts()
        self._cache: ResultCache | None = None
        self._facts: PlanFacts | None = None
        self._runs: list[RawRun] = []
        self._record = SuiteRecord(VERSION, (), settings.must_prove)

    async def run_all(self, policy_files: Sequence[Path]) -> SuiteRecord:
        # First, so that nothing which the steps leave behind counts as part of the change.
        await _in_thread(self._read_change, policy_files)
        has_hidden = self._settings.hidden is not None
        while planned := await _in_thread(next_run, self._facts, self._runs, has_hidden):
            try:
                run = await _in_thread(self._with_ordinary_ids, await self._execute(planned))
                self._runs.append(run)
                await _in_thread(self._learn_from, run)
            except TreeError as error:
                self._note_problem(planned, error)
        return await _in_thread(self._store)

    def _read_change(self, policy_files: Sequence[Path]) -> None:
        try:
            if self._old_tree is None:
                raise TreeError("there is no old tree")
            with tree_errors("read the change"):
                change = SplitChange(self._workspace, self._old_tree, self._test_files, self._folder / "old")
                facts = replace(
                    change.facts(policy_files),
                    unlisted_files=tuple(unlisted_test_files(change)),
                    only_documentation=all(map(is_documentation, [*change.code, *change.mixed])),
                )
        except TreeError as error:
            self._record = replace(self._record, problem=str(error))
        else:
            self._change, self._change_facts = change, facts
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
            old_tests = next(run for run in self._runs if run.planned.combination is Combination.OLD_TESTS)
            return RawRun(planned, old_tests.cases)
        run = await self._run_steps(planned, await _in_thread(self._prepare, planned))
        if planned.combination is Combination.HIDDEN:
            assert self._settings.hidden
            ordinary, folder = self._runs[0].cases, self._settings.hidden
            return replace(
                run, cases=await _in_thread(hidden_cases, run.cases, ordinary, folder, self._test_files)
            )
        return run

    def _with_ordinary_ids(self, run: RawRun) -> RawRun:
        if not (self._runs and self._change) or run.planned.combination is Combination.HIDDEN:
            return run
        return replace(
            run, cases=with_ids_of(self._runs[0].cases, run.cases, self._change.new_locator.locate)
        )

    def _prepare(self, planned: PlannedRun) -> Tree:
        if planned.combination is Combination.ORDINARY:
            return Tree(self._workspace, {})
        if planned.combination is Combination.HIDDEN:
            folder = self._settings.hidden
            if folder is None or not folder.is_dir():
                raise TreeError(f"{folder} is not a folder")
            return self.copy.prepare(overlay=folder)
        assert self._change
        layout = self._change.layout(planned)
        tree = self.copy.prepare(self._old_tree, layout.old_paths)
        with tree_errors("write to the copy"):
            for path, text in layout.written.items():
                clear_path(tree.workspace / path)
                if text is not None:
                    (tree.workspace / path).write_text(text, "utf-8")
        self._record = replace(self._record, warnings=tree.warnings)
        return tree

    async def _run_steps(self, planned: PlannedRun, tree: Tree) -> RawRun:
        combination = planned.combination
        is_ordinary = combination is Combination.ORDINARY
        number = 1 + sum(run.planned.combination is combination for run in self._runs)
        label = combination.value if number == 1 else f"{combination}-{number}"
        # A new folder each time, so that no run can leave a report for a later one.
        path = Path(tempfile.mkdtemp(dir=self._folder)) / "report"

        def additions(environ: Mapping[str, str]) -> dict[str, str]:
            return {} if is_ordinary else tree.additions(environ) | runners.variables_for_copy(environ)

        private = combination is Combination.HIDDEN
        request = StepsRequest(label, tree.workspace, path, tree.variables, additions, private)
        steps = await self._host.run_steps(request)
        report = await _in_thread(
            read_report, self._settings.format, path, steps.output, tree.workspace, timed=is_ordinary
        )
        await _in_thread(remove, path.parent)
        problem = report.problem
        if problem and steps.failed_output and not is_ordinary:
            problem = f"The steps failed in the copy. Their output ends with:\n{steps.failed_output}"
        return RawRun(
            planned, report.cases, steps.succeeded, problem, "" if is_ordinary else steps.failed_output
        )

    def _learn_from(self, run: RawRun) -> None:
        change = self._change
        if change is None or not change.paths:
            return
        if run.planned == PlannedRun(Combination.ORDINARY) and run.passed:
            assert self._old_tree
            self._cache = ResultCache(self._host, self._settings, self._old_tree.old_id, change)
            self._facts = self._plan_facts(change, self._cache)
        elif run.planned == PlannedRun(Combination.BEFORE):
            assert self._cache
            if run.is_clean and not has_secret(run.cases, self._host.mask):
                self._cache.put(run.cases)
            if not run.ids(Result.PASSED, Result.FAILED, Result.SKIPPED):
                self._record = replace(self._record, old_tree_has_tests=change.old_tree_has_tests())

    def _plan_facts(self, change: SplitChange, cache: ResultCache) -> PlanFacts:
        cached = cache.get()
        facts = PlanFacts(
            old=change.old_locator,
            new=change.new_locator,
            changed_code=frozenset([*change.code, *change.mixed]),
            changed_tests=frozenset([*change.tests, *change.mixed]),
            cached_before=RawRun(PlannedRun(Combination.BEFORE, Origin.CACHE), cached) if cached else None,
            must_prove=self._settings.must_prove,
            can_be_proven=not self._change_facts.only_documentation,
        )
        if not facts.both_changed:  # the rest takes time to find, and concerns only `old-code`
            return facts
        return replace(
            facts,
            only_adds_tests=change.only_adds_tests(),
            changed_helpers=tuple(change.changed_helpers()),
            independent_files=tuple(change.independent_files()),
        )

    def _store(self) -> SuiteRecord:
        runs, self._runs, self._facts = self._runs, [], None  # so that their memory is free for judging
        if self._change:
            record = replace(
                self._record, files_not_run=tuple(files_not_run(self._change, self._change_facts, runs))
            )
            return store_runs(record, runs, self._host, self._change.old_locator, self._change.new_locator)
        return store_runs(
            self._record, runs, self._host, None, Locator(files_in(self._workspace), self._test_files)
        )
