"""What a pipeline's page shows beyond what every run's does."""

from msgspec.structs import asdict
from starlette.datastructures import QueryParams

from runner.model import events as ev
from runner.model.codec import Json
from runner.model.status import Status
from runner.panel import log_views
from runner.panel.context import LoadedRun, PanelContext
from runner.suites.runners import failed_tests

_NOT_BEGUN: Json = {"status": "waiting", "log": None, "reason": None, "output": ""}


def view(panel: PanelContext, run: LoadedRun, query: QueryParams) -> Json:
    recorded = {step["index"]: step for step in run.result.data["steps"]}
    if run.state.status is Status.INTERRUPTED:
        recorded |= _interrupted(run, recorded)
    steps = [recorded.get(index) or asdict(each) | _NOT_BEGUN for index, each in run.state.commands.items()]
    pinned = query.get("step")
    shown = _step_to_show(steps, pinned)
    log = None
    if shown["log"]:
        log = log_views.end_of(run, shown["log"], log_views.ALONE, is_live=shown["status"] == "running")
    # A long summary after the failures can push them out of view.
    failed = list(failed_tests(shown["output"])) if shown["status"] == "failed" else []
    return {"steps": steps, "shown": shown, "pinned": pinned, "log": log, "failed_tests": failed}


def _interrupted(run: LoadedRun, recorded: dict[int, Json]) -> dict[int, Json]:
    """The steps that were running when the runner died, with their time up to then."""
    found = {}
    for attempt in run.state.current.values():
        ended = {each.index for each in attempt.all(ev.StepEnded)}
        for step in attempt.all(ev.StepStarted):
            if step.index not in ended:
                milliseconds = round((run.last_alive - step.at) * 1000)
                cut_off = {"status": "interrupted", "durationMs": milliseconds}
                found[step.index] = recorded[step.index] | cut_off
    return found


def _step_to_show(steps: list[Json], pinned: str | None) -> Json:
    """Unless one is chosen, the log follows the work: the step that runs, that failed, or that ran last."""
    candidates = [step for step in steps if str(step["index"]) == pinned]
    candidates += [step for step in steps if step["status"] in ("running", "interrupted")]
    candidates += [step for step in steps if step["status"] == "failed"]
    candidates += [step for step in reversed(steps) if step["log"]]
    return (candidates or steps)[0]
