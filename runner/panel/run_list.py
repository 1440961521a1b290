"""The list of runs, with its search and filters."""

import math
import time
from collections import Counter, defaultdict
from pathlib import PurePath

from msgspec import Struct
from starlette.datastructures import QueryParams

from runner.kinds import KINDS
from runner.model.codec import Json
from runner.model.status import Status
from runner.panel.context import PanelContext
from runner.service.runs import run_index

_ROWS_A_PAGE = 50
_SEARCHED = ("id", "title", "project", "workspace", "branch", "cause", "listFile")
_SHORTEST_COMMIT = 4  # as in git
_UNFINISHED, _DAMAGED = "unfinished", "damaged"


class Filters(Struct, frozen=True):
    """The fields are named as in the address. An empty one lets every run through."""

    q: str
    project: str
    status: str
    show: str  # a kind's name, in the plural

    @classmethod
    def from_query(cls, query: QueryParams) -> "Filters":
        show, status = query.get("show", ""), query.get("status", "")
        if show == _UNFINISHED:
            status = _UNFINISHED
        if show.removesuffix("s") not in KINDS:
            show = ""
        return cls(query.get("q", ""), query.get("project", ""), status, show)

    def admits(self, run: Json) -> bool:
        text = " ".join(str(run[key] or "") for key in _SEARCHED).casefold()
        return (
            all(word in text or _names_commit(word, run) for word in self.q.casefold().split())
            and self.project in ("", run["project"])
            and self.status in ("", *_statuses(run))
            and self.show.removesuffix("s") in ("", run["kind"])
        )


def view(panel: PanelContext, query: QueryParams) -> Json:
    archive, filters = run_index.archive(panel.home), Filters.from_query(query)
    every = [*map(_row, archive.runs), *map(_damaged, archive.damaged)]
    every.sort(key=lambda run: (run["status"] == Status.AWAITING_APPROVAL, run["id"]), reverse=True)
    found = _with_lists_together(list(filter(filters.admits, every)))
    pages = max(1, math.ceil(len(found) / _ROWS_A_PAGE))
    page = next((number for number in range(1, pages + 1) if str(number) == query.get("page")), 1)
    # The form must also show a filter that nothing matches.
    statuses = {filters.status, *(status for run in every for status in _statuses(run))} - {""}
    projects = {filters.project, *(run["project"] for run in every)} - {""}
    return {
        "filters": filters,
        "runs": found[(page - 1) * _ROWS_A_PAGE : page * _ROWS_A_PAGE],
        "lists": _statuses_by_list(every),
        "found": len(found),
        "total": len(every),
        "page": page,
        "pages": pages,
        "projects": _project_names(projects),
        "statuses": sorted(statuses),
        "kinds": list(KINDS),
        "has_open_courts": any(map(_is_open_court, archive.runs)),
    }


def _row(run: Json) -> Json:
    if run["status"] == Status.RUNNING:
        run = run | {"durationMs": run_index.duration_until(run, time.time())}
    return run_index.summary(run) | {"listFile": run.get("list", {}).get("file")}


def _with_lists_together(runs: list[Json]) -> list[Json]:
    """The tasks of a list follow the first of them. A long list must not bury other runs that wait."""
    groups = defaultdict(list)
    for run in runs:
        groups[_list_of(run) or run["id"]].append(run)

    def waits_alone(group: list[Json]) -> bool:
        return group[0]["status"] == Status.AWAITING_APPROVAL and len(group) == 1

    return [run for group in sorted(groups.values(), key=waits_alone, reverse=True) for run in group]


def _list_of(run: Json) -> tuple[str, str] | None:
    return (run["project"], run["listFile"]) if run["listFile"] else None


def _statuses_by_list(runs: list[Json]) -> dict[tuple[str, str], Counter[str]]:
    """A task that ran more than once counts with its newest run."""
    newest: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run["id"]):
        if name := _list_of(run):
            newest[name][run["list"]["key"]] = run["status"]
    return {name: Counter(statuses.values()) for name, statuses in newest.items()}


def _names_commit(word: str, run: Json) -> bool:
    return len(word) >= _SHORTEST_COMMIT and any(commit.startswith(word) for commit in run["commits"])


def _statuses(run: Json) -> list[str]:
    """The values of the status filter that match the run."""
    if run["status"] == _DAMAGED or Status(run["status"]).finished:
        return [run["status"]]
    return [run["status"], _UNFINISHED]


def _damaged(run_id: str) -> Json:
    unknown = dict.fromkeys((*_SEARCHED, "reviewVerdict", "startedAt", "durationMs", "tokens", "kind"), None)
    title = "Its state.json cannot be read"
    return unknown | {"id": run_id, "status": _DAMAGED, "title": title, "project": "", "commits": []}


def _is_open_court(run: Json) -> bool:
    return run["kind"] in KINDS and KINDS[run["kind"]].has_offices and not Status(run["status"]).finished


def _project_names(paths: set[str]) -> dict[str, str]:
    """A project goes by its folder's name, unless another has the same."""
    uses = Counter(PurePath(path).name for path in paths)
    names = {}
    for path in sorted(paths, key=lambda path: (PurePath(path).name.casefold(), path)):
        name = PurePath(path).name
        names[path] = name if name and uses[name] == 1 else path
    return names
