"""One step from start to end: its condition, its attempts and its log."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.model import events as ev
from runner.model.clock import timestamp
from runner.model.status import Outcome
from runner.model.step import Expect, Step
from runner.terminal.attempt import Exit, failure
from runner.terminal.output import Log, Output
from runner.terminal.supervisor import Launch


@dataclass(frozen=True)
class StepPlace:
    """Where one role's steps run: in the workspace, or in a copy of it."""

    workspace: Path
    scratch: Path | None = None
    variables: Mapping[str, str] = field(default_factory=dict)  # over the document's and the step's own
    shared: dict[str, object] = field(default_factory=dict)  # what built-in checks keep for each other


class StepExecution:
    def __init__(
        self,
        recorder: Recorder,
        processes: Processes,
        node: str,
        step: Step,
        place: StepPlace,
        log: Path,
        shown: bool = True,
    ) -> None:
        self._recorder, self._processes, self._runtime = recorder, processes, processes.runtime
        self._node, self._step, self._place, self._shown = node, step, place, shown
        self._began = time.monotonic()
        self._attempts = 0
        self._exit = Exit()
        self._output: Output | None = None
        self._launch = self._make_launch()
        header = {
            "run": recorder.run_id,
            "step": step.name,
            "command": step.cmd,
            "cwd": str(self._launch.cwd),
            "shell": self._runtime.shell.exe,
            "time": timestamp(time.time()),
        }
        self.log = Log(log, recorder.masker, header)

    async def run(self) -> ev.StepEnded:
        outcome, reason = await self._run()
        if outcome is Outcome.FAILED and self._step.allow_fail:
            outcome = Outcome.WARN
        return self.result(outcome, reason)

    def result(self, outcome: Outcome, reason: str | None) -> ev.StepEnded:
        ending = self._exit
        return ev.StepEnded(
            self._node,
            self._step.index,
            outcome,
            log=self.log.path.name,
            # What stays alive goes on writing to its log.
            log_digest=None if self._step.keep_alive else self.log.digest,
            exit_code=None if outcome is Outcome.SKIPPED else ending.code,
            signal=ending.signal,
            timed_out=ending.timed_out,
            pid=ending.pid,
            duration_ms=round((time.monotonic() - self._began) * 1000),
            attempts=self._attempts,
            output=self._output.tail if self._output else "",
            reason=reason,
        )

    def _make_launch(self) -> Launch:
        scratch, sandbox = self._place.scratch, self._runtime.sandbox
        scratch_variables = self._processes.scratch_variables(scratch) if scratch else {}
        return Launch(
            argv=(),
            cwd=self._place.workspace / self._step.cwd,
            env={
                **self._runtime.environment.for_step(self._step, scratch_variables),
                **self._place.variables,
            },
            writable=sandbox.for_steps(scratch, self._place.workspace) if sandbox and scratch else None,
            announce=lambda pid, born: self._recorder.record(ev.Spawned(self._node, pid, born)),
        )

    async def _run(self) -> tuple[Outcome, str | None]:
        step = self._step
        if not self._launch.cwd.is_dir():
            return Outcome.FAILED, f"its cwd, {step.cwd}, is not a folder"
        if step.condition is not None and (unmet := await self._check_condition(step.condition)):
            return unmet
        while True:
            self._attempts += 1
            reason = await self._attempt(step)
            if reason is None:
                return Outcome.DONE, None
            if self._attempts > step.retries:
                return Outcome.FAILED, reason
            self.log.remark(f"attempt {self._attempts} failed: {reason}")

    async def _check_condition(self, condition: str) -> tuple[Outcome, str] | None:
        test = replace(self._step, cmd=condition, check=None, expect=Expect(), respond=(), keep_alive=False)
        reason = await self._attempt(test)
        if reason is None:
            return None
        if self._exit.code is None:  # it gave no answer, which must not count as "no"
            return Outcome.FAILED, f"its `if` command: {reason}"
        return Outcome.SKIPPED, f"its `if` command gave exit code {self._exit.code}"

    async def _attempt(self, step: Step) -> str | None:
        """Why the attempt failed; None if it succeeded."""
        self._exit = Exit()
        self._output = Output(self.log, step, self._runtime.settings.max_output_bytes, self._show)
        summary = None
        if step.check:
            summary = await self._run_check(step, self._output)
        else:
            await self._processes.terminal.execute(step, self._launch, self._output, self._exit)
        reason = failure(step, self._exit, self._output, self._runtime.shell)
        return (summary or reason) if reason else None

    async def _run_check(self, step: Step, output: Output) -> str | None:
        from runner.engine.check_step import run_check

        result = await run_check(step, self._launch, self._processes, self._place.scratch, self._place.shared)
        if result is None:
            self._exit.timed_out = True
            return None
        self._exit.code = result.exit_code
        output.feed(result.output.encode("utf-8", "backslashreplace"), final=True)
        return result.summary

    def _show(self, text: str) -> None:
        if self._shown:
            self._recorder.listener.output(self._node, text)
