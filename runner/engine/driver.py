"""Running a procedure from launch to end, while signals and other processes steer it."""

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
from runner.engine.context import RunContext
from runner.engine.procedure import Procedure
from runner.engine.receipt import progress
from runner.engine.recorder import Halt, Recorder
from runner.engine.scheduler import Scheduler
from runner.model import events as ev
from runner.model.budget import BudgetChange
from runner.model.cancellation import run_to_completion
from runner.model.codec import Json, decode
from runner.model.duration import format_duration
from runner.model.status import Status
from runner.store.files import write_json

T = TypeVar("T")

_TICK = 0.1
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class RunHooks:
    """What the service adds to a run, such as the branch of a worktree. These add nothing."""

    def before_nodes(self, run: RunContext) -> None:
        """The audit has its baseline, and this launch has not started any node."""

    def after_nodes(self, run: RunContext) -> None:
        """No process of this launch is left, whether or not it was halted."""

    def before_end(self, run: RunContext, ended: ev.RunEnded) -> ev.RunEnded:
        """The end to record for a run that was not halted."""
        return ended


async def drive(
    procedure: Procedure,
    run: RunContext,
    server: str | None,
    publish: Callable[[], T],
    hooks: RunHooks,
) -> T:
    """`publish` writes the result files. `server` is the panel or the MCP server, if one started the run."""
    recorder, runtime = run.recorder, run.processes.runtime
    with halting_on_signals(recorder):
        terminal_mode = "pty" if runtime.pty else "process"
        recorder.record(ev.Launched(os.getpid(), terminal_mode, runtime.terminal_fallback, server))
        recorder.folder.beat()
        publish()
        recorder.listener.launched(run.state, recorder.folder.path)
        work = asyncio.create_task(_run_plan(procedure, run, hooks))
        try:
            await _supervise(run, work, procedure.time_limit)
        finally:
            work.cancel()  # only an internal error leaves it unfinished
            await run_to_completion(asyncio.wait([work]))
        work.result()
        hooks.after_nodes(run)
        if halt := recorder.halted:
            recorder.record(ev.RunEnded(halt.status, halt.reason, halt.signal))
        else:
            recorder.record(hooks.before_end(run, procedure.conclude(run.state)))
        return publish()


async def _run_plan(procedure: Procedure, run: RunContext, hooks: RunHooks) -> None:
    try:
        async with run.processes.terminal.kept:
            if procedure.watch:
                await run.auditor.begin()
            hooks.before_nodes(run)
            await Scheduler(procedure, run).run()
            while not run.recorder.halted and procedure.start_next_round(run):
                await Scheduler(procedure, run).run()
    finally:
        await run_to_completion(run.processes.supervisor.end_all())


async def _supervise(run: RunContext, work: "asyncio.Task[None]", time_limit: float) -> None:
    """Until `work` ends: show that the runner is alive, act on requests, and keep state.json current."""
    recorder, state = run.recorder, run.state
    began = next_save = time.monotonic()
    saved_seal = state.seal
    while not (await asyncio.wait([work], timeout=_TICK))[0]:
        now = time.monotonic()
        recorder.folder.beat()
        run.processes.supervisor.reap()
        for request in recorder.folder.take_requests():
            _handle_request(recorder, request)
        if time_limit and now - began >= time_limit:
            recorder.halt(Halt(f"`totalTimeout` has passed ({format_duration(time_limit)})"))
        if now >= next_save and saved_seal != state.seal:
            recorder.journal.sync()
            write_json(recorder.folder.path / "state.json", progress(state))
            saved_seal = state.seal
            # The file grows with the run, so the pause grows with the time that it takes to write.
            next_save = now + max(0.25, 100 * (time.monotonic() - now))


def _handle_request(recorder: Recorder, request: Json) -> None:
    match request.get("action"):
        case "stop":
            recorder.halt(Halt(request.get("reason", "a stop was requested")))
        case "dismiss":
            recorder.halt(Halt("it was dismissed", Status.DISMISSED))
        case "budget":
            budget.adjust(recorder, decode(BudgetChange, request["change"]))


def stop_signals() -> list[signal.Signals]:
    """Only the main thread may set handlers, and under `nohup` a hang-up is to stay ignored."""
    numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    return [each for each in numbers if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]


@contextmanager
def halting_on_signals(recorder: Recorder) -> Iterator[None]:
    loop = asyncio.get_running_loop()

    def on_signal(number: int, frame: FrameType | None) -> None:
        why = Halt(f"the runner got {signal.Signals(number).name}", signal=number)
        loop.call_soon_threadsafe(recorder.halt, why, True)

    numbers = stop_signals()
    earlier = {number: signal.signal(number, on_signal) for number in numbers}
    if numbers and sys.platform != "win32" and signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        # Whoever started the runner left it so, and the system would throw every exit code away.
        earlier[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
