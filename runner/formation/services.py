"""A verifier's `services`: programs that start afresh for each run of its steps, and end with them."""

import asyncio
import contextlib
import socket
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from runner.engine.context import RunContext
from runner.engine.step_execution import StepExecution
from runner.engine.step_place import StepPlace
from runner.formation.compile import Service
from runner.formation.events import ServiceEnded
from runner.formation.locks import try_lock
from runner.model import events as ev
from runner.model.cancellation import run_to_completion
from runner.model.duration import format_duration
from runner.model.status import Outcome
from runner.model.step import Step
from runner.model.text import last_lines
from runner.store.evidence import read_pieces
from runner.store.files import remove
from runner.terminal.suspension import first_within

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5  # between two tries of `ready`
_LINES_SHOWN = 25


class ServiceFailed(Exception):
    """Its text names the service, and ends with the last lines of its output."""


async def with_services(
    run: RunContext,
    node: str,
    services: Sequence[Service],
    place: StepPlace,
    steps: Callable[[StepPlace], Awaitable[T]],
) -> T:
    """Runs `steps` once all are ready. After ServiceFailed, the steps' results count for nothing."""
    if not services:
        return await steps(place)
    async with contextlib.AsyncExitStack() as stack:
        logs = stack.enter_context(run.processes.scratch())
        ports = [_reserve_port(run, stack) for _ in services]
        for service, port in zip(services, ports, strict=True):
            folder = Path(tempfile.mkdtemp(prefix="", dir=run.processes.folders.for_services()))
            stack.callback(remove, folder)
            variables = {f"{service.prefix}_PORT": str(port), f"{service.prefix}_DIR": str(folder)}
            place = replace(
                place, inherited={**place.inherited, **variables}, writable=(*place.writable, folder)
            )

        started: list[_Running] = []
        for service, port in zip(services, ports, strict=True):
            started.append(running := _Running(run, node, service, place, logs))
            stack.push_async_callback(running.end)
            if not await _while_alive(started, running.until_ready(port), service.timeout):
                running.fail(running.why_not_ready(port))
        ended = await _while_alive(started, steps(place), seconds=0)
        assert ended
        return ended.result()


async def _while_alive(
    services: list["_Running"], work: Awaitable[T], seconds: float
) -> asyncio.Future[T] | None:
    """The finished work, or None if the time has run out. A service that dies cancels it."""
    task = asyncio.ensure_future(work)
    try:
        done = await first_within([task, *(each.task for each in services)], seconds)
    finally:
        await _cancel(task)
    for each in services:
        if each.task.done():
            each.fail(each.why_it_ended())
    if done:
        task.result()  # raises what the work raised
    return task if done else None


async def _cancel(task: asyncio.Future[Any]) -> None:
    task.cancel()
    await run_to_completion(asyncio.wait([task]))


def _reserve_port(run: RunContext, stack: contextlib.AsyncExitStack) -> int:
    """Until the service listens, only the lock keeps another run from being given the same port."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port: int = probe.getsockname()[1]
        if lock := try_lock(run.processes.home, f"port {port}"):
            stack.callback(lock.release)
            stack.callback(remove, lock.lock_file)
            return port


class _Running:
    def __init__(self, run: RunContext, node: str, service: Service, place: StepPlace, logs: Path) -> None:
        self._run, self._node, self._service, self._logs = run, node, service, logs
        self._place = StepPlace(
            place.workspace, place.scratch, {}, place.inherited, place.additions, writable=place.writable
        )
        self._problem: str | None = None
        self._last_try: ev.StepEnded | None = None
        self._execution = self._new_execution(service.step, f"{service.name}.log")
        self.task = asyncio.create_task(self._execution.run({}))

    async def until_ready(self, port: int) -> None:
        pause = _FIRST_PAUSE
        while not await self._is_ready(port):
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE)

    def why_not_ready(self, port: int) -> str:
        cause = f"nothing listens on its port, {port}"
        if self._service.ready:
            cause = f"`ready` gave {self._last_try.reason}" if self._last_try else "`ready` never ended"
        if self._last_try and self._last_try.output.strip():
            cause += f" ({last_lines(self._last_try.output, 1)[0][:200]})"
        return f"was not ready after {format_duration(self._service.timeout)}: {cause}"

    def why_it_ended(self) -> str:
        reason = self.task.result().reason
        return f"died: {reason}" if reason else "ended by itself. It must stay in the foreground"

    def fail(self, problem: str) -> None:
        self._problem = problem
        raise ServiceFailed(f"the service '{self._service.name}' {problem}.\n{self._last_output()}".strip())

    async def end(self) -> None:
        try:
            await _cancel(self.task)
        finally:
            self._execution.log.close()
        if self._place.workspace == self._run.workspace:
            recorder = self._run.recorder
            log = recorder.folder.evidence.put(read_pieces(self._execution.log.path))
            output = self._last_output() if self._problem else ""
            recorder.record(ServiceEnded(self._node, self._service.name, log, self._problem, output))

    async def _is_ready(self, port: int) -> bool:
        if self._service.ready is None:
            try:
                _, connection = await asyncio.open_connection("localhost", port)
            except OSError:
                return False
            connection.close()
            return True
        step = replace(self._service.step, cmd=self._service.ready)
        execution = self._new_execution(step, f"{self._service.name}.ready")
        with contextlib.closing(execution.log):
            self._last_try = await execution.run({})
        return self._last_try.status is Outcome.DONE

    def _new_execution(self, step: Step, log: str) -> StepExecution:
        run = self._run
        return StepExecution(
            run.recorder, run.processes, self._node, step, self._place, self._logs / log, shown=False
        )

    def _last_output(self) -> str:
        output = self._execution.result(Outcome.STOPPED, None).output
        return "\n".join(line[:1000] for line in last_lines(output, _LINES_SHOWN))
