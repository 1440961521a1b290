"""Who is calling the service, and from where."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.errors import Refused
from runner.model.listener import Listener
from runner.store.folder import RunFolder
from runner.store.home import Home

# Names the door in the environment of a run that came through one, and so of that run's steps.
DOOR_VARIABLE = "FORMATION_DOOR"


@dataclass(frozen=True)
class Caller:
    directory: Path = field(default_factory=Path.cwd)
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    listener: Listener = field(default_factory=Listener)
    door: str | None = None  # "panel" or "mcp", for a run that one of those starts
    owns_process: bool = False  # the process exists for this run alone, and may adopt its orphans

    def __post_init__(self) -> None:
        if self.door is None:  # a step of a run that came through a door has that door's rights
            object.__setattr__(self, "door", self.environ.get(DOOR_VARIABLE) or None)

    @property
    def home(self) -> Home:
        """Every way to a run leads through here."""
        if role := self.environ.get("FORMATION_ROLE"):
            raise Refused(
                f"an agent (here: {role}) may not start, read or steer a run; FORMATION_ROLE is set"
            )
        return Home.find(self.environ, self.directory)

    def run(self, name: str) -> RunFolder:
        """The folder of the run with this id or unique prefix, or of the `last` one, ready to be read."""
        # Its journal may hold any kind's events, and importing those is what makes them known.
        import runner.court.events
        import runner.formation.events  # noqa: F401

        return self.home.folder(name)
