"""The end of a step's output as a person would see it: of redrawn lines, only the last frame."""

import re
from collections import deque
from collections.abc import Iterable

from runner.terminal.plain_text import Move
from runner.terminal.pseudo_terminals import ROWS

# Tools stretch their banners and padding across a step's terminal, which is far wider than a reader's.
_RULE = re.compile(r"(_ |[-=_*~!─━⎯ ])\1{99,}")
_RULE_KEPT = 12


class Tail:
    """Keeps the last `limit` bytes of a text, and the cursor's moves in it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pieces: deque[str] = deque()
        self._moves: deque[Move] = deque()
        self._start = 0  # the number of characters before the first piece
        self.length = 0  # and before the end of the last

    def add(self, text: str, moves: Iterable[Move] = ()) -> None:
        """The offsets of `moves` count from the start of the whole text."""
        self._moves.extend(moves)
        if text:
            self._pieces.append(text)
            self.length += len(text)
        while len(self._pieces) > 1 and self.length - self._start - len(self._pieces[0]) >= self._limit:
            self._start += len(self._pieces.popleft())
        while self._moves and (self._moves[0].offset < self._start or len(self._moves) > self._limit):
            self._moves.popleft()

    def last_line(self) -> str:
        recent = "".join(self._pieces[index] for index in range(-min(4, len(self._pieces)), 0))
        return re.split("[\r\n]", recent[-1000:].rstrip())[-1]

    def text(self, trim_rules: bool) -> str:
        text = "".join(self._pieces)
        if self._moves or "\r" in text:
            screen, done = _Screen(), 0
            for move in self._moves:
                offset = max(done, move.offset - self._start)
                screen.write(text[done:offset])
                screen.move(move)
                done = offset
            screen.write(text[done:])
            text = screen.text()
        if trim_rules:
            text = _RULE.sub(r"\1" * _RULE_KEPT, text)
        data = text.encode()
        return data[max(0, len(data) - self._limit) :].decode("utf-8", "ignore")


class _Screen:
    """Whole lines only: text that is written at the start of a line replaces the line."""

    def __init__(self) -> None:
        self._lines: list[list[str]] = [[]]
        self._row = 0
        self._at_start = True

    def write(self, text: str) -> None:
        for piece in re.split("([\r\n])", text):
            if piece == "\n":
                self._go_to(self._row + 1)
            if piece in ("\r", "\n"):
                self._at_start = True
            elif piece:
                if self._at_start:
                    self._lines[self._row].clear()
                self._lines[self._row].append(piece)
                self._at_start = False

    def move(self, move: Move) -> None:
        distance = min(move.number or 1, ROWS)
        if move.letter in "AF":
            self._go_to(max(0, len(self._lines) - ROWS, self._row - distance))
        elif move.letter in "BE":
            self._go_to(min(self._row + distance, len(self._lines) - 1))
        elif move.letter == "K" or (move.letter == "J" and self._at_start):
            self._lines[self._row].clear()
        if move.letter == "J":
            del self._lines[self._row + 1 :]
        if move.letter in "EFG":
            self._at_start = True

    def text(self) -> str:
        while len(self._lines) > self._row + 1 and not self._lines[-1] and not self._lines[-2]:
            self._lines.pop()
        return "\n".join(map("".join, self._lines))

    def _go_to(self, row: int) -> None:
        if row == len(self._lines):
            self._lines.append([])
        self._row = row
