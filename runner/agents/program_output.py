"""Reading a program's output: line by line, or only its end."""

import json
from collections.abc import Callable

from runner.model.codec import Json
from runner.model.text import last_lines
from runner.terminal.masker import Masker
from runner.terminal.plain_text import clean

_LONGEST_LINE = 16 << 20
# No secret is expected to have a longer line than this. Each line of a secret is masked on its own.
_MASKING_MARGIN = 16 << 10


class Lines:
    """Calls `receive` with each whole line. A line over the limit is passed on in pieces."""

    def __init__(self, receive: Callable[[bytes], None]) -> None:
        self._receive = receive
        self._partial = bytearray()

    def feed(self, data: bytes) -> None:
        *whole, rest = data.split(b"\n")
        for line in whole:
            self._partial += line
            self.flush()
        self._partial += rest
        if len(self._partial) > _LONGEST_LINE:
            self.flush()

    def flush(self) -> None:
        line, self._partial = bytes(self._partial), bytearray()
        self._receive(line)


class Tail:
    """The last `size` bytes of an output, or nearly. Its text never begins in the middle of a secret."""

    def __init__(self, masker: Masker, size: int = 1 << 16) -> None:
        self._masker = masker
        self._capacity = size + _MASKING_MARGIN
        self._data = bytearray()
        self.cut = False

    def feed(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > self._capacity:
            self.cut = True
            del self._data[: -self._capacity]

    @property
    def text(self) -> str:
        text = clean(bytes(self._data))
        if not self.cut:
            return text
        # The cut may have left the end of a secret, which the masker cannot recognise. It lies within
        # the margin. The margin is masked before it is dropped, or this second cut could do the same.
        masked, undecided = self._masker.split(text[: 2 * _MASKING_MARGIN])
        return masked[_MASKING_MARGIN:] + undecided + text[2 * _MASKING_MARGIN :]


def parse_event(line: bytes) -> Json | None:
    """The JSON object that is the whole line. Launchers and updaters print other lines among the events."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def exit_message(program: str, code: int, stderr: Tail) -> str:
    message = f"{program} exited with code {code}"
    if code < 0:
        message = f"{program} was killed by signal {-code}"
    if lines := last_lines(stderr.text, 10):
        message += ": " + "\n".join(lines)
    return message
