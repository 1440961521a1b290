"""Writing to the terminal or a pipe. A reader that goes away never ends a run."""

import errno
import os
import sys
from typing import Any, TextIO

from runner.model.text import printable

_STYLES = {"good": "32", "bad": "1;31", "busy": "33", "dim": "2", "strong": "1"}
_STYLE_OF = {
    **dict.fromkeys(("done", "pass", "PASS"), "good"),
    **dict.fromkeys(("failed", "fail", "FAIL", "rejected", "interrupted"), "bad"),
    **dict.fromkeys(("running", "warn", "stopped", "partial", "awaiting_approval", "HOLD"), "busy"),
}


def style_of(status: str) -> str:
    return _STYLE_OF.get(status, "dim")


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


class Printer:
    """With `essential`, a failure to write is an error, unless the reader has merely stopped reading."""

    def __init__(self, stream: TextIO | None, essential: bool = True) -> None:
        self.stream, self._essential = stream, essential
        self.colour = is_terminal(stream) and not os.environ.get("NO_COLOR")
        self.gone = stream is None

    def paint(self, text: str, style: str) -> str:
        """`text`, safe to print, in `style` if there is colour."""
        return f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if self.colour else printable(text)

    def line(self, *parts: str) -> None:
        """Each part must have been through `paint` or `printable`."""
        self.write("".join(parts) + "\n")

    def text(self, text: str) -> None:
        self.line(printable(text))

    def json(self, value: Any) -> None:
        from runner.store.files import as_json

        self.write(as_json(value), "utf-8")

    def write(self, text: str, encoding: str | None = None) -> None:
        if self.gone or self.stream is None:
            return
        try:
            self.stream.buffer.write(text.encode(encoding or self.stream.encoding, "backslashreplace"))
            self.stream.buffer.flush()
        except OSError as error:
            self.gone = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())  # or Python complains at exit
            if self._essential and error.errno not in (errno.EPIPE, errno.EIO):
                raise


def out() -> Printer:
    return Printer(sys.stdout)


def complain(text: str) -> None:
    Printer(sys.stderr, essential=False).text(text)
