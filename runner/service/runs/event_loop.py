"""Running asynchronous work from code that blocks."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from runner.store.folder import RunFolder

T = TypeVar("T")


def wait_for(work: Callable[[], Coroutine[Any, Any, T]], folder: RunFolder | None = None) -> T:
    """Run `work` in an event loop of its own: in another thread, if this one has a loop already.

    No signal reaches that thread, so Ctrl-C is passed on as a request to the run in `folder`.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(lambda: asyncio.run(work())).result()
            except KeyboardInterrupt:
                if folder:
                    folder.request({"action": "stop", "reason": "the runner got SIGINT"})
                raise
    return asyncio.run(work())
