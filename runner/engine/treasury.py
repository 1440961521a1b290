"""Holding reported tokens against the budget, the quotas and the red lines."""

from runner.engine.run import Halt, Run
from runner.model import events as ev
from runner.model.budget import ANY_ACCOUNT, RUN, Budget, BudgetChange, Usage
from runner.model.errors import Refused
from runner.model.state import State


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
        raise Refused(
            f"the run has used {used:,} tokens of a budget of {budget.total:,}. "
            f"Raise it: runner resume {state.started.id} --budget N"
        )


def enforce(run: Run) -> None:
    budget, spent = run.state.budget, run.state.spent
    used = spent.get(RUN, 0)
    if budget.total and used >= budget.warn_ratio * budget.total:
        _alert(
            run, "warning", RUN, budget.total, f"{used:,} of the budget of {budget.total:,} tokens are used"
        )
    for account, limit in {**budget.quotas, RUN: budget.total}.items():
        line = budget.redlines.get(account, 0 if account == RUN else budget.redlines.get(ANY_ACCOUNT, 0))
        if limit and line and (left := limit - spent.get(account, 0)) < line:
            who = "the run" if account == RUN else account
            _alert(
                run,
                "redline",
                account,
                line,
                f"{who} has {max(left, 0):,} tokens left, under its red line of {line:,}",
            )
    if 0 < budget.total <= used:
        run.halt(Halt(f"the token budget is spent: {used:,} of {budget.total:,}"))


def _alert(run: Run, kind: str, account: str, limit: int, text: str) -> None:
    """Once for each limit. A limit that has been changed is a new one."""
    if all(
        (each.kind, each.account, each.limit) != (kind, account, limit) for each in run.state.all(ev.Alerted)
    ):
        run.record(ev.Alerted(kind, account, limit, text))
