"""The list of runs. It reads state.json alone, and so stays quick with many runs archived."""

import itertools
from datetime import datetime
from typing import NamedTuple

from runner.model.codec import Json
from runner.model.status import Status
from runner.store.files import read_json
from runner.store.folder import RunFolder
from runner.store.home import Home

_SUMMARY = (
    *("id", "kind", "status", "reason", "title", "workspace"),
    *("startedAt", "endedAt", "durationMs", "tokens", "door"),
)
_OF_A_TASK = ("followUp", "list", "pullRequest")


class Archive(NamedTuple):
    runs: list[Json]
    damaged: list[str]  # the ids of those whose state.json cannot be read


def recent(home: Home, limit: int | None = None) -> list[Json]:
    """Each run's state.json, newest first."""
    return list(itertools.islice(filter(None, map(progress, home.folders())), limit))


def archive(home: Home) -> Archive:
    """Every run, newest first."""
    found = Archive([], [])
    for folder in home.folders():
        if run := progress(folder):
            found.runs.append(run)
        elif (folder.path / "state.json").exists():
            found.damaged.append(folder.id)
    return found


def summary(run: Json) -> Json:
    """A state.json without its lists of nodes, which grow with the run."""
    return {key: run[key] for key in _SUMMARY} | {
        **{key: run[key] for key in _OF_A_TASK if key in run},
        "project": project_of(run),
        "branch": _branch_of(run),
        "commits": run.get("commits", []),
        "reviewVerdict": run.get("reviewVerdict"),
        "cause": run.get("cause") or run["reason"],
    }


def project_of(run: Json) -> str:
    """A run of a release before 0.3.0 recorded only the user's folder."""
    folder = run["worktree"]["checkout"] if run.get("worktree") else run["workspace"]
    return str(run.get("project") or folder)


def _branch_of(run: Json) -> str | None:
    """The one that the run made, also if it has gone on from there; else the one that it works on."""
    earlier = run.get("worktree", {}).get("earlierBranch")
    return run.get("branch") or earlier or run.get("followUp", {}).get("branch") or run.get("onBranch")


def duration_until(run: Json, moment: float) -> int:
    """In milliseconds, for a run that was still at work at that moment."""
    if "activeAt" in run:
        counted_until = datetime.fromisoformat(run["activeAt"]).timestamp()
    else:
        counted_until = datetime.fromisoformat(run["startedAt"]).timestamp() + run["durationMs"] / 1000
    return int(run["durationMs"]) + round(max(0, moment - counted_until) * 1000)


def progress(folder: RunFolder) -> Json | None:
    """None if the run was pruned just now, or the file is damaged; `runner status RUN` reads the journal."""
    try:
        run = _read(folder)
        if run["status"] == Status.RUNNING and not folder.is_live():
            run = _read(folder)  # it may have ended between the two looks
            if run["status"] == Status.RUNNING:
                run |= _interrupted(folder, run)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return run


def _interrupted(folder: RunFolder, run: Json) -> Json:
    # The runner may have outlived its last event by the length of a whole step.
    return {"status": Status.INTERRUPTED.value, "durationMs": duration_until(run, folder.last_beat())}


def _read(folder: RunFolder) -> Json:
    run: Json = read_json(folder.path / "state.json")
    Status(summary(run)["status"])  # raises unless every reader will find what it expects
    # A run is reached by its folder's name, also when that is a renamed copy.
    return run | {"id": folder.id}
