"""Running a verifier's tests in every combination that can show something, and recording the results."""

import asyncio
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from runner.model.test_files import TestFiles
from runner.model.waiting import run_to_completion
from runner.store.files import remove
from runner.suites.cache import ResultCache
from runner.suites.cases import Case, Result
from runner.suites.change import Change, Layout, list_files, read_text
from runner.suites.hidden import hidden_cases
from runner.suites.host import REPORT_VARIABLE, SuiteHost, TestSettings
from runner.suites.locating import Locator
from runner.suites.reading import read_report
from runner.suites.record import VERSION, Combination, SuiteRecord, SuiteRun
from runner.suites.shortcuts import nothing_is_lost, only_adds_tests, untouched_modules
from runner.suites.storing import RawRun, has_secret, store_runs
from runner.suites.unlisted import unlisted_test_files
from runner.trees.copies import ProjectCopy, Tree
from runner.trees.files import TreeError, clear_path, tree_errors
from runner.trees.old import OldTree

T = TypeVar("T")

# Leaving out one file of a Go package can break another that used its helpers.
_MAX_RUNS_WITHOUT_FILES = 3
_OLD_CODE = (Combination.BEFORE, Combination.OLD_CODE)
_OLD_TESTS = (Combination.BEFORE, Combination.OLD_TESTS)


async def run_tests(
    host: SuiteHost,
    settings: TestSettings,
    workspace: Path,
    old_tree: OldTree | None,
    policy_files: Sequence[Path] = (),
    leave_out: Sequence[Path] = (),
) -> SuiteRecord:
    """Runs the verifier's steps in the workspace, and then in copies. `leave_out` is not copied."""
    folder = host.scratch / "tests"
    await _in_thread(lambda: remove(folder))
    try:
        folder.mkdir()
        runs = _Runs(host, settings, workspace, old_tree, folder, leave_out)
        try:
            return await runs.run_all(policy_files)
        finally:
            await _in_thread(runs._copy.remove)
    finally:
        await _in_thread(lambda: remove(folder))


async def _in_thread(work: Callable[[], T]) -> T:
    """A cancelled run waits for the thread, which would otherwise write to a copy that is being removed."""
    return await run_to_completion(asyncio.to_thread(work))


class _Runs:
    def __init__(
        self,
        host: SuiteHost,
        settings: TestSettings,
        workspace: Path,
        old_tree: OldTree | None,
        folder: Path,
        leave_out: Sequence[Path],
    ) -> None:
        self._host, self._settings, self._workspace = host, settings, workspace
        self._old_tree, self._folder = old_tree, folder
        self._test_files = TestFiles(settings.files)
        self._copy = ProjectCopy(
            workspace, folder / "copy", host.environ, [host.scratch, host.cache, *leave_out], host.packages
        )
        self._change: Change | None = None
        self._runs: list[RawRun] = []
        self._labels: list[str] = []
        self._record = SuiteRecord(VERSION, (), settings.must_prove)

    async def run_all(self, policy_files: Sequence[Path]) -> SuiteRecord:
        # First, so that nothing which the steps leave behind counts as part of the change.
        await _in_thread(lambda: self._read_change(policy_files))
        ordinary = await self._run_steps(Combination.ORDINARY, Tree(self._workspace, {}))
        passed = ordinary.run.succeeded and not ordinary.run.problem and not ordinary.failures
        if passed and ordinary.ids(Result.PASSED):
            if self._change and self._change.paths:
                try:
                    await self._compare(self._change, ordinary)
                except TreeError as error:
                    self._record = replace(self._record, problem=str(error))
            if self._settings.hidden:
                await self._run_hidden(self._settings.hidden, ordinary)
        return await _in_thread(self._store)

    def _read_change(self, policy_files: Sequence[Path]) -> None:
        try:
            if self._old_tree is None:
                raise TreeError("there is no old tree")
            with tree_errors("read the change"):
                change = Change(self._workspace, self._old_tree, self._test_files, self._folder / "old")
                facts = replace(change.facts(policy_files), unlisted_files=tuple(unlisted_test_files(change)))
        except TreeError as error:
            self._record = replace(self._record, problem=str(error))
        else:
            self._change = change
            self._record = replace(self._record, change=self._host.store(facts.dump(self._host.mask)))

    async def _compare(self, change: Change, ordinary: RawRun) -> None:
        assert self._old_tree
        old_tree = self._old_tree
        cache = await _in_thread(lambda: ResultCache(self._host, self._settings, old_tree.identity, change))
        both_changed = change.code_changed and change.tests_changed

        old_forms = await self._run_in_copy(Combination.OLD_TESTS) if both_changed else ordinary
        before = await self._cached_before(cache, old_forms)
        new_forms = None
        if before is None and both_changed and await _in_thread(lambda: only_adds_tests(change)):
            # `before` finds the tests that the new code skips or no longer generates. Here the new tests
            # include all the old ones, so their run on the old code finds those too.
            new_forms = await self._new_tests_on_old_code(change, ordinary, old_forms.failures)
            if nothing_is_lost(ordinary, old_forms, new_forms):
                self._runs.append(RawRun(SuiteRun(Combination.BEFORE, True, inferred=True), old_forms.cases))
                return
        before = before or await self._run_before(cache)
        if not change.code_changed:
            old_forms = before
        if not before.ids(Result.PASSED, Result.FAILED, Result.SKIPPED):
            self._record = replace(
                self._record, old_tree_has_tests=await _in_thread(change.old_tree_has_tests)
            )
        if old_forms is not ordinary:
            old_forms = await self._complete(old_forms, before.cases, lambda case, file: True)
            if old_forms.ids(Result.FAILED):
                await self._run_in_copy(old_forms.run.combination, old_forms.run.without)
        if both_changed and new_forms is None:
            emptied = await _in_thread(lambda: self._needless_on_old_code(change, before, old_forms))
            await self._new_tests_on_old_code(change, ordinary, old_forms.failures, emptied)
        if await _in_thread(lambda: self._needs_control(change, ordinary, before, old_forms)):
            await self._run_in_copy(Combination.CONTROL)

    async def _cached_before(self, cache: ResultCache, old_forms: RawRun) -> RawRun | None:
        if cases := await _in_thread(cache.get):
            cached = RawRun(SuiteRun(Combination.BEFORE, True, cached=True), cases)
            # What is installed may have changed since, so no finding rests on the cache.
            if not old_forms.failures and cached.ids(Result.PASSED) <= old_forms.ids(Result.PASSED):
                self._runs.append(cached)
                return cached
        return None

    async def _run_before(self, cache: ResultCache) -> RawRun:
        before = await self._run_in_copy(Combination.BEFORE)

        def keep() -> None:
            is_clean = before.run.succeeded and not before.run.problem and not before.failures
            if is_clean and not has_secret(before.cases, self._host.mask):
                cache.put(before.cases)

        await _in_thread(keep)
        return before

    def _needless_on_old_code(self, change: Change, before: RawRun, old_forms: RawRun) -> list[str]:
        # A test may need what an earlier file leaves behind. Its failure must not count as a required proof.
        if self._settings.must_prove or before.failures or before.run.problem:
            return []
        failing = [case for case in old_forms.cases if case.is_failure]
        return untouched_modules(change, {self._new_locator.locate(case).file for case in failing})

    async def _new_tests_on_old_code(
        self, change: Change, ordinary: RawRun, broken: set[str], emptied: Sequence[str] = ()
    ) -> RawRun:
        """Gives the first run, which may have been stopped."""
        changed = {*change.tests, *change.mixed}
        run = await self._run_in_copy(Combination.OLD_CODE, emptied=emptied)
        if run.cases:
            await self._complete(run, ordinary.cases, lambda case, file: file in changed or case.id in broken)
        elif emptied:  # the steps may name a test in one of those files
            return await self._new_tests_on_old_code(change, ordinary, broken)
        elif helpers := await _in_thread(lambda: self._changed_helpers(change)):
            # A new conftest.py that imports a new name stops pytest before it writes a report.
            await self._run_in_copy(Combination.OLD_CODE, old_paths=helpers)
        return run

    def _changed_helpers(self, change: Change) -> list[str]:
        with_tests = {path for path in change.tests if self._new_locator.definitions(path)}
        if not with_tests:
            return []
        return [path for path in change.tests if path not in with_tests]

    async def _complete(
        self, run: RawRun, expected: list[Case], matters: Callable[[Case, str], bool]
    ) -> RawRun:
        """Runs again without the files that could not be loaded, if they kept others from running."""
        for _ in range(_MAX_RUNS_WITHOUT_FILES):
            without = await _in_thread(partial(self._files_in_the_way, run, expected, matters))
            if not without:
                break
            run = await self._run_in_copy(run.run.combination, without)
        return run

    def _files_in_the_way(
        self, run: RawRun, expected: list[Case], matters: Callable[[Case, str], bool]
    ) -> tuple[str, ...]:
        locator = self._locator(run.run.combination)
        unloaded = {locator.locate(case).file for case in run.cases if case.result is Result.UNLOADED}
        stopping = {
            path for path in unloaded if path and (path in self._test_files or locator.definitions(path))
        } - set(run.run.without)
        if not stopping:
            return ()
        without, reported = stopping.union(run.run.without), run.ids()
        for case in expected:
            if case.result is Result.PASSED and case.id not in reported:
                file = locator.locate(case).file
                if file and file not in without and matters(case, file):
                    return tuple(sorted(without))
        return ()

    def _needs_control(self, change: Change, ordinary: RawRun, before: RawRun, old_forms: RawRun) -> bool:
        """Whether a finding or the only proof rests on an untouched test that may fail in any copy."""
        failing = [case for case in before.cases if case.result is Result.FAILED]
        untouched = {case.id for case in failing if self._old_locator.locate(case).file not in change.paths}
        if untouched & old_forms.failures:
            return True
        return self._settings.must_prove and bool(untouched & ordinary.ids(Result.PASSED))

    async def _run_hidden(self, folder: Path, ordinary: RawRun) -> None:
        try:
            if not folder.is_dir():
                raise TreeError(f"{folder} is not a folder")
            tree = await _in_thread(lambda: self._copy.prepare(overlay=folder))
        except TreeError as error:
            self._runs.append(RawRun(SuiteRun(Combination.HIDDEN, False, problem=f"{error}."), []))
            return
        run = await self._run_steps(Combination.HIDDEN, tree)
        cases = await _in_thread(lambda: hidden_cases(run.cases, ordinary.cases, folder, self._test_files))
        self._runs[-1] = RawRun(run.run, cases)

    async def _run_in_copy(
        self,
        combination: Combination,
        without: tuple[str, ...] = (),
        old_paths: Sequence[str] = (),
        emptied: Sequence[str] = (),
    ) -> RawRun:
        assert self._change
        change = self._change

        def prepare() -> Tree:
            layout = change.layout(combination in _OLD_CODE, combination in _OLD_TESTS, without)
            written = layout.written | dict.fromkeys(emptied, "")
            return self._prepare(Layout([*layout.old_paths, *old_paths], written))

        run = await self._run_steps(combination, await _in_thread(prepare))
        run.run = replace(run.run, without=without)
        return run

    def _prepare(self, layout: Layout) -> Tree:
        tree = self._copy.prepare(self._old_tree, layout.old_paths)
        with tree_errors("write to the copy"):
            for path, text in layout.written.items():
                clear_path(tree.workspace / path)
                if text is not None:
                    (tree.workspace / path).write_text(text, "utf-8")
        self._record = replace(self._record, warnings=tree.warnings)
        return tree

    async def _run_steps(self, combination: Combination, tree: Tree) -> RawRun:
        self._labels.append(combination)
        number = self._labels.count(combination)
        label = combination.value if number == 1 else f"{combination}-{number}"
        # A new folder each time, so that no run can leave a report for a later one.
        report_folder = Path(tempfile.mkdtemp(dir=self._folder))
        variables = tree.variables | {REPORT_VARIABLE: str(report_folder / "report")}
        if combination is not Combination.ORDINARY:
            options = variables.get("PYTEST_ADDOPTS", self._host.environ.get("PYTEST_ADDOPTS", ""))
            variables["PYTEST_ADDOPTS"] = f"{options} --continue-on-collection-errors --maxfail=0".lstrip()
        steps = await self._host.run_steps(
            label, tree.workspace, variables, combination is Combination.HIDDEN
        )
        path, timed = report_folder / "report", combination is Combination.ORDINARY
        report = await _in_thread(
            lambda: read_report(self._settings.format, path, steps.output, tree.workspace, timed)
        )
        await _in_thread(lambda: remove(report_folder))
        problem = report.problem
        if problem and steps.failed_output and combination is not Combination.ORDINARY:
            problem = f"The steps failed in the copy. Their output ends with:\n{steps.failed_output}"
        run = RawRun(SuiteRun(combination, steps.succeeded, problem=problem), report.cases)
        self._runs.append(run)
        return run

    @cached_property
    def _new_locator(self) -> Locator:
        files = self._change.new_files if self._change else list_files(self._workspace)
        return Locator(files, lambda path: read_text(self._workspace / path), self._test_files)

    @cached_property
    def _old_locator(self) -> Locator:
        assert self._change
        return Locator(self._change.old_files, self._change.old_text, self._test_files)

    def _locator(self, combination: Combination) -> Locator:
        return self._old_locator if combination in _OLD_TESTS else self._new_locator

    def _store(self) -> SuiteRecord:
        old_locator = self._old_locator if self._change else None
        runs, self._runs = self._runs, []  # so that their memory is free before they are judged
        return store_runs(self._record, runs, self._host, old_locator, self._new_locator)
