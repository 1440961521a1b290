"""Where a step's output goes: through cleaning to the searches, then through masking to the log."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from runner.model.step import Step
from runner.model.text import encode_escaped
from runner.terminal.masker import Masker
from runner.terminal.output_search import TIME_LIMIT, Search
from runner.terminal.plain_text import Cleaner
from runner.terminal.screen import Tail

HEADER_END = "# ---\n"


def last_attempt(log: str, attempts: int) -> str:
    """From the text of a step's log."""
    output = log.partition(f"\n{HEADER_END}")[2]
    if attempts > 1:
        output = output.rpartition(f"# attempt {attempts - 1} failed: ")[2].partition("\n")[2]
    return output


class Log:
    def __init__(self, path: Path, masker: Masker, header: dict[str, str]) -> None:
        self.path, self.masker = path, masker
        self._file = path.open("wb", buffering=0)
        self._digest = hashlib.sha256()
        self._mid_line = False
        lines = (
            f"# {key}: " + value.rstrip().replace("\n", "\n#   ") + "\n" for key, value in header.items()
        )
        self.write(encode_escaped(masker("".join(lines)) + HEADER_END))

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()

    def remark(self, text: str) -> None:
        """A line of the runner's own between two attempts."""
        self.write(b"\n" * self._mid_line + encode_escaped(f"# {self.masker(text)}\n"))

    def write(self, data: bytes) -> None:
        self._digest.update(data)
        self._mid_line = not data.endswith(b"\n")
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error

    def close(self) -> None:
        self._file.close()


class Output:
    """Of one attempt. Expectations see the text before masking, so a secret never changes a verdict."""

    def __init__(
        self, log: Log, step: Step, keep: int, show: Callable[[str], None], raw: BinaryIO | None = None
    ) -> None:
        expect, time_limit = step.expect, min(step.timeout or TIME_LIMIT, TIME_LIMIT)
        self.wanted = None if expect.match is None else Search(expect.match, time_limit=time_limit)
        self.unwanted = None if expect.not_match is None else Search(expect.not_match, time_limit=time_limit)
        self._searches = [search for search in (self.wanted, self.unwanted) if search]
        self._log, self._show = log, show
        self._raw = raw  # gets the text before masking
        self._cleaner = Cleaner()
        self._held = ""
        self.tail = Tail(keep)

    def feed(self, data: bytes, final: bool = False) -> str:
        """Take in `data`, and return it as clean text, unmasked."""
        text = self._cleaner.feed(data, final)
        if self._raw:
            self._raw.write(text.encode())
        for search in self._searches:
            search.feed(text, final)
        start = self.tail.length + len(self._held)
        moves = [move._replace(offset=start + move.offset) for move in self._cleaner.moves]
        pending = self._held + text
        safe, self._held = (self._log.masker(pending), "") if final else self._log.masker.split(pending)
        self.tail.add(safe, moves)
        if safe:
            self._log.write(safe.encode())
            self._show(safe)
        return text

    def settle(self) -> None:
        """Judge the output as it stands. What follows goes only to the log."""
        while self._searches:
            self._searches.pop().feed("", final=True)
