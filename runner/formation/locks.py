"""A verifier's `lock`: those with the same name take turns, across all runs of one home."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator

import filelock

from runner.engine.context import RunContext
from runner.model.events import Waiting
from runner.store.home import Home

_INTERVAL = 0.1


def try_lock(home: Home, name: str) -> filelock.BaseFileLock | None:
    """None if another holds it. The system frees it when its process dies."""
    path = home.make(home.locks) / hashlib.sha256(name.encode()).hexdigest()[:32]
    lock = filelock.FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        return None
    return lock


@contextlib.asynccontextmanager
async def holding(run: RunContext, node: str, name: str | None) -> AsyncIterator[None]:
    if name is None:
        yield
        return
    home, key = run.processes.home, f"verifier {name}"
    lock = try_lock(home, key)
    if lock is None:
        what = f"waits for the lock '{name}', which another verifier holds"
        run.recorder.record(Waiting(node, what))
        run.recorder.listener.output(node, f"{run.recorder.masker(what)}\n")
    while lock is None:
        await asyncio.sleep(_INTERVAL)
        lock = try_lock(home, key)
    try:
        yield
    finally:
        lock.release()
