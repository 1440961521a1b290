"""Answering a step's prompts."""

import asyncio
import contextlib
import re
from collections.abc import Sequence

from pexpect.expect import searcher_re
from pexpect.fdpexpect import fdspawn

from runner.model.step import Answer

_WINDOW = 8192
_WHERE_IS_THE_CURSOR, _TOP_LEFT = b"\x1b[6n", "\x1b[1;1R"


class Responder:
    """Gives an answer each time that its prompt appears in the output.

    Answers that fit the same prompt are given in turn, and the last of them from then on.
    """

    def __init__(self, terminal: int, answers: Sequence[Answer]) -> None:
        self._unused, self._used = list(answers), list[Answer]()
        self._terminal = fdspawn(terminal, encoding="utf-8")
        self._unanswered = ""
        self._echo = ""
        self._due: asyncio.Queue[str] = asyncio.Queue()
        self._typist = asyncio.create_task(self._type())

    def feed(self, data: bytes, text: str) -> None:
        """`text` is `data` once cleaned."""
        for _ in range(data.count(_WHERE_IS_THE_CURSOR)):  # line editors wait for a terminal to tell them
            with contextlib.suppress(OSError):
                self._terminal.send(_TOP_LEFT)
        if self._echo and self._echo in text:  # an answer that holds its own prompt must not call itself up
            text, self._echo = text.replace(self._echo, "\n", 1), ""
        self._unanswered = self._unanswered[-_WINDOW:] + text
        while self._unanswered:
            answers = self._unused + self._used
            searcher = searcher_re([re.compile(answer.match, re.MULTILINE) for answer in answers])
            if (index := searcher.search(self._unanswered, len(self._unanswered))) < 0:
                return
            if index < len(self._unused):
                self._used.insert(0, self._unused.pop(index))
            self._due.put_nowait(answers[index].send)
            # An empty match would be answered for ever.
            self._unanswered = self._unanswered[searcher.end :] if searcher.end else ""

    def close(self) -> None:
        self._typist.cancel()

    async def _type(self) -> None:
        while True:
            answer = await self._due.get()
            # A password prompt discards what is typed before it has turned the echo off.
            await asyncio.sleep(0.05)
            self._echo = f"{answer}\n"
            with contextlib.suppress(OSError):  # the step is not reading, and will time out
                self._terminal.sendline(answer)
