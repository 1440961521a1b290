"""The list of runs. It reads state.json alone, and so stays quick with many runs archived."""

import itertools

from runner.model.codec import Json
from runner.model.status import Status
from runner.store.files import read_json
from runner.store.folder import RunFolder
from runner.store.home import Home


def recent(home: Home, limit: int | None = None) -> list[Json]:
    """Each run's state.json, newest first."""
    return list(itertools.islice(filter(None, map(_progress, home.folders())), limit))


def _progress(folder: RunFolder) -> Json | None:
    try:
        progress: Json = read_json(folder.path / "state.json")
        if progress["status"] == Status.RUNNING and not folder.is_live():
            progress = read_json(folder.path / "state.json")  # it may have ended between the two looks
            if progress["status"] == Status.RUNNING:
                progress["status"] = Status.INTERRUPTED.value
    except (OSError, ValueError, KeyError, TypeError):
        return None  # pruned just now, or damaged; `runner status RUN` reads its journal instead
    return progress
