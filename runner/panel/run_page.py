"""The page of one run: what all kinds share, and which module adds the rest."""

from starlette.datastructures import QueryParams

from runner.engine import receipt
from runner.model.codec import Json
from runner.model.events import TurnStarted
from runner.model.status import Status
from runner.panel import budget, court_page, formation_page, history, pipeline_page
from runner.panel.context import LoadedRun, PanelContext
from runner.panel.drawer import open_drawer
from runner.service.runs import power, run_index, start_environment
from runner.service.runs.ask import questions

# Each kind also has a template of its name.
_VIEWS = {"pipeline": pipeline_page.view, "formation": formation_page.view, "court": court_page.view}


def view(panel: PanelContext, run: LoadedRun, query: QueryParams) -> Json:
    result, opened = run.result, query.get("open")
    shared: Json = {
        "run": result.data | {"id": run.folder.id},
        "kind": run.kind,
        "project": run_index.project_of(receipt.progress(run.state)),
        "elapsed": round((run.state.seconds + run.last_alive - run.state.last_active) * 1000),
        "actions": result.actions,
        "locked": run.kind.has_offices and not power.is_on(panel.home),
        "changed_variables": _changed_variables(panel, run),
        "drawer": None,
        "pinned": None,
        "seal": None,
        "spent": [],
        "must_raise": False,
    }
    if run.kind.has_agents:
        shared |= {
            "drawer": open_drawer(panel, run, opened) if opened else None,
            "timeline": history.timeline(run),
            "activity": history.activity(run.state),
            "alerts": budget.current_alerts(run.state),
            "unreported": receipt.unreported(run.state),
            "carried": run.state.started.carried,
            "uses_tokens": bool(run.kind.has_offices or run.state.all(TurnStarted) or run.state.budget.total),
            "questions": questions(run.folder),
        }
    return shared | _VIEWS[run.kind.name](panel, run, query)


def _changed_variables(panel: PanelContext, run: LoadedRun) -> list[str] | None:
    """How the panel's environment differs from the run's first one. None if that was not recorded."""
    if run.state.status is Status.RUNNING:
        return []
    names = start_environment.differences(panel.home, run.folder.id, panel.caller.environ)
    if not names:
        return names
    # Of a long list, those that a command reads are the ones to see.
    commands = "\n".join(command.cmd for command in run.state.commands.values())
    return sorted(names, key=lambda name: name not in commands)
