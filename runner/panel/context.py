"""What the routes share: the caller, the runs as last read, and the questions being answered."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from runner.model.errors import Refused, RunnerError
from runner.model.state import State
from runner.panel.questions import PendingQuestions
from runner.service.caller import Caller
from runner.service.errors import describe
from runner.service.runs.power import SwitchedOff
from runner.service.runs.results import Result, result_of
from runner.store.folder import RunFolder


class NoSuchRun(Refused):
    pass


@dataclass(frozen=True)
class Reading:
    folder: RunFolder
    state: State
    result: Result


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

    def read(self, name: str | None) -> Reading:
        """An open page asks every second, so a journal is read again only when it has changed."""
        folder = self.folder(name)
        return _read(folder.path, identity(folder.journal), folder.is_live())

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
def _read(path: Path, *version: object) -> Reading:
    folder = RunFolder(path)
    state = folder.state()
    return Reading(folder, state, result_of(folder, state))
