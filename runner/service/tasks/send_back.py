"""`resume`, for a run that may be a task. A note on one that has passed starts a follow-up."""

from pathlib import Path

from msgspec.structs import asdict, replace

from runner.agents.spec import CHECKS
from runner.checks.task_steps import is_task
from runner.engine.procedure import Resume
from runner.engine.receipt import current_branch
from runner.formation.events import Policy
from runner.formation.roles import VERIFIER
from runner.model.budget import BudgetChange
from runner.model.state import State
from runner.service.caller import Caller
from runner.service.runs.background import detach, detach_apply
from runner.service.runs.kept_documents import discarded_if_refused
from runner.service.runs.loader import Loaded, inputs_of
from runner.service.runs.ownership import project_folder
from runner.service.runs.pull_request import find_destination
from runner.service.runs.results import Result, status
from runner.service.runs.resume import resume
from runner.service.runs.start import start
from runner.service.tasks.do import TaskRequest, prepare_task


def takes_follow_up(state: State) -> bool:
    return state.status.succeeded and is_task(state) and current_branch(state) is not None


def resume_or_follow_up(caller: Caller, name: str, request: Resume, pr: bool = False) -> Result:
    """With `pr`, it refuses unless a pull request can follow, and a task with a branch needs no more work."""
    loaded = prepare_follow_up(caller, name, request)
    if loaded:
        with discarded_if_refused(caller, loaded.origin.source):
            if pr:
                find_destination(caller, loaded.origin)
            return start(caller, loaded, BudgetChange(request.budget))
    if pr:
        result = status(caller, name)
        find_destination(caller, result.state.started.origin)
        if result.data["verdict"] in ("PASS", "HOLD") and not (request.start or request.note):
            return result
    return resume(caller, name, request)


def resume_in_background(caller: Caller, name: str, request: Resume) -> str:
    """Returns the id of the run that goes on."""
    loaded = prepare_follow_up(caller, name, request)
    if loaded is None:
        return detach(caller, "resume", run=name, **asdict(request))
    with discarded_if_refused(caller, loaded.origin.source):
        return detach_apply(caller, loaded.origin, request.budget)


def prepare_follow_up(caller: Caller, name: str, request: Resume) -> Loaded | None:
    """The note as a task on the run's branch, with the run's own options. None for an ordinary resume."""
    if not request.note:
        return None
    state = caller.run(name).state()
    origin, branch, policy = state.started.origin, current_branch(state), state.last(Policy)
    if not (takes_follow_up(state) and branch and policy):
        return None
    project_folder(state)
    inputs = {
        key: value for key, value in inputs_of(origin, caller.environ).items() if key not in ("task", "base")
    }
    if origin.task and origin.follow_up:
        inputs["base"] = origin.task.base
    task = TaskRequest(
        request.note,
        agent=origin.agent,
        rounds=policy.rounds,
        quick=state.nodes["plan"].agent == CHECKS,
        inputs=inputs,
        review=any(node.role == VERIFIER and node.agent != CHECKS for node in state.nodes.values()),
        onto=branch.name,
    )
    environ = {**caller.environ, "FORMATION_HOME": str(caller.home.path)}
    return prepare_task(replace(caller, directory=Path(origin.directory), environ=environ), task).loaded
