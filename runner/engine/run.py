"""A run while a process is carrying it out: what nodes record to, and work with."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from runner.engine.procedure import Procedure
from runner.engine.runtime import Runtime
from runner.model.events import Event, Warned
from runner.model.listener import Listener
from runner.model.status import Status
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.store.journal import Journal
from runner.terminal.attempt import Terminal
from runner.terminal.console import Console
from runner.terminal.supervisor import Supervisor

if TYPE_CHECKING:
    from runner.agents.skills import Skill
    from runner.engine.auditor import Auditor

E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class Halt:
    """Why a run ends before its plan does."""

    reason: str
    status: Status = Status.STOPPED
    signal: int | None = None


class Run:
    def __init__(
        self,
        procedure: Procedure,
        runtime: Runtime,
        home: Home,
        folder: RunFolder,
        journal: Journal,
        listener: Listener,
        adopts_orphans: bool,
    ) -> None:
        self.procedure, self.runtime, self.home, self.folder = procedure, runtime, home, folder
        self.journal, self.state, self.listener = journal, journal.state, listener
        self.id, self.document = self.state.started.id, procedure.document
        self.workspace = self.document.workspace
        self.private = home.make(home.private(self.id))
        self.temporary = self._temporary_folder()
        self.supervisor = Supervisor(self.id, adopts_orphans)
        self.terminal = Terminal(self.supervisor, runtime.shell, runtime.pty, self.temporary)
        session = f"formation-{self.id}"
        self.console = runtime.tmux and Console(
            runtime.tmux, runtime.environment.outer, session, self.supervisor
        )
        self.speaking: dict[str, asyncio.Lock] = {}  # a session takes one turn at a time
        self.halted: Halt | None = None
        self.on_halt: Callable[[bool], None] = lambda again: None

    def record(self, event: E) -> E:
        recorded = self.journal.append(event)
        self.listener.event(recorded, self.state)
        return cast(E, recorded)

    def warn(self, text: str) -> None:
        if all(earlier.text != self.runtime.masker(text) for earlier in self.state.all(Warned)):
            self.record(Warned(text))

    def halt(self, why: Halt, insist: bool = False) -> None:
        """Start nothing more and cancel what runs. To `insist` after a halt also cancels clean-up nodes."""
        if self.halted is None:
            self.halted = why
            self.on_halt(False)
        elif why.status is Status.DISMISSED:
            self.halted = why
        elif insist:
            self.on_halt(True)

    def keep(self, text: str) -> str:
        """Store `text`, masked, in the run's folder; returns its digest."""
        return self.folder.evidence.put([self.runtime.masker(text)])

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(
            prefix="scratch-", dir=self.temporary, ignore_cleanup_errors=True
        ) as path:
            yield Path(path)

    def scratch_variables(self, scratch: Path) -> dict[str, str]:
        return {"FORMATION_SCRATCH": str(scratch)} | (
            {"TMPDIR": str(scratch)} if self.runtime.sandbox else {}
        )

    @cached_property
    def auditor(self) -> "Auditor":
        from runner.engine.auditor import Auditor

        return Auditor(self)

    @cached_property
    def skills(self) -> "list[Skill]":
        from runner.agents.skills import find_skills

        keys, expand = self.document.data["skills"], self.runtime.environment.expand
        roots = [expand(root, self.workspace) for root in keys["roots"] if keys["enabled"]]
        skills, warnings = find_skills(roots)
        for warning in warnings:
            self.warn(warning)
        return skills

    def close(self) -> None:
        shutil.rmtree(self.temporary, ignore_errors=True)

    def _temporary_folder(self) -> Path:
        # Scratch folders must lie outside the workspace, and in CI the home often lies inside it.
        parent = None if self.private.is_relative_to(self.workspace) else self.private
        return Path(tempfile.mkdtemp(prefix="tmp-", dir=parent))
