"""Ending work whose processes run too long, fill the memory, or multiply."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any, TypeVar

import psutil

from runner.terminal.process_tree import session_of

T = TypeVar("T")

MOST_PROCESSES = 500
_INTERVAL = 0.1


def most_bytes() -> int:
    return int(psutil.virtual_memory().available) // 2


class Watchdog:
    """It only reads. Cancelling the work ends its processes, as a stop does."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._most_bytes = most_bytes()
        self._leader: int | None = None

    def watch(self, pid: int) -> None:
        """The first process of a command, which has a session of its own."""
        self._leader = pid

    async def run(self, work: Coroutine[Any, Any, T]) -> T | None:
        """None if it met a limit."""
        try:
            async with asyncio.timeout(self._seconds) as timeout:
                patrol = asyncio.create_task(self._patrol(timeout))
                try:
                    return await work
                finally:
                    patrol.cancel()
        except TimeoutError:
            return None

    async def _patrol(self, timeout: asyncio.Timeout) -> None:
        while not self._is_over_a_limit():
            await asyncio.sleep(_INTERVAL)
        if not timeout.expired():
            timeout.reschedule(0)

    def _is_over_a_limit(self) -> bool:
        processes = self._processes()
        used = 0
        for process in processes[:MOST_PROCESSES]:
            with contextlib.suppress(psutil.Error):
                memory = process.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
        return len(processes) > MOST_PROCESSES or used > self._most_bytes

    def _processes(self) -> list[psutil.Process]:
        if self._leader is None:
            return []
        found = set()
        with contextlib.suppress(psutil.Error):
            found.update(psutil.Process(self._leader).children(recursive=True))
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                if session_of(pid) == self._leader:
                    found.add(psutil.Process(pid))
        return list(found)
