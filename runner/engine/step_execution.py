"""One step from start to end: its condition, its attempts and its log."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from runner.engine.denied_writes import denied_path
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.step_lines import noting_failed_line, take_failed_line
from runner.engine.step_place import FailedStep, StepPlace, env_file_for, launch_for
from runner.engine.variables import BadVariables, read_variables
from runner.model import events as ev
from runner.model.clock import running_time, timestamp
from runner.model.status import Outcome
from runner.model.step import Expect, Step
from runner.model.text import encode_escaped, for_system
from runner.terminal.attempt import Exit, failure
from runner.terminal.output import Log, Output
from runner.terminal.supervisor import Launch

_NOT_RUN = {126: "a program could not be executed", 127: "a program was not found"}
_SYNTAX_ERROR = 2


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
        self._began = running_time()
        self._attempts = 0
        self._raw_start = place.raw_output.tell() if place.raw_output else 0
        self._exit = Exit()
        self._output: Output | None = None
        self._env_file = env_file_for(processes, step, place)
        self.denial: str | None = None  # if the step failed on a write that the sandbox denied
        self.exported: dict[str, str] = {}  # what the last attempt wrote to $FORMATION_ENV
        header = {
            "run": recorder.run_id,
            "step": step.name,
            "command": step.cmd,
            "cwd": str(place.workspace / for_system(step.cwd)),
            "shell": self._runtime.shell.exe,
            "time": timestamp(time.time()),
        }
        self.log = Log(log, recorder.masker, header)

    async def run(self, variables: Mapping[str, str]) -> ev.StepEnded:
        """`variables` are those that earlier steps have set."""
        # A built-in check is configured by the document alone.
        self._launch = self._make_launch({} if self._step.check else variables)
        outcome, reason = await self._run()
        if outcome is Outcome.FAILED and self._step.allow_fail:
            outcome = Outcome.WARN
        result, place = self.result(outcome, reason), self._place
        if outcome is Outcome.FAILED and place.review:
            return await place.review(FailedStep(self._step, result, place.workspace, self.log.path))
        return result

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
            duration_ms=round((running_time() - self._began) * 1000),
            attempts=self._attempts,
            output=self._output.tail.text(trim_rules=self._runtime.pty) if self._output else "",
            reason=reason,
        )

    def _make_launch(self, variables: Mapping[str, str]) -> Launch:
        launch = launch_for(self._processes, self._step, self._place, variables, self._env_file)
        if variables:
            self._mask_secrets_among(launch.env)  # the step's `env` may have made a secret from one of them
        return replace(launch, announce=self._announce)

    def _announce(self, pid: int, born: float) -> None:
        self._recorder.record(ev.Spawned(self._node, pid, born))
        self._place.on_spawn(pid)

    async def _run(self) -> tuple[Outcome, str | None]:
        step = self._step
        if not self._launch.cwd.is_dir():
            return Outcome.FAILED, f"its cwd, {step.cwd}, is not a folder"
        if step.condition is not None and (unmet := await self._check_condition(step.condition)):
            return unmet
        while True:
            self._attempts, self.exported = self._attempts + 1, {}
            try:
                reason = await self._attempt(step)
            finally:
                unreadable = self._collect_variables()
            reason = reason or unreadable
            if reason is None:
                return Outcome.DONE, None
            if self._attempts > step.retries:
                return Outcome.FAILED, self._with_denied_write(reason)
            self.log.remark(f"attempt {self._attempts} failed: {reason}")

    def _with_denied_write(self, reason: str) -> str:
        sandbox, launch = self._runtime.sandbox, self._launch
        if not (sandbox and launch.writable and self._output) or self._step.check:
            return reason
        if path := denied_path(self._output.tail.text(trim_rules=False), launch.cwd, launch.writable):
            self.denial = sandbox.explain_denial(path)
        return f"{reason}; {self.denial}" if self.denial else reason

    def _collect_variables(self) -> str | None:
        """Returns what is wrong with $FORMATION_ENV, if anything."""
        if not os.path.lexists(self._env_file):
            return None
        try:
            self.exported = read_variables(Path(self._env_file))
        except BadVariables as error:
            return str(error)
        finally:
            with contextlib.suppress(OSError):  # the step made it a folder
                os.unlink(self._env_file)
        self._mask_secrets_among(self.exported)
        return None

    def _mask_secrets_among(self, variables: Mapping[str, str]) -> None:
        is_secret = self._runtime.environment.is_secret
        self._mask([value for name, value in variables.items() if is_secret(name, value)])

    def _mask(self, secrets: Sequence[str]) -> None:
        if secrets:
            self._recorder.masker.add(secrets)
            self._recorder.journal.mask = self._recorder.masker

    async def _check_condition(self, condition: str) -> tuple[Outcome, str] | None:
        test = replace(self._step, cmd=condition, check=None, expect=Expect(), respond=(), keep_alive=False)
        reason = await self._attempt(test)
        if reason is None:
            return None
        code = self._exit.code
        if code is None or self._exit.error:  # it gave no answer, which must not count as "no"
            return Outcome.FAILED, f"its `if` command: {reason}"
        reason = f"its `if` command gave exit code {code}"
        if cause := await self._why_not_run(test, code):
            reason += f", because {cause}"
            if self._step.judges:
                return Outcome.FAILED, reason
            self._recorder.warn(f"the step '{self._step.name}' was skipped: {reason}")
        return Outcome.SKIPPED, reason

    async def _why_not_run(self, test: Step, code: int) -> str | None:
        """Why the shell could not run a condition. None if it ran, and its answer is no."""
        if code in _NOT_RUN:
            return _NOT_RUN[code]
        if test.cmd.lstrip().startswith("${{"):
            return "`if` is a shell command, not a ${{ }} expression"
        # Ordinary programs exit with that code too, so the shell is asked to parse it without running it.
        is_sh = self._runtime.shell.name in ("bash", "sh") and not test.cmd.startswith("#!")
        if code == _SYNTAX_ERROR and is_sh and await self._attempt(replace(test, cmd=f"set -n\n{test.cmd}")):
            return "it is not valid shell syntax"
        return None

    async def _attempt(self, step: Step) -> str | None:
        """Why the attempt failed; None if it succeeded."""
        self._exit = Exit()
        if raw := self._place.raw_output:
            raw.truncate(raw.seek(self._raw_start))
        self._output = Output(self.log, step, self._runtime.settings.max_output_bytes, self._show, raw)
        summary, failed_line = None, ""
        if step.check:
            summary = await self._run_check(step, self._output)
        else:
            failed_line = await self._run_command(step, self._output)
            # The command may have changed what earlier checks saw, or have fetched the base.
            self._place.shared.clear()
        reason = failure(step, self._exit, self._output, self._runtime.shell)
        if reason == f"exit code {self._exit.code}":
            reason += failed_line
        return (summary or reason) if reason else None

    async def _run_command(self, step: Step, output: Output) -> str:
        """Returns the words that name the line that failed, if it is known."""
        keeper, note = self._place.report_keeper, f"{self._env_file}.line"
        prelude = noting_failed_line(step.cmd, note) + (keeper.bash_prelude(step.cmd) if keeper else "")
        async with keeper.watching(is_retry=self._attempts > 1) if keeper else contextlib.nullcontext():
            await self._processes.terminal.execute(step, self._launch, output, self._exit, prelude)
        return take_failed_line(step.cmd, note)

    async def _run_check(self, step: Step, output: Output) -> str | None:
        from runner.engine.check_step import run_check

        result = await run_check(step, self._launch, self._processes, self._place)
        if result is None:
            self._exit.timed_out = True
            return None
        self._exit.code, self.exported = result.exit_code, dict(result.variables)
        self._mask(result.secrets)
        for warning in result.warnings:
            self._recorder.warn(warning)
        output.feed(encode_escaped(result.output), final=True)
        return result.summary

    def _show(self, text: str) -> None:
        if self._shown:
            self._recorder.listener.output(self._node, text)
