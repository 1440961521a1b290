"""Answering a step's prompts."""

import asyncio
import contextlib
import re
from collections.abc import Sequence

from pexpect.expect import searcher_re
from pexpect.fdpexpect import fdspawn

from runner.model.step import Answer

_WINDOW = 8192


class Responder:
    """Gives an answer each time that its prompt appears in the output."""

    def __init__(self, terminal: int, answers: Sequence[Answer]) -> None:
        self._answers = answers
        self._terminal = fdspawn(terminal, encoding="utf-8")
        patterns = [re.compile(answer.match, re.MULTILINE) for answer in answers]
        self._searcher = searcher_re(patterns)
        self._unanswered = ""
        self._due: asyncio.Queue[str] = asyncio.Queue()
        self._typist = asyncio.create_task(self._type())

    def feed(self, text: str) -> None:
        self._unanswered = self._unanswered[-_WINDOW:] + text
        while (index := self._searcher.search(self._unanswered, len(self._unanswered))) >= 0:
            self._due.put_nowait(self._answers[index].send)
            if self._searcher.end == 0:  # an empty match would be answered for ever
                self._unanswered = ""
                return
            self._unanswered = self._unanswered[self._searcher.end :]

    def close(self) -> None:
        self._typist.cancel()

    async def _type(self) -> None:
        while True:
            answer = await self._due.get()
            # A password prompt discards what is typed before it has turned the echo off.
            await asyncio.sleep(0.05)
            with contextlib.suppress(OSError):  # the step is not reading, and will time out
                self._terminal.sendline(answer)
