"""The pipe or pseudo-terminal through which a process's output reaches the runner."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Callable

from runner.terminal.pseudo_terminals import Pty

_BATCH = 1 << 18
# After its writers have ended, a channel holds a pipe's worth at most. More comes only from a
# process that escaped, which must not hold the run up.
_MOST_DRAINED = 1 << 22

Receiver = Callable[[bytes], object]


class Channel:
    """Hands all that is written to `theirs` to a receiver. What that raises completes `broken`.

    The runner holds both ends until `close`, so the end of output never stands in for the end of
    the process, nor the reverse. Without `pty` they are those of a new pipe.
    """

    def __init__(self, receive: Receiver, pty: Pty | None = None) -> None:
        self.ours, self.theirs = (pty.ours, pty.theirs) if pty else os.pipe()
        self.device = pty.device if pty else None
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self.broken: asyncio.Future[Exception] = self._loop.create_future()
        self._thread: threading.Thread | None = None
        if sys.platform == "win32":  # its event loop cannot watch an anonymous pipe
            self._thread = threading.Thread(target=self._read_in_thread, daemon=True)
            self._thread.start()
        else:
            os.set_blocking(self.ours, False)
            self._loop.add_reader(self.ours, self._read)

    def drain(self) -> None:
        """Take in what has been written so far."""
        drained = 0
        while not self._thread and drained < _MOST_DRAINED and (size := self._read()):
            drained += size

    async def close(self) -> None:
        """Call this once the writers have ended. Raises what the receiver raised."""
        self.drain()
        os.close(self.theirs)
        if self._thread:
            await asyncio.to_thread(self._thread.join, 1)
        else:
            self._loop.remove_reader(self.ours)
            os.close(self.ours)
        if self.broken.done():
            raise self.broken.result()

    def _read(self) -> int:
        # A terminal yields 4 KB a read: gathering them keeps the cost per byte low further on.
        pieces, size = [], 0
        with contextlib.suppress(OSError):  # nothing more just now, or a terminal that was hung up
            while size < _BATCH and (piece := os.read(self.ours, _BATCH)):
                pieces.append(piece)
                size += len(piece)
        if size:
            self._deliver(b"".join(pieces))
        return size

    def _read_in_thread(self) -> None:
        async def deliver(data: bytes) -> None:
            self._deliver(data)

        with open(self.ours, "rb", buffering=0) as pipe:
            while data := pipe.read(_BATCH):
                asyncio.run_coroutine_threadsafe(deliver(data), self._loop).result()

    def _deliver(self, data: bytes) -> None:
        if not self.broken.done():
            try:
                self._receive(data)
            except Exception as error:
                self.broken.set_result(error)
