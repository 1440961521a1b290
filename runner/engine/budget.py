"""Counting reported tokens against the budget, the quotas and the red lines."""

from runner.engine.recorder import Halt, Recorder
from runner.model import events as ev
from runner.model.budget import RUN, Budget, BudgetChange, Usage
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status


def count(recorder: Recorder, node: str, account: str | None, usage: Usage) -> None:
    recorder.record(ev.UsageReported(node, usage, account))
    enforce(recorder)


def adjust(recorder: Recorder, change: BudgetChange) -> None:
    recorder.record(ev.BudgetSet(recorder.state.budget.changed(change)))
    enforce(recorder)


def over_quota(state: State, account: str | None) -> str | None:
    """Why the account may have no new turn, if it may not."""
    quota, used = state.budget.quotas.get(account or "", 0), state.spent.get(account or "", 0)
    return f"{account} has used {used:,} tokens of its quota of {quota:,}" if 0 < quota <= used else None


def require_headroom(state: State, budget: Budget) -> None:
    if 0 < budget.total <= (used := state.spent.get(RUN, 0)):
        run = state.started.id
        waiting = state.status is Status.AWAITING_APPROVAL  # `approve` takes no budget
        how = f"runner budget {run} --total N" if waiting else f"runner resume {run} --budget N"
        raise Refused(f"the run has used {used:,} tokens of a budget of {budget.total:,}. Raise it: {how}")


def enforce(recorder: Recorder) -> None:
    budget, used = recorder.state.budget, recorder.state.spent.get(RUN, 0)
    if budget.total and used / budget.total >= budget.warn_ratio:
        text = f"{used:,} of the budget of {budget.total:,} tokens are used"
        _alert(recorder, ev.Alerted("warning", RUN, budget.total, text))
    for account, limit in {**budget.quotas, RUN: budget.total}.items():
        line, left = budget.red_line(account), max(0, limit - recorder.state.spent.get(account, 0))
        if limit and left < line:
            who = "the run" if account == RUN else account
            text = f"{who} has {left:,} tokens left, under its red line of {line:,}"
            _alert(recorder, ev.Alerted("redline", account, line, text))
    if 0 < budget.total <= used:
        recorder.halt(Halt(f"the token budget is spent: {used:,} of {budget.total:,}"))


def _alert(recorder: Recorder, alert: ev.Alerted) -> None:
    """Once for each limit. A limit that has been changed is a new one."""
    raised = {(each.kind, each.account, each.limit) for each in recorder.state.all(ev.Alerted)}
    if (alert.kind, alert.account, alert.limit) not in raised:
        recorder.record(alert)
