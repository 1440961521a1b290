"""One run of a verifier's steps, in the workspace or in its copy, and the reading of its report."""

import asyncio
import tempfile
from collections.abc import Mapping
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from runner.change.two_trees import Change
from runner.languages import is_source
from runner.model.cancellation import in_thread
from runner.model.clock import running_time
from runner.store.files import remove
from runner.suites import runners
from runner.suites.cases import Case
from runner.suites.change import Layout
from runner.suites.changing_ids import with_ids_of, with_new_names
from runner.suites.host import StepsRequest, SuiteHost, TestSettings
from runner.suites.locator import Locator
from runner.suites.raw_runs import PlannedRun, RawRun, Selection
from runner.suites.readers import read_report
from runner.suites.record import Combination
from runner.suites.runners.interface import LocatedTest, Narrowing, NarrowingRequest
from runner.trees.copies import ProjectCopy, Tree
from runner.trees.files import tree_errors

_SLOWDOWN = 3  # `old-code` may take this many times as long as any run before it,
_GRACE = 20.0  # and this many seconds more


class StepsRunner:
    """Its files lie in `folder`. The caller removes `copy`, and then that folder."""

    def __init__(
        self, host: SuiteHost, settings: TestSettings, workspace: Path, old_tree: Change | None, folder: Path
    ) -> None:
        self._host, self._format, self._workspace = host, settings.format, workspace
        self._old_tree, self._folder = old_tree, folder
        self.copy = ProjectCopy(workspace, folder / "copy", host.environ, host.home)
        self.warnings: list[str] = []
        self._longest_seconds = 0.0  # of any run so far
        self.ordinary: list[Case] = []  # the tests that a selection can name
        self.ordinary_seconds = 0.0
        self.renames: Mapping[str, str] = {}  # of names in the code

    async def in_workspace(self) -> RawRun:
        """The ordinary run, which comes first."""
        planned = PlannedRun(Combination.ORDINARY)
        has_ended = Event()
        copying = asyncio.create_task(in_thread(self.copy.fill_package_cache, has_ended))
        try:
            began = running_time()
            run = await self._run(planned.combination, planned, Tree(self._workspace, {}), [])
            self.ordinary, self.ordinary_seconds = run.cases, running_time() - began
            return run
        finally:
            has_ended.set()
            await copying

    async def with_hidden_tests(self, folder: Path, narrowings: list[Narrowing]) -> RawRun:
        """No file is removed for `narrowings`, since a hidden one may have its name."""
        planned = PlannedRun(Combination.HIDDEN)
        return await self._run(
            planned.combination, planned, await in_thread(self.copy.prepare, overlay=folder), narrowings
        )

    async def in_copy(
        self, label: str, planned: PlannedRun, layout: Layout, locator: Locator, seconds: float | None = None
    ) -> RawRun:
        """`locator` is the new tree's. Raises TreeError if the copy cannot be made.

        A run with a limit of `seconds` is one of altered code, so its output is not kept.
        """
        narrowings = await in_thread(self.narrowings, planned.selection, locator) if planned.selection else []
        removed = [path for each in narrowings for path in each.removed_files]
        if planned.combination is Combination.FAILED_UNBUILT:
            removed += await in_thread(self.copy.build_output)
        written = dict.fromkeys(removed) | layout.written
        tree = await in_thread(self.copy.prepare, self._old_tree, layout.old_paths, written=written)
        self.warnings += tree.warnings
        run = await self._run(label, planned, tree, narrowings, seconds)
        return await in_thread(self._matched_with_ordinary, run, locator, bool(narrowings))

    def _matched_with_ordinary(self, run: RawRun, locator: Locator, was_narrowed: bool) -> RawRun:
        """With the ids that the ordinary run has for its tests, and the tests that it left out."""
        cases, planned = run.cases, run.planned
        if self.renames and planned.combination.has_old_code:
            cases = with_new_names(self.ordinary, cases, self.renames)
        cases = with_ids_of(self.ordinary, cases, locator.locate)
        absent = planned.selection.left_out if planned.selection and was_narrowed else frozenset()
        absent -= {case.id for case in cases}
        return replace(run, cases=cases, left_out=[case for case in self.ordinary if case.id in absent])

    def narrowings(self, selection: Selection, locator: Locator) -> list[Narrowing]:
        """Empty if no test can be left out."""
        left_out, excluded = selection.left_out, selection.excluded
        tests = [
            LocatedTest(
                case.suite, case.name, locator.file_of(case), case.id in left_out, case.id in excluded
            )
            for case in self.ordinary
        ]
        test_files = [path for path in locator.files.paths if is_source(path) and path in locator.test_files]
        with tree_errors("select the tests"):
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            return runners.narrowings(
                NarrowingRequest(tests, locator.files, test_files, selection.finds_lost, folder)
            )

    async def _run(
        self,
        label: str,
        planned: PlannedRun,
        tree: Tree,
        narrowings: list[Narrowing],
        seconds: float | None = None,
    ) -> RawRun:
        is_ordinary, is_altered = planned.combination is Combination.ORDINARY, seconds is not None
        # No report shows how a test fails in these runs.
        is_brief = is_altered or planned.confirms or planned.combination is Combination.OLD_CODE
        # A new folder each time, so that no run can leave a report for a later one.
        path = Path(tempfile.mkdtemp(dir=self._folder)) / "report"

        def additions(environ: Mapping[str, str]) -> dict[str, str]:
            if is_ordinary:
                return {}
            for_tree = tree.additions(environ)
            return for_tree | runners.variables_for_copy({**environ, **for_tree}, narrowings, is_brief)

        if planned.combination is Combination.OLD_CODE:  # the test of a fix for a hang never ends there
            seconds = _SLOWDOWN * self._longest_seconds + _GRACE
        private = planned.combination is Combination.HIDDEN or is_altered
        request = StepsRequest(label, tree.workspace, path, tree.variables, additions, private, seconds)
        began = running_time()
        steps = await self._host.run_steps(request)
        if not steps.met_a_limit:
            self._longest_seconds = max(self._longest_seconds, running_time() - began)
        elif not is_altered:
            self.warnings.append("The new tests were stopped on the old code, since they did not end there.")
        report = await in_thread(
            read_report, self._format, path, steps.output, tree.workspace, timed=is_ordinary
        )
        await in_thread(remove, path.parent)
        failed_output = "" if is_ordinary else steps.failed_output
        problem = report.problem
        if problem and failed_output:
            problem = f"The steps failed in the copy. Their output ends with:\n{failed_output}"
        return RawRun(
            planned, report.cases, steps.succeeded, problem, failed_output, met_a_limit=steps.met_a_limit
        )
