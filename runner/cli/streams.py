"""Standard streams that wait for the other side, also when their descriptor is non-blocking.

Node and ssh leave a pipe or a terminal in that mode, and Python's own streams then lose output. The
mode is shared with those programs, so the runner must not change it.
"""

import io
import os
import select
import sys
from typing import Any


class _WaitingStream(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def readable(self) -> bool:
        return self._descriptor == 0

    def writable(self) -> bool:
        return self._descriptor != 0

    def readinto(self, buffer: Any) -> int:
        while True:
            try:
                return os.readv(self._descriptor, [buffer])
            except BlockingIOError:
                select.select([self._descriptor], [], [])

    def write(self, data: Any) -> int:
        while True:
            try:
                return os.write(self._descriptor, data)
            except BlockingIOError:
                select.select([], [self._descriptor], [])


def use_waiting_streams() -> None:
    if sys.platform == "win32":
        return
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if (old := getattr(sys, name)) is None:  # the descriptor is closed
            continue
        raw = _WaitingStream(descriptor)
        buffered = io.BufferedReader(raw) if raw.readable() else io.BufferedWriter(raw)
        setattr(sys, name, io.TextIOWrapper(buffered, old.encoding, old.errors, "\n", line_buffering=True))
