"""The runs of one branch: the task that made it, and its follow-ups."""

import itertools
from functools import lru_cache
from pathlib import Path

from runner.model.codec import Json
from runner.service.runs import run_index
from runner.store.files import read_json
from runner.store.folder import RunFolder
from runner.store.home import Home


def runs_of_branch(home: Home, run_id: str) -> list[Json]:
    """Oldest first. They are linked by their ids, since a deleted branch's name can be used again."""
    first = run_id
    while (earlier := _followed_run(home.runs / first)) and earlier < first:
        first = earlier
    ids = [first]
    later = itertools.takewhile(lambda folder: folder.id > first, home.folders())
    for folder in reversed(list(later)):
        if _followed_run(folder.path) in ids:
            ids.append(folder.id)
    found = (run_index.progress(RunFolder(home.runs / each)) for each in ids)
    return [run_index.summary(run) | {"commit": run["worktree"]["commit"]} for run in found if run]


def _followed_run(folder: Path) -> str | None:
    try:
        return _read_followed_run(folder)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None  # pruned, damaged, or just starting


@lru_cache(maxsize=20_000)
def _read_followed_run(folder: Path) -> str | None:
    run: str | None = read_json(folder / "state.json").get("followUp", {}).get("run")
    return run
