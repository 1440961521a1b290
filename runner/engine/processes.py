"""What a run needs in order to start steps and agents: a supervisor, a terminal and scratch folders."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.engine.runtime import Runtime
from runner.store.home import Home
from runner.terminal.attempt import Terminal
from runner.terminal.console import Console
from runner.terminal.supervisor import Supervisor


class Processes:
    def __init__(self, run_id: str, runtime: Runtime, home: Home, adopts_orphans: bool) -> None:
        self.runtime = runtime
        self.home = home
        self.private = home.make(home.private(run_id))
        self.temporary = self._make_temporary_folder()
        self.supervisor = Supervisor(run_id, adopts_orphans)
        self.terminal = Terminal(self.supervisor, runtime.shell, runtime.pty, self.temporary)
        self.console: Console | None = None
        if runtime.tmux:
            session = f"formation-{run_id}"
            self.console = Console(runtime.tmux, runtime.environment.outer, session, self.supervisor)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one role's temporary files."""
        parent = self.temporary
        system = Path(tempfile.gettempdir()).resolve()
        if self.runtime.sandbox and not system.is_relative_to(self.runtime.workspace):
            # It is the role's TMPDIR too, and the path of a Unix socket in it may have only 107 bytes.
            parent = system
        with tempfile.TemporaryDirectory(prefix="runner-", dir=parent, ignore_cleanup_errors=True) as path:
            yield Path(path)

    def scratch_variables(self, scratch: Path) -> dict[str, str]:
        variables = {"FORMATION_SCRATCH": str(scratch)}
        if self.runtime.sandbox:
            variables["TMPDIR"] = str(scratch)
        return variables

    def close(self) -> None:
        self.terminal.discard_waiting_shell()
        shutil.rmtree(self.temporary, ignore_errors=True)

    def _make_temporary_folder(self) -> Path:
        # Scratch folders must lie outside the workspace, and in CI the home often lies inside it.
        parent = None if self.private.is_relative_to(self.runtime.workspace) else self.private
        return Path(tempfile.mkdtemp(prefix="tmp-", dir=parent))
