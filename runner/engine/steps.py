"""Running a node's steps, and recording their results."""

import asyncio
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.step_execution import StepExecution
from runner.engine.step_place import StepPlace
from runner.engine.variables import BadVariables, SharedVariables
from runner.model import events as ev
from runner.model.status import Outcome
from runner.model.step import Step
from runner.model.text import slug


class StepRunner:
    def __init__(self, recorder: Recorder, processes: Processes) -> None:
        self.recorder, self.processes = recorder, processes
        self.read_by_checks: dict[Hashable, Any] = {}  # a formation's roles share it
        self._log_names = set(os.listdir(recorder.folder.path))

    @cached_property
    def shared_variables(self) -> SharedVariables:
        return SharedVariables(self.recorder, self.processes)

    def place(self, scratch: Path | None, variables: Mapping[str, str] | None = None) -> StepPlace:
        """The run's own workspace."""
        return StepPlace(self.processes.runtime.workspace, scratch, variables or {})

    async def run_all(self, node: str, steps: Sequence[Step], place: StepPlace) -> bool:
        """Whether none failed. The steps after a failure are skipped, unless it was a probe that hit."""
        passed, go_on = True, True
        variables: dict[str, str] = {}
        for step in steps:
            if not go_on:
                skipped = ev.StepEnded(node, step.index, Outcome.SKIPPED, reason="an earlier step failed")
                self.recorder.record(skipped)
            elif await self.run_one(node, step, place, variables) is Outcome.FAILED:
                passed, go_on = False, step.attack is not None
        return passed

    async def run_one(
        self,
        node: str,
        step: Step,
        place: StepPlace,
        variables: dict[str, str] | None = None,
    ) -> Outcome:
        """`variables` has what the node's earlier steps have set, and gets what this one sets."""
        recorder, log = self.recorder, self._log_path(step)
        recorder.record(ev.StepStarted(node, step.index, log.name))  # first, so the journal names every log
        execution = StepExecution(recorder, self.processes, node, step, place, log)
        with ExitStack() as stack:
            if step.keep_alive:
                self.processes.terminal.kept.callback(execution.log.close)
            else:
                stack.callback(execution.log.close)
            stack.enter_context(self._shown_in_console(log))
            try:
                result = await self._execute(execution, node, step, {} if variables is None else variables)
            except asyncio.CancelledError:
                reason = recorder.halted.reason if recorder.halted else None
                recorder.record(execution.result(Outcome.STOPPED, reason))
                raise
            return recorder.record(result).status

    async def run_unrecorded(
        self, node: str, steps: Sequence[Step], place: StepPlace, logs: Path, private: bool
    ) -> list[ev.StepEnded]:
        """Run steps again elsewhere, up to the first failure. Their output goes only to `logs`.

        If it is `private`, no warning quotes it.
        """
        results = []
        variables: dict[str, str] = {}
        for step in steps:
            log = logs / f"{step.index}.log"
            execution = StepExecution(self.recorder, self.processes, node, step, place, log, shown=False)
            try:
                results.append(await execution.run(variables))
                variables |= execution.exported
                if execution.denial and not private:
                    self.recorder.warn(f"In a copy of the workspace, {execution.denial}")
            finally:
                execution.log.close()
            if results[-1].status is Outcome.FAILED:
                break
        return results

    async def _execute(
        self, execution: StepExecution, node: str, step: Step, variables: dict[str, str]
    ) -> ev.StepEnded:
        if not step.shares_variables:
            result = await execution.run(variables)
            variables |= execution.exported
            return result
        try:
            shared = self.shared_variables.before(step)
        except BadVariables as error:
            return execution.result(Outcome.FAILED, str(error))
        try:
            return await execution.run(shared)
        finally:
            # Also after a failure or a stop: `finally` may need the name of what it must remove.
            if execution.exported:
                self.shared_variables.record(node, step, execution.exported)

    def _log_path(self, step: Step) -> Path:
        """Each attempt at a node has logs of its own, numbered from the second."""
        stem = f"{step.index:02}-{slug(self.recorder.masker(step.name))}"
        name, number = f"{stem}.log", 1
        while name in self._log_names:
            number += 1
            name = f"{stem}.{number}.log"
        self._log_names.add(name)
        return self.recorder.folder.path / name

    @contextmanager
    def _shown_in_console(self, log: Path) -> Iterator[None]:
        console = self.processes.console
        if console is None:
            yield
            return
        running = self.processes.temporary / f"{log.stem}.running"
        running.write_text(str(os.getpid()))
        if error := console.show(log, running, self.processes.runtime.settings.keep_open):
            self.recorder.warn(f"tmux opened no window: {error}")
        try:
            yield
        finally:
            running.unlink()
