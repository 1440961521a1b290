"""Which run `last` means. One home holds the runs of all of a user's projects."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from runner.git.queries import is_top
from runner.store.files import read_json
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.store.journal import started_in


def last_run(home: Home, directory: Path) -> RunFolder:
    """The newest of the runs nearest to `directory` in its project, or of all if the project has none."""
    here = Path(os.path.realpath(directory))

    @cache
    def distance(place: Path) -> int | None:
        return _distance(here, Path(os.path.realpath(place)))

    nearest: dict[int, RunFolder] = {}
    for folder in home.folders():
        for levels in map(distance, _places(folder)):
            if levels == 0:
                return folder
            if levels is not None:
                nearest.setdefault(levels, folder)
    return nearest[min(nearest)] if nearest else home.folder("last")


def _places(folder: RunFolder) -> Iterator[Path]:
    """Where the run was started, and its workspace. A damaged run gives what can still be read."""
    if directory := started_in(folder.journal):
        yield Path(directory)
    try:
        yield Path(read_json(folder.path / "state.json")["workspace"])
    except (OSError, ValueError, KeyError, TypeError):
        return


def _distance(here: Path, place: Path) -> int | None:
    """How many levels above `here` the folder is that also holds `place`. None for another project."""
    checkout = _checkout(here)
    if checkout != _checkout(place):
        return None
    # Outside git, nothing says that two folders side by side are one project.
    if checkout is None and not (place.is_relative_to(here) or here.is_relative_to(place)):
        return None
    return next(levels for levels, above in enumerate((here, *here.parents)) if place.is_relative_to(above))


def _checkout(directory: Path) -> Path | None:
    return next(filter(is_top, (directory, *directory.parents)), None)
