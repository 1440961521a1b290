"""Continuing a run in this process: resume, approve, reopen."""

import time
from contextlib import ExitStack

from msgspec.structs import replace

from runner.checks.task_steps import is_task
from runner.engine.budget import require_headroom
from runner.engine.context import RunContext
from runner.engine.procedure import Procedure, Resume
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.budget import RUN, BudgetChange
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import power
from runner.service.runs.approval import reject_orders, rule_on_hold
from runner.service.runs.control import end_leftover_processes, opened, record_interruption
from runner.service.runs.event_loop import wait_for
from runner.service.runs.housekeeping import remove_crash_leftovers
from runner.service.runs.loader import load_again, load_recorded
from runner.service.runs.ownership import require_own_branch
from runner.service.runs.results import Result
from runner.service.runs.start import budget_for, claimed, execute, open_run, start, worktree_of
from runner.service.runs.worktrees import in_worktree


def resume(caller: Caller, name: str, request: Resume) -> Result:
    """Everything that can refuse comes before the first new event, so a refusal changes nothing."""
    home = caller.home
    folder, began = caller.run(name), time.time_ns()
    if request.approved is not None and KINDS[folder.state().started.kind].has_gate:
        return rule_on_hold(caller, folder, request)
    with system_errors(), ExitStack() as stack:
        journal = stack.enter_context(opened(folder))
        state = journal.state
        power.admit_resume(caller, state.started.kind, request.approved)
        folder.drop_requests(began)
        end_leftover_processes(state)
        _check_status(state, request)
        if request.approved is False:
            return reject_orders(caller, folder, journal, request.note)
        require_own_branch(folder, state, caller.environ)
        loaded = load_recorded(caller, folder, state)
        procedure, environ = loaded.procedure, caller.environ
        if procedure.document.fingerprint != state.started.fingerprint:
            raise Refused(
                f"{state.started.origin.source} has changed in more than timeouts and budgets since the run "
                "began. Put it back, or start a new run."
            )
        if worktree := worktree_of(caller, folder, loaded):
            stack.enter_context(worktree.restored(state, request))
            procedure, environ = worktree.compile(), worktree.environment()
            request = replace(request, note=request.note and worktree.relocated(request.note))
        runtime = procedure.prepare(environ, home.path)
        journal.mask = runtime.masker or None
        stack.enter_context(claimed(home, folder, procedure))
        run = stack.enter_context(open_run(caller, procedure, runtime, folder, journal))

        async def continue_run() -> Result:
            await _record_resume(procedure, run, request)
            for notice in remove_crash_leftovers(home):
                run.recorder.warn(notice)
            return await execute(caller, procedure, run, worktree)

        return wait_for(continue_run, folder)


def _check_status(state: State, request: Resume) -> None:
    run = state.started.id
    if request.approved is not None and state.status is not Status.AWAITING_APPROVAL:
        raise Refused(f"run {run} is not waiting for approval; its status is {state.status}")
    if state.started.merged:
        raise Refused(f"run {run} was merged from parts, so it has no workspace. Run the parts again")
    if state.status.succeeded:
        hint = f". For one more change: runner resume {run} --note 'what to change'" if is_task(state) else ""
        raise Refused(f"run {run} succeeded, so there is nothing to resume{hint}")


async def _record_resume(procedure: Procedure, run: RunContext, request: Resume) -> None:
    state, limits = run.state, procedure.document.limits
    before = state.last(ev.Resumed) or state.started
    has_verdict = state.status in (Status.FAILED, Status.AWAITING_APPROVAL)
    # What `runner budget` or --budget set stands, unless the document has changed that very limit since.
    budget = state.budget.changed(before.budget.change_to(procedure.budget))
    budget = budget_for(
        procedure, replace(budget, warn_ratio=procedure.budget.warn_ratio), BudgetChange(request.budget)
    )
    drift = await run.auditor.catch_up() if procedure.watch else None
    redo = procedure.to_redo(run, request, drift)
    require_headroom(state, budget)

    own, other = run.auditor.file_drift(drift) if drift else (None, None)
    record_interruption(run.recorder.journal)
    # The new budget and the events go first: if the runner dies here, the next resume finds them.
    for event in (ev.BudgetSet(budget), *redo.events):
        run.recorder.record(event)
    run.recorder.record(
        ev.Resumed(
            superseded=tuple(node for node in state.current if node in redo.nodes),
            limits=limits,
            budget=procedure.budget,
            changed_limits=tuple(
                f"{key}: {before.limits.get(key, 'default')} -> {limits.get(key, 'default')}"
                for key in before.limits | limits
                if before.limits.get(key) != limits.get(key)
            ),
            changed_files=drift.changed if drift else (),
            own_delta=own,
            other_delta=other,
            commit=run.auditor.commit if drift else None,
            start=request.start,
            note=request.note,
            workspace=str(run.workspace),
            sent_back=has_verdict and bool(request.start or request.note),
        )
    )


def reopen(caller: Caller, name: str, budget: int | None = None) -> Result:
    """Start a court over under a new id. Its old folder is only read."""
    state = caller.run(name).state()
    started = state.started
    if not KINDS[started.kind].has_offices:
        raise Refused(f"only a court can be reopened, and run {started.id} is a {started.kind}")
    if state.status in (Status.RUNNING, Status.STOPPED):
        raise Refused(f"run {started.id} is {state.status}. Resume it, or first: runner dismiss {started.id}")
    end_leftover_processes(state)
    adjusted = (state.last(ev.Resumed) or started).budget.change_to(state.budget)
    change = adjusted if budget is None else replace(adjusted, total=budget)
    carried = started.carried + state.spent.get(RUN, 0)
    loaded = load_again(caller, replace(started.origin, worktree=None, base=None))
    if started.origin.worktree:
        loaded = in_worktree(caller, loaded)
    return start(caller, loaded, change, started.id, carried)
