"""`onlyNew`: a failed step is compared with the same step on the old tree, and fails only for what is new."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from runner.diagnostics.commands import may_run_several_tools
from runner.diagnostics.comparison import Comparison
from runner.diagnostics.reader import Diagnostic, ToolRun, read_tool_run
from runner.diagnostics.sources import with_sources
from runner.engine.context import RunContext
from runner.engine.step_place import FailedStep, StepPlace
from runner.formation.compile import Role
from runner.formation.events import DiagnosticsCompared
from runner.formation.measurement import change_of
from runner.formation.services import ServiceFailed
from runner.formation.suite_host import VerifierHost
from runner.model import events as ev
from runner.model.cancellation import in_thread
from runner.model.status import Outcome
from runner.model.text import counted
from runner.terminal.output import last_attempt
from runner.trees.copies import ProjectCopy
from runner.trees.files import TreeError, tree_errors

_LARGEST_LOG = 64 << 20
_MOST_SHOWN = 200


class OnlyNew:
    """The steps run on the old tree once, when the first of them fails."""

    def __init__(self, run: RunContext, role: Role, scratch: Path) -> None:
        self._run, self._role, self._scratch = run, role, scratch
        environ = run.processes.runtime.environment.for_steps
        self._copy = ProjectCopy(run.workspace, scratch / "old-tree", environ, run.processes.home)
        self._old_tree: Path | None = None
        self._old_runs: dict[int, ToolRun] = {}  # of the steps that failed there

    @contextlib.asynccontextmanager
    async def ready(self) -> AsyncIterator["OnlyNew"]:
        try:
            yield self
        finally:
            await in_thread(self._copy.remove)

    async def review(self, failed: FailedStep) -> ev.StepEnded:
        """The step's result, with only its new diagnostics for its output."""
        result = failed.result
        if failed.step.check or result.timed_out or result.exit_code is None:
            return result
        if may_run_several_tools(failed.step.cmd, failed.workspace / failed.step.cwd):
            why = "`onlyNew` cannot tell whether all of its tools ran. Call each in a step of its own"
            return replace(result, reason=f"{result.reason}, and {why}")
        try:
            comparison = await self._compare(failed)
        except (TreeError, ServiceFailed) as error:
            return replace(result, reason=f"{result.reason}, and the old tree could not be checked: {error}")
        if failed.workspace == self._run.workspace:
            blob = self._run.recorder.folder.evidence.put([msgspec.json.encode(comparison).decode()])
            self._run.recorder.record(DiagnosticsCompared(self._role.node, failed.step.index, blob))
        failure = comparison.failure()
        if failure is None:
            reason = f"only {counted(len(comparison.new.diagnostics), 'old diagnostic')}"
            return replace(result, status=Outcome.DONE, reason=reason, output="")
        if comparison.doubt() or not comparison.added():
            return replace(result, reason=f"{result.reason}, and {failure}")
        return replace(result, reason=failure, output=_listed(comparison.added()))

    async def _compare(self, failed: FailedStep) -> Comparison:
        new = await in_thread(_read, failed)
        self._old_tree = self._old_tree or await self._run_on_old_tree()
        old = self._old_runs.get(failed.step.index, ToolRun(0, ()))
        with tree_errors("read the files that the diagnostics name"):
            old, new = await in_thread(with_sources, old, new, self._old_tree, failed.workspace)
        return Comparison(self._masked(old), self._masked(new))

    async def _run_on_old_tree(self) -> Path:
        change = change_of(self._run)
        if change is None:
            raise TreeError("there is no old tree")
        with tree_errors("read the change"):
            paths = await in_thread(lambda: [each.path for each in change.paths])
        tree = await in_thread(self._copy.prepare, change, paths)
        place = StepPlace(
            tree.workspace, self._scratch, {}, tree.variables, tree.additions, review=self._note
        )
        steps = tuple(step for step in self._role.steps if not step.check)
        with self._run.processes.scratch() as logs:
            host = VerifierHost(self._run, replace(self._role, steps=steps), self._scratch, logs)
            await host.run_in_copy("old-tree", place, logs, private=False)
        return tree.workspace

    async def _note(self, failed: FailedStep) -> ev.StepEnded:
        """On the old tree, the next step runs after a failure too."""
        self._old_runs[failed.step.index] = await in_thread(_read, failed)
        return replace(failed.result, status=Outcome.WARN)

    def _masked(self, run: ToolRun) -> ToolRun:
        """The output is masked already, but the lines of source are not."""
        mask = self._run.recorder.masker
        return replace(
            run, diagnostics=tuple(replace(each, source=mask(each.source)) for each in run.diagnostics)
        )


def _read(failed: FailedStep) -> ToolRun:
    if failed.log.stat().st_size > _LARGEST_LOG:
        raise TreeError(f"the step's output is larger than {_LARGEST_LOG >> 20} MiB")
    output = last_attempt(failed.log.read_bytes().decode("utf-8", "replace"), failed.result.attempts)
    return read_tool_run(failed.result.exit_code, output, failed.workspace, failed.step.cwd)


def _listed(diagnostics: list[Diagnostic]) -> str:
    lines = [
        f"{each.file}:{each.line}: {each.message}" if each.file else each.message for each in diagnostics
    ]
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN:,} more"]
    return "".join(f"{line}\n" for line in lines)
