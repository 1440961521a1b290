"""Steering a run from outside it: stop, dismiss, budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from runner.engine.kind import Action
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.budget import ANY_ACCOUNT, RUN, BudgetChange
from runner.model.codec import Json, encode
from runner.model.errors import Refused
from runner.model.roster import MINISTRIES
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import suggestion
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.results import Result, publish, result_of
from runner.service.runs.run_index import recent
from runner.store.folder import Busy, RunFolder
from runner.store.journal import Journal


@contextmanager
def opened(folder: RunFolder) -> Iterator[Journal]:
    """The journal of a run that no process is running, for writing. Raises Busy if one is."""
    with folder.locked(), closing(Journal(folder.journal)) as journal:
        state = journal.state
        if state.status is Status.RUNNING:
            state.interrupt(folder.last_beat())
        elif folder.published_status() in (None, Status.RUNNING, Status.INTERRUPTED):
            publish(folder, journal)  # the runner died between its last event and its result files
        yield journal


def record_interruption(journal: Journal) -> None:
    """Call this before the first new event. The journal must have the time, since the heartbeat changes."""
    if journal.state.status is Status.INTERRUPTED:
        journal.append(ev.Interrupted(journal.state.last_active))


def end_leftover_processes(state: State) -> None:
    if state.status is Status.INTERRUPTED:
        from runner.service.runs.event_loop import wait_for
        from runner.terminal.process_tree import end_leftovers

        leaders = [(each.pid, each.born) for each in state.all(ev.Spawned)]
        wait_for(lambda: end_leftovers(state.started.id, leaders))


def stop(caller: Caller, name: str, reason: str = "a stop was requested") -> Result:
    """Returns once the run has stopped. Of an interrupted run, it ends the processes that were left."""

    def directly(journal: Journal) -> None:
        end_leftover_processes(journal.state)

    return _steer(caller.run(name), {"action": "stop", "reason": reason}, directly, until_ended=True)


def dismiss(caller: Caller, name: str) -> Result:
    """End a court for good. A finished one is left as it is."""
    folder = caller.run(name)
    kind = folder.state().started.kind
    if not KINDS[kind].has_offices:
        raise Refused(f"only a court can be dismissed, and run {folder.id} is a {kind}; use `runner stop`")

    def directly(journal: Journal) -> None:
        end_leftover_processes(journal.state)
        if Action.DISMISS in KINDS[kind].actions(journal.state.status):
            record_interruption(journal)
            journal.append(ev.RunEnded(Status.DISMISSED, "it was dismissed"))

    return _steer(folder, {"action": "dismiss"}, directly, until_ended=True)


def set_budget(caller: Caller, name: str, change: BudgetChange) -> Result:
    folder = caller.run(name)
    state = folder.state()
    _check_change(state.started.kind, change)
    if change == BudgetChange():
        return result_of(folder, state)

    def directly(journal: Journal) -> None:
        if journal.state.status.succeeded:
            raise Refused(f"run {folder.id} has succeeded, so its budget can no longer change")
        end_leftover_processes(journal.state)
        record_interruption(journal)
        journal.append(ev.BudgetSet(journal.state.budget.changed(change)))

    return _steer(folder, {"action": "budget", "change": encode(change)}, directly, until_ended=False)


def running(caller: Caller) -> list[str]:
    return [run["id"] for run in recent(caller.home) if run["status"] == Status.RUNNING]


def open_courts(caller: Caller) -> list[str]:
    courts = (run for run in recent(caller.home) if KINDS[run["kind"]].has_offices)
    return [run["id"] for run in courts if not Status(run["status"]).finished]


def _check_change(kind: str, change: BudgetChange) -> None:
    if not KINDS[kind].has_agents:
        raise Refused(f"a {kind} has no budget")
    if (change.quotas or change.redlines) and not KINDS[kind].has_offices:
        raise Refused(f"a {kind} has no quotas or red lines")
    for limits, known in ((change.quotas, [*MINISTRIES]), (change.redlines, [*MINISTRIES, RUN, ANY_ACCOUNT])):
        for name in limits.keys() - known:
            raise Refused(f"there is no ministry '{name}'. {suggestion(name, known)}")
    amounts = [change.total or 0, *change.quotas.values(), *change.redlines.values()]
    if not all(type(amount) is int and amount >= 0 for amount in amounts):
        raise Refused("a number of tokens is a whole number, 0 or more")


def _steer(
    folder: RunFolder, request: Json, directly: Callable[[Journal], None], until_ended: bool
) -> Result:
    """Ask the run's writer if it has one; else, and once that has gone, be the writer."""
    with system_errors():
        while True:
            if folder.is_live():
                asked = folder.request(request)
                while (until_ended or asked.exists()) and folder.is_live():
                    time.sleep(0.02)
                if not until_ended and not asked.exists():
                    return result_of(folder, folder.state())
                asked.unlink(missing_ok=True)
            try:
                with opened(folder) as journal:
                    seal = journal.state.seal
                    directly(journal)
                    if journal.state.seal == seal:
                        return result_of(folder, journal.state)
                    return publish(folder, journal)
            except Busy:
                continue  # it has just been resumed
