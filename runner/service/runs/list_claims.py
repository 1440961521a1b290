"""A listed task has one run at a time. Its claim is made before the run can be found in the home."""

import contextlib
import hashlib
from collections.abc import Iterator

import filelock

from runner.store.folder import Busy
from runner.store.home import Home


@contextlib.contextmanager
def claim(home: Home, checkout: str, name: str, refusal: str, timeout: float = 0.5) -> Iterator[None]:
    """`name` is a task's key, or a list's file. Raises Busy. It waits, since `is_claimed` claims briefly."""
    digest = hashlib.sha256(ascii((checkout, name)).encode()).hexdigest()[:32]
    lock = filelock.FileLock(home.make(home.path / "lists") / digest)
    try:
        lock.acquire(timeout=timeout)
    except filelock.Timeout:
        raise Busy(refusal) from None
    try:
        yield
    finally:
        lock.release()


def is_claimed(home: Home, checkout: str, name: str) -> bool:
    try:
        with claim(home, checkout, name, "", timeout=0):
            return False
    except Busy:
        return True
