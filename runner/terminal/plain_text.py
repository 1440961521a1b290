"""From a terminal's bytes to plain text: UTF-8, LF line ends, no escape codes."""

import codecs
import re
from typing import NamedTuple

# ECMA-48. A control string (a title, a link) must end on its own line and within a bound, so that a
# stray introducer cannot hide the output after it from `notMatch`.
_LONGEST = 4096
_ESCAPE = re.compile(
    rf"""\x1b(?:
        \[ [0-?]{{0,256}} [ -/]{{0,16}} [@-~]
      | [\]PX^_] [^\x07\x1b\n]{{0,{_LONGEST}}} (?:\x07|\x1b\\)
      | [ -/]{{0,16}} [0-~]
      |
    )""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(
    rf"""\x1b(?:
        \[ [0-?]{{0,256}} [ -/]{{0,16}}
      | [\]PX^_] [^\x07\x1b\n]{{0,{_LONGEST}}} \x1b?
      | [ -/]{{0,16}}
    )\Z""",
    re.VERBOSE,
)
# The codes with which a tool goes back to redraw its lines: up, down, to the line's start, and erase.
_MOVE = re.compile(r"\x1b\[([0-9]{0,4}[ABEF]|[01]?G|2K|0?J)")


class Move(NamedTuple):
    offset: int  # in the clean text
    number: int
    letter: str


class Cleaner:
    """Gives the same text however the bytes are split."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._escape = ""
        self._return = ""
        self.moves: list[Move] = []  # in the text that `feed` returned last

    def feed(self, data: bytes, final: bool = False) -> str:
        text, self._escape = self._escape + self._decoder.decode(data, final), ""
        self.moves = []
        if "\x1b" not in text:
            return self._without_controls(text, final)
        if not final and (start := _UNFINISHED.search(text, max(0, len(text) - _LONGEST - 3))):
            text, self._escape = text[: start.start()], start.group()
        *earlier, last = _MOVE.split(text)
        pieces, length = [], 0
        for before, code in zip(earlier[::2], earlier[1::2], strict=True):
            pieces.append(self._without_controls(_ESCAPE.sub("", before), final=False))
            length += len(pieces[-1])
            self.moves.append(Move(length, int(code[:-1] or 0), code[-1]))
        return "".join(pieces) + self._without_controls(_ESCAPE.sub("", last), final)

    def _without_controls(self, text: str, final: bool) -> str:
        if "\x0f" in text:  # shift-in, with which tmux's and the Linux console's "reset colours" ends
            text = text.replace("\x0f", "")
        text, self._return = self._return + text, ""
        if "\r" in text:
            if not final and text.endswith("\r"):
                text, self._return = text[:-1], "\r"
            text = text.replace("\r\n", "\n")
        return text


def clean(data: bytes) -> str:
    return Cleaner().feed(data, final=True)
