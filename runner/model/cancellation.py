"""Helpers for waiting, which the engine and the terminal layer share."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def run_to_completion(work: Coroutine[Any, Any, T]) -> T:
    """Finish `work` even if the caller is cancelled meanwhile; the cancellation follows afterwards."""
    task, cancelled = asyncio.create_task(work), False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    result = task.result()
    if cancelled:
        raise asyncio.CancelledError
    return result


async def in_thread(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """A cancelled caller waits for the thread, which may be writing to files that the caller removes."""
    return await run_to_completion(asyncio.to_thread(work, *arguments, **options))
