"""The pages. Each is whole HTML, which the browser fetches again to stay live."""

from collections.abc import Callable

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.roster import OFFICES
from runner.model.status import Status
from runner.panel import chart, figures, findings, review, run_list, run_page
from runner.panel.context import LoadedRun, PanelContext
from runner.panel.page_templates import render
from runner.service.runs import power, run_index
from runner.service.setup import catalogue

Page = tuple[str, Json]  # a template, and what it is given
PageBuilder = Callable[[PanelContext, QueryParams], Page]
_SEARCHED_FOR_A_LIVE_RUN = 50


def now(panel: PanelContext, query: QueryParams) -> Page:
    runs = run_index.recent(panel.home, _SEARCHED_FOR_A_LIVE_RUN)
    if not runs:
        return "empty.html", {"cards": {name: chart.Card(office) for name, office in OFFICES.items()}}
    shown = _run_for_now(runs, query.get("shown"))
    waiting = [each for each in runs if each["status"] == Status.AWAITING_APPROVAL and each is not shown]
    template, context = run(panel, QueryParams(id=shown["id"]))
    return template, context | {"follows": True, "also_waiting": waiting}


def _run_for_now(runs: list[Json], shown: str | None) -> Json:
    """The newest that is running, else the newest of all.

    An open page names the run that it shows. If that waits for a person, it stays until another run starts.
    """
    for each in runs:
        waits = each["id"] == shown and each["status"] == Status.AWAITING_APPROVAL
        if waits and runs[0]["startedAt"] <= each["endedAt"]:
            return each
    return next((each for each in runs if each["status"] == Status.RUNNING), runs[0])


def run(panel: PanelContext, query: QueryParams) -> Page:
    loaded = panel.load(query.get("id"))
    return f"{loaded.kind.name}.html", run_page.view(panel, loaded, query) | {
        "follows": False,
        "also_waiting": [],
    }


def runs(panel: PanelContext, query: QueryParams) -> Page:
    return "runs.html", run_list.view(panel, query)


def offices(panel: PanelContext, query: QueryParams) -> Page:
    courts, by_office = figures.by_office(panel.home)
    return "figures.html", {"courts": courts, "figures": by_office}


def roster(panel: PanelContext, query: QueryParams) -> Page:
    return "roster.html", {}


def templates(panel: PanelContext, query: QueryParams) -> Page:
    return "templates.html", {"templates": catalogue.templates()}


def review_piece(template: str, view: Callable[[LoadedRun, QueryParams], Json]) -> PageBuilder:
    """Not a whole page, but a piece that a formation's page fetches when it is needed."""

    def build(panel: PanelContext, query: QueryParams) -> Page:
        loaded = panel.load(query.get("id"))
        if not loaded.kind.has_gate:
            raise Refused(f"run {loaded.folder.id} is a {loaded.kind.name}, and has no review")
        return template, view(loaded, query) | {"run": {"id": loaded.folder.id}}

    return build


def routes(panel: PanelContext) -> list[Route]:
    def route(path: str, build: PageBuilder) -> Route:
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
        "/": now,
        "/run": run,
        "/run/findings": review_piece("review/findings.html", findings.piece),
        "/run/files": review_piece("review/files.html", review.files_piece),
        "/run/patch": review_piece("review/patch.html", review.patch_piece),
        "/runs": runs,
        "/figures": offices,
        "/roster": roster,
        "/templates": templates,
    }
    return [route(path, build) for path, build in pages.items()]
