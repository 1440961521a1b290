"""Turning an agent program's reports of tools and tokens into calls on the observer."""

from contextlib import ExitStack
from pathlib import Path

from runner.agents.protocol import Observer
from runner.model.budget import Usage
from runner.store.files import read_json, write_json


class RunningTools:
    """The tool calls that have begun and not ended, by id."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._running: dict[str, ExitStack] = {}

    def begin(self, call_id: str, description: str) -> None:
        if call_id not in self._running:
            self._running[call_id] = ExitStack()
            self._running[call_id].enter_context(self._observer.tool_call(description))

    def end(self, call_id: str) -> None:
        if call := self._running.pop(call_id, None):
            call.close()

    def close(self) -> None:
        for call_id in list(self._running):
            self.end(call_id)


class UsageCounter:
    """Reports each increase of a session's running total, which continues from one process to the next."""

    def __init__(self, session_dir: Path, observer: Observer, continued: bool) -> None:
        self._file, self._observer = session_dir / "tokens.json", observer
        self.total = Usage()
        if not continued:
            self._file.unlink(missing_ok=True)
        elif self._file.exists():
            self.total = Usage(**read_json(self._file))

    def update(self, total: Usage) -> None:
        increase = Usage(max(total.input - self.total.input, 0), max(total.output - self.total.output, 0))
        if increase.total:
            self.total += increase
            self._observer.usage(increase)
            write_json(self._file, {"input": self.total.input, "output": self.total.output})
