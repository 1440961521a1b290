"""What the routes share: the caller, the runs as last loaded, and the questions being answered."""

import time
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from runner.engine.kind import Kind
from runner.kinds import KINDS
from runner.model.errors import Refused, RunnerError
from runner.model.report import Report
from runner.model.state import State
from runner.model.status import Status
from runner.panel.questions import PendingQuestions
from runner.service.caller import Caller
from runner.service.errors import describe
from runner.service.runs.power import SwitchedOff
from runner.service.runs.results import Result, result_of
from runner.store.folder import RunFolder


class NoSuchRun(Refused):
    pass


class LoadedRun(Struct, frozen=True):
    folder: RunFolder
    state: State
    result: Result

    @property
    def kind(self) -> Kind:
        return KINDS[self.result.kind]

    @property
    def report(self) -> Report:
        return self.result.report

    @property
    def last_alive(self) -> float:
        """The time up to which its runner is known to have worked."""
        return time.time() if self.state.status is Status.RUNNING else self.state.last_active


class PanelContext:
    def __init__(self, caller: Caller) -> None:
        self.caller, self.home = caller, caller.home
        self.pending_questions = PendingQuestions(caller)

    def folder(self, name: str | None) -> RunFolder:
        if not name:
            raise Refused("name a run with `id`")
        try:
            return self.caller.run(name)
        except Refused as error:
            raise NoSuchRun(str(error)) from None

    def load(self, name: str | None) -> LoadedRun:
        """An open page asks every second, so a journal is read again only when it has changed."""
        folder = self.folder(name)
        return _load(folder.path, identity(folder.journal), folder.is_live())

    def explain(self, error: Exception) -> tuple[int, str]:
        """The HTTP status for an error, and what to say."""
        if not isinstance(error, RunnerError):
            return 500, describe(error, self.home.path)
        statuses = ((NoSuchRun, 404), (SwitchedOff, 403), (Refused, 400), (RunnerError, 500))
        return next(status for kind, status in statuses if isinstance(error, kind)), str(error)


def identity(path: Path) -> tuple[int, ...]:
    """Differs whenever the file's content does."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return ()
    return found.st_ino, found.st_size, found.st_ctime_ns


@lru_cache(maxsize=8)
def _load(path: Path, *version: object) -> LoadedRun:
    folder = RunFolder(path)
    state = folder.state()
    return LoadedRun(folder, state, result_of(folder, state))
