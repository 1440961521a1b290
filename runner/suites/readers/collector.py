"""What the readers of all report formats share: the list of cases, and the limits on it."""

import hashlib
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from runner.languages.javascript import SCRIPT_SUFFIXES
from runner.model.text import encode_lossy, first_lines, printable
from runner.suites.cases import Case, Result

MAX_REPORT_BYTES = 128 << 20
MAX_CASES = 500_000
MAX_DEPTH = 100
MAX_MESSAGE = 3000
_MAX_MESSAGE_LINES = 60
_MAX_NAME = 400
_MAX_LINE = 1 << 20
# Names and messages together. Past a tenth of it, messages are cut to one line.
_MAX_TEXT = 64 << 20
# XML cannot hold the escape character, so pytest writes it as `#x1B`.
_COLOUR = re.compile(r"(?:\x1b|#x1B)\[[0-9;]*[A-Za-z]")
SCRIPT_FILE = re.compile(rf"[^\s<>]+(?:{'|'.join(map(re.escape, SCRIPT_SUFFIXES))})")


class BadReport(Exception):
    """Its text completes the sentence "The test report ..."."""


class Collector:
    """`roots` are the spellings of the folder where the steps ran. They are taken out of all text, so
    that a test has one id in the workspace, in a copy and on another machine. Unless `timed`, durations
    are left out, so that runs with equal results are stored once."""

    def __init__(self, roots: Sequence[str] = (), timed: bool = True) -> None:
        self.cases: list[Case] = []
        self._roots = sorted({root for root in roots if root != "/"}, key=len, reverse=True)
        self._timed, self._size = timed, 0

    def add(
        self,
        suite: str,
        name: str,
        result: Result,
        message: str = "",
        file: str = "",
        line: int = 0,
        seconds: float = 0.0,
        expected_failure: bool = False,
        retried: bool = False,
    ) -> None:
        suite, name, file = self._name(suite), self._name(name), self._name(file)
        if message:
            message = self._message(message)
        self._size += len(suite) + len(name) + len(file) + len(message)
        if len(self.cases) == MAX_CASES:
            raise BadReport(f"has more than {MAX_CASES:,} test cases")
        if self._size > _MAX_TEXT:
            raise BadReport(f"has more than {_MAX_TEXT >> 20} MB of names and messages")
        seconds = seconds if self._timed else 0.0
        retried = retried and result is Result.PASSED
        self.cases.append(Case(suite, name, result, message, file, line, seconds, expected_failure, retried))

    def replace_try(self, index: int) -> None:
        """The case that was added last is a later try of the one at `index`, and takes its place."""
        self.cases[index] = self.cases.pop().after_failed_try()

    def _name(self, text: str) -> str:
        if "/" in text:
            text = self._relative(text)
        if len(text) > _MAX_NAME:
            digest = hashlib.sha256(encode_lossy(text)).hexdigest()
            text = f"{text[: _MAX_NAME - 20]}…{digest[:12]}{text[-1]}"
        if not text.isprintable() or "#x1B" in text:
            text = " ".join(printable(_COLOUR.sub("", text)).split())
        return sys.intern(text)  # the runs of one suite share their names

    def _message(self, text: str) -> str:
        if len(text) > MAX_MESSAGE:
            text = "\n".join(first_lines(_COLOUR.sub("", text[: MAX_MESSAGE * 100]), _MAX_MESSAGE_LINES))
        text = printable(self._relative(_COLOUR.sub("", text[: MAX_MESSAGE * 4]))).strip()
        limit = MAX_MESSAGE if self._size < _MAX_TEXT // 10 else 100
        if len(text) <= limit:
            return text
        # Whole lines only: half of a secret would not be masked.
        return text[:limit].rpartition("\n")[0] or text[:limit].rpartition(" ")[0]

    def _relative(self, text: str) -> str:
        for root in self._roots:
            if root in text:
                text = text.replace(f"file://{root}/", "").replace(f"{root}/", "").replace(root, ".")
        return text


class Excerpt:
    """The first lines of a text that may be endless."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._size = 0

    def add(self, line: str) -> None:
        if self._size < MAX_MESSAGE * 2:
            self._lines.append(line)
            self._size += len(line) + 1

    def __str__(self) -> str:
        return "\n".join(self._lines)


def lines_of(pieces: Iterable[str]) -> Iterator[str]:
    """Lines without their ends and colours. Of a very long line, only the start is kept."""
    rest = ""
    for piece in pieces:
        *lines, rest = (rest + piece).split("\n")
        rest = rest[:_MAX_LINE]
        for line in lines:
            yield _plain(line)
    if rest:
        yield _plain(rest)


def _plain(line: str) -> str:
    if "\x1b" in line:
        line = _COLOUR.sub("", line)
    return line.rstrip("\r").rpartition("\r")[2]


def as_seconds(value: object, per_second: int = 1) -> float:
    try:
        seconds = float(value) / per_second  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return 0.0
    return round(seconds, 3) if math.isfinite(seconds) and seconds > 0 else 0.0


def as_count(value: object) -> int:
    if value is None:
        return 0
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 10 else 0
