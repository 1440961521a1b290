"""What a court's page shows beyond what every run's does."""

import itertools
from functools import lru_cache
from pathlib import Path

from starlette.datastructures import QueryParams

from runner.court.redo_nodes import blocking_quota
from runner.court.state import CourtState
from runner.model.codec import Json
from runner.model.roster import OFFICES, ministry_of
from runner.panel import budget, chart, history, seals
from runner.panel.context import LoadedRun, PanelContext
from runner.store.files import read_json

_CLOSING_OFFICES = ("censorate", "state-affairs")


def view(panel: PanelContext, run: LoadedRun, query: QueryParams) -> Json:
    court = run.result.data
    accounts = budget.accounts(run.state, by_ministry=True)
    missing = {office: chart.missing_evidence(court, office) for office in OFFICES}
    return {
        "cards": chart.cards(court, history.timeline(run)),
        "seal": seals.of_court(court),
        "accounts": accounts,
        "spent": [each for each in accounts if each.is_spent and _has_work_left(court, each.id)],
        "must_raise": accounts[0].is_spent or blocking_quota(CourtState(run.state)) is not None,
        "vetoes": [each for each in court["reviews"] if each["accept"] is False],
        "commands": _commands_to_come(run),
        "missing_evidence": {office: paths for office, paths in missing.items() if paths},
        "reopened_as": _reopened_as(panel, run.folder.id),
    }


def _has_work_left(court: Json, account: str) -> bool:
    """A ministry that has delivered everything needs no more tokens, whatever its quota."""
    if account not in OFFICES:
        return True
    report = court["ministries"].get(account)
    return report is not None and any(
        each["status"] != "done" for each in (report, *report["bureaus"].values())
    )


def _commands_to_come(run: LoadedRun) -> dict[str, list[str]]:
    """By office, the commands that the runner may run once the orders are approved."""
    called = {*_CLOSING_OFFICES, *(order["ministry"] for order in run.result.data["orders"])}
    return {
        node.office: [command.cmd for command in node.commands]
        for node in run.state.nodes.values()
        if node.commands and node.office and (ministry_of(node.office) or node.office) in called
    }


def _reopened_as(panel: PanelContext, run_id: str) -> list[str]:
    """Reopening writes nothing in the old run's folder, so the later runs are asked."""
    later = itertools.takewhile(lambda folder: folder.id > run_id, panel.home.folders())
    return [folder.id for folder in later if _reopens(folder.path) == run_id]


@lru_cache(maxsize=20_000)
def _reopens(folder: Path) -> str | None:
    try:
        reopens: str | None = read_json(folder / "memorial.json")["reopens"]
    except (OSError, ValueError, KeyError, TypeError):
        return None  # not a court, or damaged
    return reopens
