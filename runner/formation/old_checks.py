"""Running a verifier again, in a copy that has the old versions of its settings and scripts."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from runner.change.two_trees import Change
from runner.engine.context import RunContext
from runner.engine.step_place import Review, StepPlace
from runner.formation.compile import Role
from runner.formation.events import ChangeMeasured, OldChecksRun, Policy
from runner.formation.measurement import change_of
from runner.formation.services import ServiceFailed
from runner.formation.suite_host import VerifierHost
from runner.git.command import ask_git
from runner.git.queries import top_of
from runner.languages.file_kinds import TestFiles
from runner.model import events as ev
from runner.model.cancellation import in_thread
from runner.model.status import Outcome
from runner.model.text import last_lines
from runner.suites import runners
from runner.suites.change import SplitChange, changed_lines
from runner.suites.edited_checks import EditedCheck, edited_checks, may_steer_a_check
from runner.suites.findings import FindingKind
from runner.suites.host import report_variables
from runner.suites.loosened import CheckFile, CheckRecord
from runner.trees.copies import ProjectCopy, Tree
from runner.trees.files import TreeError, tree_errors


class OldChecks:
    def __init__(self, run: RunContext, role: Role, scratch: Path, review: Review | None) -> None:
        self._run, self._role, self._scratch, self._review = run, role, scratch, review
        self._steps = tuple(step for step in role.steps if not step.check)
        self._change: Change | None = None
        self._copy: ProjectCopy | None = None
        self._edited: list[EditedCheck] = []
        self._problem: str | None = None

    @contextlib.asynccontextmanager
    async def ready(self, policy: Policy) -> AsyncIterator["OldChecks"]:
        """Enter this before the steps run in the workspace, so that the copy starts as they did."""
        try:
            if FindingKind.LOOSENED in policy.findings and self._steps and _may_edit_a_check(self._run):
                await in_thread(self._begin)
            yield self
        finally:
            if self._copy:
                await in_thread(self._copy.remove)

    async def run(self) -> None:
        if not (self._edited or self._problem):
            return
        record = CheckRecord(self._files(), problem=self._problem)
        try:
            if self._edited:
                record = await self._compare()
        except (TreeError, ServiceFailed) as error:
            record = replace(record, problem=str(error))
        self._run.recorder.record(OldChecksRun(self._role.node, record))

    def _begin(self) -> None:
        run, tests = self._run, self._role.tests
        self._change = change_of(run)
        if self._change is None:
            return  # the verifier with `tests` reports that
        try:
            with tree_errors("read the change"), run.processes.scratch() as folder:
                change = SplitChange(
                    run.workspace, self._change, TestFiles(tests.files if tests else ()), folder
                )
                self._edited = edited_checks(change, self._steps, has_tests=tests is not None)
        except TreeError as error:
            self._problem = str(error)
        if self._edited:
            environ = run.processes.runtime.environment.for_steps
            self._copy = ProjectCopy(run.workspace, self._scratch / "checks", environ, run.processes.home)
            self._copy.keep_state()

    async def _compare(self) -> CheckRecord:
        assert self._copy
        failed = await self._failed_step("old-checks", await in_thread(self._with_old_files))
        if failed is None:
            return CheckRecord(self._files())
        if self._is_left_to_the_old_tests(failed):
            return CheckRecord(self._files())
        control = await self._failed_step("new-checks", await in_thread(self._copy.prepare))
        return CheckRecord(
            self._files(failed),
            failed_step=self._run.state.commands[failed.index].name,
            output=_telling_lines(failed.output) or failed.reason or "",
            fails_with_new_files=control is not None and control.index <= failed.index,
        )

    def _is_left_to_the_old_tests(self, failed: ev.StepEnded) -> bool:
        """New tests may need the new settings of their runner, for other reasons than a threshold."""
        if not (self._role.tests and all(each.is_test_setting for each in self._edited)):
            return False
        # After an excused failure, no run has reached a threshold that a later step checks.
        ordinary = self._run.state.current[self._role.node].all(ev.StepEnded)
        is_red = any(step.status is Outcome.FAILED for step in ordinary)
        return not is_red and not runners.names_coverage_threshold(failed.output)

    def _with_old_files(self) -> Tree:
        assert self._copy
        whole = [each.path for each in self._edited if each.text is None]
        written = {each.path: each.text for each in self._edited if each.text is not None}
        tree = self._copy.prepare(self._change, whole, written=written)
        for each in self._edited:
            if self._run.auditor.commit:  # or a step such as `git diff --exit-code` would fail on this file
                ask_git(
                    tree.workspace, self._run.environ, "update-index", "--assume-unchanged", "--", each.path
                )
        return tree

    async def _failed_step(self, label: str, tree: Tree) -> ev.StepEnded | None:
        report = Path(tempfile.mkdtemp(dir=self._scratch), "report")
        variables = report_variables(report) if self._role.tests else {}
        place = StepPlace(
            tree.workspace, self._scratch, variables, tree.variables, tree.additions, review=self._review
        )
        with self._run.processes.scratch() as logs:
            host = VerifierHost(self._run, replace(self._role, steps=self._steps), self._scratch, logs)
            results = await host.run_in_copy(label, place, logs, private=False)
        return next((each for each in results if each.status is Outcome.FAILED), None)

    def _files(self, failed: ev.StepEnded | None = None) -> tuple[CheckFile, ...]:
        """Those that are in doubt come first."""
        files = []
        for each in self._edited:
            is_not_reached = failed is not None and any(index >= failed.index for index in each.steps)
            lines = changed_lines(each.old, each.new)
            files.append(CheckFile(each.path, *lines, in_doubt=is_not_reached and not each.is_reformatted))
        return tuple(sorted(files, key=lambda file: not file.in_doubt))


def _telling_lines(output: str) -> str:
    """A linter begins with its first objection, and a coverage report ends with its own."""
    if runners.names_coverage_threshold(output):
        return "\n".join(last_lines(output, 5))
    return "\n".join(line[:300] for line in output.strip().splitlines()[:12])


def _may_edit_a_check(run: RunContext) -> bool:
    """Most changes plainly do not, which saves each verifier from reading the change again."""
    measured = run.state.last(ChangeMeasured)
    if measured is None or measured.fork is None or measured.diff is None:
        return True
    top = top_of(run.workspace)
    return any(
        file.status == "renamed" or may_steer_a_check(os.path.relpath(top / file.path, run.workspace))
        for file in measured.files
    )
