"""Noticing a step that waits for input on its terminal, where nobody will type.

ssh, sudo and gpg open /dev/tty themselves, so an empty stdin does not stop them from waiting. No
system call says who is reading a terminal. So an end-of-file is typed now and then: if it is still
there a moment later, nobody was reading, and it is taken back.
"""

import asyncio
import contextlib
import fcntl
import os
import re
import select
import termios
from collections.abc import Callable

from runner.model.clock import running_time

_INTERVAL = 1.0
_MOMENT = 0.05
_LOCAL_MODES = 3  # in what `tcgetattr` returns
# Where the cursor is, whether the terminal works, what kind it is, and other questions that go unanswered.
_QUERY = re.compile(rb"\x1b\[[0-9>?]{0,8}[nc]|\x1b\][0-9;]{1,12}\?")
_ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[5n": b"\x1b[0n",
    b"\x1b[c": b"\x1b[?1;2c",
    b"\x1b[0c": b"\x1b[?1;2c",
}
_MOST_UNANSWERED = 16


class InputWatcher:
    """`waiting` completes with the step's prompt. The usual queries of a terminal are answered."""

    def __init__(
        self, ours: int, theirs: int, last_line: Callable[[], str], waiting: asyncio.Future[str]
    ) -> None:
        self._ours, self._theirs, self._last_line = ours, theirs, last_line
        self._loop = asyncio.get_running_loop()
        self._waiting = waiting
        self._printed_at = self._queried_at = running_time() - _INTERVAL
        self._mid_line = self._closed = False
        self._unanswered: list[bytes] = []
        self._prompt: str | None = None  # while an end-of-file has been typed
        self._timer = self._loop.call_later(_INTERVAL, self._look)
        self._stop_echo()

    def feed(self, data: bytes) -> None:
        if self._closed:  # the channel is read once more after that
            return
        self._printed_at, self._mid_line = running_time(), not data.endswith(b"\n")
        if b"\x1b" in data and (queries := _QUERY.findall(data)):
            # A tool that queries the terminal empties its input, which says nothing about a prompt.
            self._take_back()
            self._queried_at = running_time()
            self._unanswered += [_ANSWERS[query] for query in queries if query in _ANSWERS]
            del self._unanswered[:-_MOST_UNANSWERED]
            self._timer.cancel()
            self._look()

    def close(self) -> None:
        """Settles `waiting` for a step that read the end-of-file and ended at once."""
        self._closed = True
        self._timer.cancel()
        with contextlib.suppress(OSError, termios.error):
            self._judge()

    def _look(self) -> None:
        with contextlib.suppress(OSError, termios.error):  # the terminal was hung up
            modes = termios.tcgetattr(self._theirs)
            reads_lines = bool(modes[_LOCAL_MODES] & termios.ICANON)
            if self._prompt is not None:
                self._judge()
            elif self._unanswered and not reads_lines:  # else the answer would wait for a line end
                self._type(b"".join(self._unanswered))
                self._unanswered.clear()
            elif self._may_be_prompting(reads_lines):
                self._unanswered.clear()
                self._prompt = self._last_line()
                self._type(b"\x04")
        soon = self._prompt is not None or self._unanswered
        self._timer = self._loop.call_later(_MOMENT if soon else _INTERVAL, self._look)

    def _type(self, keys: bytes) -> None:
        self._stop_echo()  # the step may have turned it on again
        os.write(self._ours, keys)

    def _stop_echo(self) -> None:
        """What is typed must not land in the step's output. macOS echoes even an end-of-file, as ^D."""
        modes = termios.tcgetattr(self._theirs)
        if modes[_LOCAL_MODES] & termios.ECHO:
            modes[_LOCAL_MODES] &= ~termios.ECHO
            termios.tcsetattr(self._theirs, termios.TCSANOW, modes)

    def _may_be_prompting(self, reads_lines: bool) -> bool:
        now = running_time()
        if now - self._queried_at < _INTERVAL:
            return False
        # A program that reads single keys may only be listening for one while it works.
        return reads_lines or (self._mid_line and now - self._printed_at >= _INTERVAL)

    def _judge(self) -> None:
        if self._prompt is not None and not self._has_input() and not self._waiting.done():
            self._waiting.set_result(self._prompt)
        self._take_back()

    def _has_input(self) -> bool:
        poller = select.poll()
        poller.register(self._theirs, select.POLLIN)
        # Polling sees an end-of-file, and the count sees a key that is too little for the reader.
        return bool(poller.poll(0)) or any(fcntl.ioctl(self._theirs, termios.FIONREAD, bytes(4)))

    def _take_back(self) -> None:
        if self._prompt is not None:
            self._prompt = None
            with contextlib.suppress(termios.error):
                termios.tcflush(self._theirs, termios.TCIFLUSH)
