"""Ctrl-Z. A run's processes have sessions of their own, so the terminal suspends only the runner."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import psutil

from runner.model.clock import running_time

_CLOCK_TICK = 0.1
_MOST_PASSES = 10

Find = Callable[[], Collection[psutil.Process]]


async def first_within(futures: Iterable[asyncio.Future[Any]], seconds: float) -> set[asyncio.Future[Any]]:
    """Those that are done once the first is, or none after `seconds` of running time. 0 is no limit."""
    futures, deadline = list(futures), running_time() + seconds
    while True:
        left = deadline - running_time() if seconds else None
        done, _ = await asyncio.wait(futures, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if done or running_time() >= deadline:
            return done


@contextlib.contextmanager
def suspending_together(find: Find) -> Iterator[None]:
    """While the runner is suspended, so are the processes that `find` gives, and the clock stands still."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if sys.platform == "win32" or not in_main_thread:
        yield
        return

    # The work is done in the handler: the event loop may be writing to a pager that was suspended too.
    def on_suspend(*_: object) -> None:
        paused = _pause(find)
        running_time()
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        try:
            signal.raise_signal(signal.SIGTSTP)  # returns after `fg` or `bg`
        finally:
            signal.signal(signal.SIGTSTP, on_suspend)
            for process in reversed(paused):
                with contextlib.suppress(psutil.Error):
                    process.resume()

    def on_continue(*_: object) -> None:
        running_time.leave_out_suspension()

    ticking = asyncio.create_task(_keep_reading_the_clock())
    handlers = {signal.SIGTSTP: on_suspend, signal.SIGCONT: on_continue}
    # A signal that the host program handles or ignores stays as it is.
    taken = [number for number in handlers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, handlers[number])
    try:
        yield
    finally:
        ticking.cancel()
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


async def _keep_reading_the_clock() -> None:
    while True:
        running_time()
        await asyncio.sleep(_CLOCK_TICK)


def _pause(find: Find) -> list[psutil.Process]:
    """The processes that were paused. One that was already stopped is left as it is."""
    seen: set[psutil.Process] = set()
    paused = []
    for _ in range(_MOST_PASSES):  # a process may start another before the signal reaches it
        if not (new := set(find()) - seen):
            break
        seen |= new
        # Parents first, as a rule: a shell with job control goes on when its child is stopped.
        for process in sorted(new, key=lambda each: each.pid):
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_STOPPED:
                    process.suspend()
                    paused.append(process)
    return paused
