"""Searching output of any size for a regular expression, in bounded memory."""

import re

SPAN = 1 << 20


class Search:
    """Finds what one search of the whole text would, provided that a match spans at most `span`."""

    def __init__(self, pattern: str, span: int = SPAN) -> None:
        self.found = False
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._span = span
        self._pieces: list[str] = []
        self._size = 0
        self._start = 0  # text before this has been searched, and is kept for `^` and look-behinds

    def feed(self, text: str, final: bool = False) -> None:
        if self.found:
            return
        self._pieces.append(text)
        self._size += len(text)
        if not final and self._size < 6 * self._span:
            return
        window = "".join(self._pieces)
        # The window's end is not the text's: `$` would match there. So a match that begins near it
        # waits for the next window.
        settled = len(window) + 1 if final else len(window) - self._span - 1
        match = self._pattern.search(window, self._start)
        self.found = match is not None and match.start() < settled
        self._pieces = [window[settled - self._span :]]
        self._size, self._start = len(self._pieces[0]), self._span
