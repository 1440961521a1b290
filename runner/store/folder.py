"""One run's folder: its files, its lock, and the requests through which others steer it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.status import Status
from runner.store.evidence import Evidence
from runner.store.files import read_json, write_json

if TYPE_CHECKING:
    from runner.model.state import State


class Busy(Refused):
    pass


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.id = path, path.name

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.path / "evidence")

    def state(self) -> "State":
        """The state as it stands, `interrupted` if its runner has died."""
        from runner.store.journal import read_state  # listing runs needs no event types

        state = read_state(self.journal)
        if state.status is Status.RUNNING and not self.is_live():
            state = read_state(self.journal)  # it may have ended between the two looks
            if state.status is Status.RUNNING:
                state.interrupt(self.last_beat())
        return state

    def published_status(self) -> str | None:
        """What state.json says, if it can be read. The journal may be ahead of it."""
        try:
            return str(read_json(self.path / "state.json")["status"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    @contextmanager
    def locked(self, timeout: float = 0.5) -> Iterator[None]:
        """Be the run's one writer. It waits a moment, since `is_live` also takes the lock briefly."""
        import filelock

        lock = filelock.FileLock(self.path / "lock")
        try:
            lock.acquire(timeout=timeout, poll_interval=0.005)
        except filelock.Timeout:
            raise Busy(f"run {self.id} is going on in another process") from None
        try:
            yield
        finally:
            lock.release()

    def is_live(self) -> bool:
        if not os.access(self.path, os.W_OK):
            return False  # an archived copy
        try:
            with self.locked(timeout=0.02):
                return False
        except Busy:
            return True

    def beat(self) -> None:
        # In the file and not on it: a copy of the folder has new times.
        write_json(self.path / "heartbeat", time.time())

    def last_beat(self) -> float:
        """When the runner was last known to be alive."""
        try:
            return float(read_json(self.path / "heartbeat"))
        except (FileNotFoundError, ValueError):
            return 0.0

    def request(self, body: Json) -> Path:
        """Leave a request for the writer, which removes the file once it has acted on it."""
        path = self.path / "requests" / f"{time.time_ns()}-{os.getpid()}.json"
        path.parent.mkdir(exist_ok=True)
        write_json(path, body)
        return path

    def drop_requests(self, before_ns: int) -> None:
        """Forget what was asked of an earlier writer."""
        for path in self.path.glob("requests/*.json"):
            if int(path.name.partition("-")[0]) < before_ns:
                path.unlink(missing_ok=True)

    def take_requests(self) -> Iterator[Json]:
        for path in sorted(self.path.glob("requests/*.json")):
            try:
                body = read_json(path)
            except FileNotFoundError:
                continue  # withdrawn by its sender
            yield body
            path.unlink(missing_ok=True)
