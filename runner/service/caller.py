"""Who is calling the service, and from where."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import force_setattr

from runner.kinds import register_events
from runner.model.errors import Refused
from runner.model.listener import Listener
from runner.store.folder import RunFolder
from runner.store.home import Home

# Names the panel or the MCP server in the environment of a run that it started, and so of that run's steps.
SERVER_VARIABLE = "FORMATION_DOOR"


class Caller(Struct, frozen=True):
    directory: Path = field(default_factory=Path.cwd)
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    listener: Listener = field(default_factory=Listener)
    server: str | None = None  # "panel" or "mcp", for a run that one of those starts
    owns_process: bool = False  # the process exists for this run alone, and may adopt its orphans

    def __post_init__(self) -> None:
        if self.server is None:  # a step has only the rights of the server that started its run
            force_setattr(self, "server", self.environ.get(SERVER_VARIABLE) or None)

    @property
    def home(self) -> Home:
        """Every command that touches a run asks for this first."""
        if role := self.environ.get("FORMATION_ROLE"):
            raise Refused(
                f"an agent (here: {role}) may not start, read or steer a run; FORMATION_ROLE is set"
            )
        return Home.find(self.environ, self.directory)

    def run(self, name: str) -> RunFolder:
        """The folder of the run with this id or unique prefix, or of the `last` one, ready to be read."""
        register_events()
        if name == "last":
            from runner.service.last_run import last_run

            return last_run(self.home, self.directory)
        return self.home.folder(name)
