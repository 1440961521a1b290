"""The list of runs. It reads state.json alone, and so stays quick with many runs archived."""

import itertools

from runner.model.codec import Json
from runner.model.status import Status
from runner.store.files import read_json
from runner.store.folder import RunFolder
from runner.store.home import Home

_SUMMARY = ("id", "kind", "status", "reason", "title", "startedAt", "endedAt", "durationMs", "tokens", "door")


def recent(home: Home, limit: int | None = None) -> list[Json]:
    """Each run's state.json, newest first."""
    return list(itertools.islice(filter(None, map(progress, home.folders())), limit))


def summary(run: Json) -> Json:
    """A state.json without its lists of nodes, which grow with the run."""
    return {key: run[key] for key in _SUMMARY}


def progress(folder: RunFolder) -> Json | None:
    """None if the run was pruned just now, or the file is damaged; `runner status RUN` reads the journal."""
    try:
        run = _read(folder)
        if run["status"] == Status.RUNNING and not folder.is_live():
            run = _read(folder)  # it may have ended between the two looks
            if run["status"] == Status.RUNNING:
                run["status"] = Status.INTERRUPTED.value
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return run


def _read(folder: RunFolder) -> Json:
    run: Json = read_json(folder.path / "state.json")
    Status(summary(run)["status"])  # raises unless every reader will find what it expects
    # A run is reached by its folder's name, also when that is a renamed copy.
    return run | {"id": folder.id}
