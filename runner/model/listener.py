"""How a front end follows a run in its own process."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runner.model.events import Event
    from runner.model.state import State


class Listener:
    """A listener that ignores all events. Subclasses override what they need. Secrets are already masked."""

    def launched(self, state: State, folder: Path) -> None:
        """The run has been accepted, and other processes can now find and stop it."""

    def event(self, event: Event, state: State) -> None:
        """`event` has just been recorded, and `state` includes it."""

    def output(self, node: str, text: str) -> None:
        """A step printed `text`, or an agent told what it is doing."""
