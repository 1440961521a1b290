"""Carrying out steps: conditions, retries, logs and records."""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from runner.engine.run import Run
from runner.model import events as ev
from runner.model.clock import timestamp
from runner.model.status import Outcome
from runner.model.step import Expect, Step
from runner.model.text import slug
from runner.terminal.attempt import Exit, failure
from runner.terminal.output import Log, Output
from runner.terminal.supervisor import Launch


async def run_steps(run: Run, node: str, steps: Sequence[Step], scratch: Path) -> bool:
    """Whether none failed. Those after a failure are skipped."""
    passed = True
    for step in steps:
        if passed:
            passed = await run_step(run, node, step, scratch) is not Outcome.FAILED
        else:
            run.record(ev.StepEnded(node, step.index, Outcome.SKIPPED, reason="an earlier step failed"))
    return passed


async def run_step(run: Run, node: str, step: Step, scratch: Path | None = None) -> Outcome:
    log = _log_path(run, step)
    run.record(ev.StepStarted(node, step.index, log.name))  # first, so that the journal names every log
    execution = _Execution(run, node, step, scratch, log)
    with ExitStack() as stack:
        (run.terminal.kept if step.keep_alive else stack).callback(execution.log.close)
        stack.enter_context(_shown_in_console(run, log))
        try:
            outcome, reason = await execution.execute()
        except asyncio.CancelledError:
            execution.record(Outcome.STOPPED, run.halted.reason if run.halted else None)
            raise
        if outcome is Outcome.FAILED and step.allow_fail:
            outcome = Outcome.WARN
        execution.record(outcome, reason)
        return outcome


class _Execution:
    def __init__(self, run: Run, node: str, step: Step, scratch: Path | None, log: Path) -> None:
        self._run, self._node, self._step = run, node, step
        self._began = time.monotonic()
        self._attempts = 0
        self._exit = Exit()
        self._output: Output | None = None
        sandbox = run.runtime.sandbox
        self._launch = Launch(
            argv=(),
            cwd=run.workspace / step.cwd,
            env=run.runtime.environment.for_step(step, run.scratch_variables(scratch) if scratch else {}),
            writable=sandbox.for_steps(scratch) if sandbox and scratch else None,
            announce=lambda pid, born: run.record(ev.Spawned(node, pid, born)),
        )
        header = {
            "run": run.id,
            "step": step.name,
            "command": step.cmd,
            "cwd": str(self._launch.cwd),
            "shell": run.runtime.shell.exe,
            "time": timestamp(time.time()),
        }
        self.log = Log(log, run.runtime.masker, header)

    async def execute(self) -> tuple[Outcome, str | None]:
        step = self._step
        if not self._launch.cwd.is_dir():
            return Outcome.FAILED, f"its cwd, {step.cwd}, is not a folder"
        if step.condition is not None and (unmet := await self._check_condition(step.condition)):
            return unmet
        while True:
            self._attempts += 1
            if (reason := await self._attempt(step)) is None:
                return Outcome.DONE, None
            if self._attempts > step.retries:
                return Outcome.FAILED, reason
            self.log.remark(f"attempt {self._attempts} failed: {reason}")

    def record(self, outcome: Outcome, reason: str | None) -> None:
        ending = self._exit
        self._run.record(
            ev.StepEnded(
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
        )

    async def _check_condition(self, condition: str) -> tuple[Outcome, str] | None:
        test = replace(self._step, cmd=condition, expect=Expect(), respond=(), keep_alive=False)
        if (reason := await self._attempt(test)) is None:
            return None
        if self._exit.code is None:  # it never answered, and that must not pass for "no"
            return Outcome.FAILED, f"its `if` command: {reason}"
        return Outcome.SKIPPED, f"its `if` command gave exit code {self._exit.code}"

    async def _attempt(self, step: Step) -> str | None:
        run, keep = self._run, self._run.document.data["maxOutputBytes"]
        self._exit = Exit()
        self._output = Output(self.log, step, keep, lambda text: run.listener.output(self._node, text))
        await run.terminal.execute(step, self._launch, self._output, self._exit)
        return failure(step, self._exit, self._output, run.runtime.shell)


def _log_path(run: Run, step: Step) -> Path:
    """A step that a resume runs again gets a new log beside the old one."""
    stem = f"{step.index:02}-{slug(run.runtime.masker(step.name))}"
    path, number = run.folder.path / f"{stem}.log", 1
    while run.state.all(ev.Resumed) and path.exists():
        number += 1
        path = run.folder.path / f"{stem}.{number}.log"
    return path


@contextmanager
def _shown_in_console(run: Run, log: Path) -> Iterator[None]:
    if not run.console:
        yield
        return
    running = run.temporary / f"{log.stem}.running"
    running.write_text(str(os.getpid()))
    if complaint := run.console.show(log, running, run.document.data["keepOpen"]):
        run.warn(f"tmux opened no window: {complaint}")
    try:
        yield
    finally:
        running.unlink()
