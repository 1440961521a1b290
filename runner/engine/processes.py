"""What a run needs in order to start steps and agents: a supervisor, a terminal and scratch folders."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from runner.engine.runtime import Runtime
from runner.store.files import remove
from runner.store.home import Home
from runner.store.temporary import TemporaryFolders
from runner.terminal.attempt import Terminal
from runner.terminal.console import Console
from runner.terminal.supervisor import Supervisor


class Processes:
    def __init__(self, run_id: str, runtime: Runtime, home: Home, adopts_orphans: bool) -> None:
        self.runtime = runtime
        self.home = home
        self.private = home.make(home.private(run_id))
        self.folders = TemporaryFolders.new(home)
        # Scratch folders must lie outside the workspace, and in CI the home often lies inside it.
        is_inside = home.path.is_relative_to(runtime.workspace)
        self.temporary = self.folders.in_system() if is_inside else self.folders.in_home
        self.supervisor = Supervisor(run_id, adopts_orphans)
        self.terminal = Terminal(self.supervisor, runtime.shell, runtime.pty, self.temporary)
        self.console: Console | None = None
        if runtime.tmux:
            session = f"formation-{run_id}"
            self.console = Console(runtime.tmux, runtime.environment.outer, session, self.supervisor)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one role's temporary files."""
        path = Path(tempfile.mkdtemp(prefix="", dir=self.temporary))
        try:
            yield path
        finally:
            with contextlib.suppress(OSError):  # `close` tries again
                remove(path)

    def scratch_access(
        self, scratch: Path, writable: list[Path] | None
    ) -> tuple[dict[str, str], list[Path] | None]:
        """The variables that name a role's temporary folders, and `writable` with those folders."""
        variables = {"FORMATION_SCRATCH": str(scratch)}
        usual = Path(os.path.realpath(self.runtime.environment.for_steps.get("TMPDIR") or "/tmp"))
        if writable is None or usual in writable:
            return variables, writable
        own = scratch
        if not Path(tempfile.gettempdir()).resolve().is_relative_to(self.runtime.workspace):
            # The path of a Unix socket may have only 107 bytes, and that of the home can be long.
            own = self.folders.in_system() / scratch.name
            own.mkdir(exist_ok=True)
        return variables | {"TMPDIR": str(own)}, [*writable, own]

    def close(self) -> None:
        self.folders.remove()
