"""Searching output of any size for a regular expression, in bounded memory and time."""

import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SPAN = 1 << 20
TIME_LIMIT = 20.0  # seconds of processor time for one window, which a normal expression searches in under one


class Search:
    """Finds what one search of the whole text would, provided that a match spans at most `span`."""

    def __init__(self, pattern: str, span: int = SPAN, time_limit: float = TIME_LIMIT) -> None:
        self.pattern = pattern
        self.found = self.gave_up = False
        self._expression = re.compile(pattern, re.MULTILINE)
        self._span, self._time_limit = span, time_limit
        self._pieces: list[str] = []
        self._size = 0
        self._start = 0  # text before this has been searched, and is kept for `^` and look-behinds

    def feed(self, text: str, final: bool = False) -> None:
        if self.found or self.gave_up:
            return
        self._pieces.append(text)
        self._size += len(text)
        if not final and self._size < 4 * self._span:
            return
        window = "".join(self._pieces)
        # The window's end is not the text's: `$` would match there. So a match that begins near it
        # waits for the next window.
        settled = len(window) + 1 if final else len(window) - self._span - 1
        self._pieces = [window[settled - self._span :]]
        try:
            with _time_limit(self._time_limit):
                match = self._expression.search(window, self._start)
            self.found = match is not None and match.start() < settled
        except TimeoutError:
            self.gave_up = True
        self._size, self._start = len(self._pieces[0]), self._span


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """A search that backtracks holds up timeouts and stops with it, and only a signal can break into it."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise TimeoutError

    earlier = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier or signal.SIG_DFL)
