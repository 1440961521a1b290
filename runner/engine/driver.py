"""Carrying a run from its launch to its end, while signals and other processes steer it."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

from runner.engine import budget
from runner.engine.receipt import progress
from runner.engine.run import Halt, Run
from runner.engine.scheduler import Scheduler
from runner.model import events as ev
from runner.model.budget import BudgetChange
from runner.model.codec import Json, decode
from runner.model.duration import format_duration
from runner.model.status import Status
from runner.model.waiting import run_to_completion
from runner.store.files import write_json

T = TypeVar("T")

_TICK = 0.1
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


async def drive(run: Run, door: str | None, publish: Callable[[], T]) -> T:
    """`publish` writes the result files."""
    with halting_on_signals(run):
        run.record(
            ev.Launched(
                os.getpid(), "pty" if run.runtime.pty else "process", run.runtime.terminal_fallback, door
            )
        )
        run.folder.beat()
        publish()
        run.listener.launched(run.state, run.folder.path)
        work = asyncio.create_task(_work(run))
        try:
            await _tend(run, work)
        finally:
            work.cancel()  # only a fault leaves it unfinished
            await run_to_completion(asyncio.wait([work]))
        work.result()
        halt = run.halted
        run.record(
            ev.RunEnded(halt.status, halt.reason, halt.signal) if halt else run.procedure.conclude(run)
        )
        run.journal.sync()
        return publish()


async def _work(run: Run) -> None:
    try:
        async with run.terminal.kept:
            if run.procedure.watch:
                await run.auditor.begin()
            await Scheduler(run).run()
    finally:
        await run_to_completion(run.supervisor.end_all())


async def _tend(run: Run, work: "asyncio.Task[None]") -> None:
    began = due = time.monotonic()
    saved, limit = run.state.seal, run.procedure.time_limit
    while not (await asyncio.wait([work], timeout=_TICK))[0]:
        now = time.monotonic()
        run.folder.beat()
        run.supervisor.reap()
        for request in run.folder.take_requests():
            _obey(run, request)
        if limit and now - began >= limit:
            run.halt(Halt(f"`totalTimeout` has passed ({format_duration(limit)})"))
        if now >= due and saved != run.state.seal:
            run.journal.sync()
            write_json(run.folder.path / "state.json", progress(run.state))
            # The file grows with the run, so the pause grows with the time that it takes to write.
            saved, due = run.state.seal, now + max(0.25, 100 * (time.monotonic() - now))


def _obey(run: Run, request: Json) -> None:
    match request.get("action"):
        case "stop":
            run.halt(Halt(request.get("reason", "a stop was requested")))
        case "dismiss":
            run.halt(Halt("it was dismissed", Status.DISMISSED))
        case "budget":
            budget.adjust(run, decode(BudgetChange, request["change"]))


@contextmanager
def halting_on_signals(run: Run) -> Iterator[None]:
    loop = asyncio.get_running_loop()

    def on_signal(number: int, frame: FrameType | None) -> None:
        why = Halt(f"the runner got {signal.Signals(number).name}", signal=number)
        loop.call_soon_threadsafe(run.halt, why, True)

    # Only the main thread may set handlers, and under `nohup` a hang-up is to stay ignored.
    numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    wanted = [each for each in numbers if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, on_signal) for number in wanted}
    if numbers and sys.platform != "win32" and signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        # Whoever started the runner left it so, and the system would throw every exit code away.
        earlier[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
