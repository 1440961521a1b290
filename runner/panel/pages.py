"""The pages. Each is whole HTML, which the browser fetches again to stay live."""

import math
from collections.abc import Callable
from itertools import chain

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from runner.engine import receipt
from runner.formation.events import Policy
from runner.formation.rules import rules_of
from runner.model.codec import Json
from runner.model.roster import OFFICES
from runner.model.status import Status
from runner.panel import chart, figures, history
from runner.panel.context import PanelContext, Reading
from runner.panel.rendering import render
from runner.service.runs import listing, logs, papers, power
from runner.service.runs.asking import questions
from runner.service.setup import catalogue

Page = tuple[str, Json]  # a template, and what it is given
_ROWS_A_PAGE = 50
_LOG_LINES, _LOG_BYTES = 400, 64 << 10
_FILTERS: dict[str, Callable[[Json], bool]] = {
    "all": lambda run: True,
    "unfinished": lambda run: not Status(run["status"]).finished,
    "courts": lambda run: run["kind"] == "court",
    "formations": lambda run: run["kind"] == "formation",
    "pipelines": lambda run: run["kind"] == "pipeline",
}


def front(panel: PanelContext, query: QueryParams) -> Page:
    """The newest run that has not finished, else the newest of all."""
    runs = listing.recent(panel.home, _ROWS_A_PAGE)
    if not runs:
        return "empty.html", {"cards": {name: chart.Card(office) for name, office in OFFICES.items()}}
    shown = min(runs, key=lambda run: run["status"] not in (Status.RUNNING, Status.AWAITING_APPROVAL))
    return run(panel, QueryParams(id=shown["id"]))


def run(panel: PanelContext, query: QueryParams) -> Page:
    reading = panel.read(query.get("id"))
    state, result = reading.state, reading.result
    context: Json = {"run": result.data | {"id": reading.folder.id}, "elapsed": history.elapsed_ms(state)}
    context |= {"actions": result.actions, "timeline": history.timeline(state)}
    if result.kind == "pipeline":
        return "pipeline.html", context | _pipeline(reading, query.get("step"))
    context |= {"activity": history.activity(state), "dossier": _dossier(panel, reading, query.get("open"))}
    if result.kind == "formation":
        return "formation.html", context | _formation(reading)
    return "court.html", context | {
        "cards": chart.cards(result.data, context["timeline"]),
        "seal": chart.seal(result.data),
        "accounts": chart.accounts(result.data["treasury"]),
    }


def _pipeline(reading: Reading, chosen: str | None) -> Json:
    recorded = {step["index"]: step for step in reading.result.data["steps"]}
    to_come: Json = {"status": "waiting", "log": None, "reason": None, "exitCode": None}
    steps = [recorded.get(index) or vars(each) | to_come for index, each in reading.state.commands.items()]
    # Unless one is chosen, the log follows the work: the step that runs, that failed, or that ran last.
    shown = next(
        chain(
            (step for step in steps if str(step["index"]) == chosen),
            (step for status in ("running", "failed") for step in steps if step["status"] == status),
            (step for step in reversed(steps) if step["log"]),
            steps,
        )
    )
    return {"steps": steps, "shown": shown, "pinned": chosen, "log": _log(reading, shown["index"])}


def _formation(reading: Reading) -> Json:
    state, gate = reading.state, reading.result.data
    seals = {"PASS": chart.Seal("准", "Pass"), "FAIL": chart.Seal("驳", "Fail")}
    return {
        "layers": history.layers(state),
        "owner": papers.owner,
        "outcome": state.outcome,
        "stages": {stage["node"]: stage for stage in gate["stages"] if not stage["superseded"]},
        "rules": [rule.name for policy in state.all(Policy) for rule in rules_of(policy)],
        "seal": seals.get(gate["verdict"]),
        "accounts": chart.accounts(gate["usage"]),
    }


def _dossier(panel: PanelContext, reading: Reading, name: str | None) -> Json | None:
    """The documents of the office or role whose card is open."""
    if not name:
        return None
    state = reading.state
    scope = papers.resolve_scope(state, name)
    running = [
        papers.Paper(f"{step['node']}: {step['log']} (running)", _log(reading, step["index"]), is_log=True)
        for step in receipt.steps(state)
        if step["status"] == "running" and scope in (papers.ALL, papers.owner(state.nodes[step["node"]]))
    ]
    return {
        "scope": scope,
        "office": OFFICES.get(scope) if reading.result.kind == "court" else None,
        "papers": papers.papers(state, scope) + running,
        "questions": [each for each in questions(reading.folder) if each["office"] == scope],
        "pending": panel.pending_questions.pending(reading.folder.id, scope),
    }


def _log(reading: Reading, index: int) -> str:
    return logs.excerpt(reading.folder, reading.state, index, _LOG_LINES, _LOG_BYTES).text


def archive(panel: PanelContext, query: QueryParams) -> Page:
    runs, show = listing.recent(panel.home), query.get("show", "all")
    groups = {name: list(filter(wanted, runs)) for name, wanted in _FILTERS.items()}
    show = show if show in groups else "all"
    pages = max(1, math.ceil(len(groups[show]) / _ROWS_A_PAGE))
    page = next((number for number in range(1, pages + 1) if str(number) == query.get("page")), 1)
    shown = groups[show][(page - 1) * _ROWS_A_PAGE : page * _ROWS_A_PAGE]
    return "runs.html", {"groups": groups, "show": show, "page": page, "pages": pages, "runs": shown}


def offices(panel: PanelContext, query: QueryParams) -> Page:
    courts, by_office = figures.by_office(panel.home)
    return "figures.html", {"courts": courts, "figures": by_office}


def roster(panel: PanelContext, query: QueryParams) -> Page:
    return "roster.html", {}


def templates(panel: PanelContext, query: QueryParams) -> Page:
    return "templates.html", {"templates": catalogue.templates()}


def routes(panel: PanelContext) -> list[Route]:
    def route(path: str, build: Callable[[PanelContext, QueryParams], Page]) -> Route:
        def endpoint(request: Request) -> Response:
            shared = {"power": power.is_on(panel.home)}
            try:
                template, context = build(panel, request.query_params)
                return render(template, shared | context)
            except Exception as error:
                status, why = panel.explain(error)
                return render("error.html", shared | {"why": why}, status)

        return Route(path, endpoint)

    pages = {
        "/": front,
        "/run": run,
        "/runs": archive,
        "/figures": offices,
        "/roster": roster,
        "/templates": templates,
    }
    return [route(path, build) for path, build in pages.items()]
