"""Holding reported tokens against the budget, the quotas and the red lines."""

from runner.engine.run import Halt, Run
from runner.model import events as ev
from runner.model.budget import ANY_ACCOUNT, RUN, Budget, BudgetChange, Usage
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status


def count(run: Run, node: str, account: str | None, usage: Usage) -> None:
    run.record(ev.UsageReported(node, usage, account))
    enforce(run)


def adjust(run: Run, change: BudgetChange) -> None:
    run.record(ev.BudgetSet(run.state.budget.changed(change)))
    enforce(run)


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


def enforce(run: Run) -> None:
    budget, used = run.state.budget, run.state.spent.get(RUN, 0)
    if budget.total and used / budget.total >= budget.warn_ratio:
        text = f"{used:,} of the budget of {budget.total:,} tokens are used"
        _alert(run, ev.Alerted("warning", RUN, budget.total, text))
    for account, limit in {**budget.quotas, RUN: budget.total}.items():
        line, left = _red_line(budget, account), max(0, limit - run.state.spent.get(account, 0))
        if limit and left < line:
            who = "the run" if account == RUN else account
            text = f"{who} has {left:,} tokens left, under its red line of {line:,}"
            _alert(run, ev.Alerted("redline", account, line, text))
    if 0 < budget.total <= used:
        run.halt(Halt(f"the token budget is spent: {used:,} of {budget.total:,}"))


def _red_line(budget: Budget, account: str) -> int:
    default = 0 if account == RUN else budget.redlines.get(ANY_ACCOUNT, 0)
    return budget.redlines.get(account, default)


def _alert(run: Run, alert: ev.Alerted) -> None:
    """Once for each limit. A limit that has been changed is a new one."""
    raised = {(each.kind, each.account, each.limit) for each in run.state.all(ev.Alerted)}
    if (alert.kind, alert.account, alert.limit) not in raised:
        run.record(alert)
