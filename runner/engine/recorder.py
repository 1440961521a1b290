"""Recording a run: its events, its evidence, and why it must halt."""

from collections.abc import Callable
from typing import TypeVar, cast

from msgspec import Struct

from runner.model.events import Event, Warned
from runner.model.listener import Listener
from runner.model.status import Status
from runner.store.folder import RunFolder
from runner.store.journal import Journal
from runner.terminal.masker import Masker

E = TypeVar("E", bound=Event)


class Halt(Struct, frozen=True):
    """Why a run ends before its plan does."""

    reason: str
    status: Status = Status.STOPPED
    signal: int | None = None


class Recorder:
    """Secrets are masked in everything that it writes."""

    def __init__(self, folder: RunFolder, journal: Journal, masker: Masker, listener: Listener) -> None:
        self.folder = folder
        self.journal = journal
        self.masker = masker
        self.listener = listener
        self.state = journal.state
        self.run_id = journal.state.started.id
        self.halted: Halt | None = None
        # Its argument says whether clean-up nodes are to be cancelled too.
        self.on_halt: Callable[[bool], None] = lambda clean_up_too: None

    def record(self, event: E) -> E:
        recorded = self.journal.append(event)
        self.listener.event(recorded, self.state)
        return cast(E, recorded)

    def warn(self, text: str) -> None:
        """Record a warning, unless the run already has the same one."""
        if all(earlier.text != self.masker(text) for earlier in self.state.all(Warned)):
            self.record(Warned(text))

    def store(self, text: str) -> str:
        """Store `text` as evidence in the run's folder, and return its digest."""
        return self.folder.evidence.put([self.masker(text)])

    def halt(self, why: Halt, force: bool = False) -> None:
        """Start nothing more, and cancel what runs. A second halt with `force` also cancels clean-up."""
        if self.halted is None:
            self.halted = why
            self.on_halt(False)
        elif why.status is Status.DISMISSED:
            self.halted = why
        elif force:
            self.on_halt(True)
