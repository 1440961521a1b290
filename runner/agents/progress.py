"""Turning what an agent program reports, in its own terms, into calls on the observer."""

from contextlib import ExitStack
from pathlib import Path

from runner.agents.protocol import Observer
from runner.model.budget import Usage
from runner.store.files import read_json, write_json


class OpenCalls:
    """The tool calls that have begun and not ended, by id."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._open: dict[str, ExitStack] = {}

    def begin(self, key: str, description: str) -> None:
        if key not in self._open:
            self._open[key] = ExitStack()
            self._open[key].enter_context(self._observer.tool_call(description))

    def end(self, key: str) -> None:
        if call := self._open.pop(key, None):
            call.close()

    def close(self) -> None:
        for key in list(self._open):
            self.end(key)


class Meter:
    """Reports the growth of a session's running total, which goes on from one process to the next."""

    def __init__(self, memory: Path, observer: Observer, continued: bool) -> None:
        self._file, self._observer = memory / "tokens.json", observer
        if not continued:
            self._file.unlink(missing_ok=True)
        self.total = Usage(**read_json(self._file)) if self._file.exists() else Usage()

    def reach(self, total: Usage) -> None:
        grown = Usage(max(total.input - self.total.input, 0), max(total.output - self.total.output, 0))
        if grown.total:
            self.total += grown
            self._observer.usage(grown)
            write_json(self._file, {"input": self.total.input, "output": self.total.output})
