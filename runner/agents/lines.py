"""A program's output as lines, or as the end of it."""

import json
from collections.abc import Callable

from runner.agents.replies import MAX_REPLY
from runner.model.codec import Json
from runner.model.text import last_lines
from runner.terminal.cleaning import clean


class Lines:
    """Calls `receive` with each whole line. Of an endless line, only the end is kept."""

    def __init__(self, receive: Callable[[bytes], None], longest: int = 4 * MAX_REPLY) -> None:
        self._receive, self._longest = receive, longest
        self._partial = bytearray()

    def feed(self, data: bytes) -> None:
        *whole, rest = data.split(b"\n")
        for line in whole:
            self._partial += line
            self.flush()
        self._partial += rest
        del self._partial[: -self._longest]

    def flush(self) -> None:
        line, self._partial = bytes(self._partial), bytearray()
        self._receive(line)


class Tail:
    def __init__(self, size: int = 1 << 16) -> None:
        self._size = size
        self._data = bytearray()
        self.cut = False

    def feed(self, data: bytes) -> None:
        self._data += data
        self.cut |= len(self._data) > self._size
        del self._data[: -self._size]

    @property
    def text(self) -> str:
        return clean(bytes(self._data))


def event_on(line: bytes) -> Json | None:
    """The JSON object that is the whole line. Launchers and updaters print other lines among the events."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def exit_message(program: str, code: int, stderr: Tail) -> str:
    ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    said = "\n".join(last_lines(stderr.text, 10))
    return f"{program} {ending}" + (f": {said}" if said else "")
