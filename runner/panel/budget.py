"""Tokens against their limits, as the pages show them."""

from typing import NamedTuple

from runner.engine import receipt
from runner.model import events as ev
from runner.model.budget import RUN
from runner.model.roster import MINISTRIES
from runner.model.state import State


class Account(NamedTuple):
    """A limit of 0 is no limit, and likewise a red line of 0."""

    id: str
    name: str
    used: int | None  # None if no agent reported any
    limit: int
    redline: int
    unreported: bool  # an agent of this account finished a turn without reporting its usage

    @property
    def is_spent(self) -> bool:
        return 0 < self.limit <= (self.used or 0)

    @property
    def is_alarming(self) -> bool:
        return self.is_spent or (self.limit > 0 and self.limit - (self.used or 0) < self.redline)

    @property
    def status(self) -> str:
        if self.is_spent:
            return "spent"
        if self.is_alarming:
            return "past the red line"
        if self.unreported:
            return "unreported" if self.used is None else "partly unreported"
        return "within budget" if self.limit else "no budget"


def accounts(state: State, by_ministry: bool) -> list[Account]:
    """The whole run's comes first."""
    budget, spent = state.budget, state.spent
    unreported = receipt.unreported(state)
    found = [Account(RUN, "Whole run", spent.get(RUN), budget.total, budget.red_line(RUN), bool(unreported))]
    if not by_ministry:
        return found
    for name, ministry in MINISTRIES.items():
        redline = budget.red_line(name)
        is_unreported = any(node.startswith(f"{name}/") for node in unreported)
        quota = budget.quotas.get(name, 0)
        found.append(Account(name, ministry.name, spent.get(name), quota, redline, is_unreported))
    return found


def current_alerts(state: State) -> list[ev.Alerted]:
    """Those about limits that have not been changed since."""
    by_id = {account.id: account for account in accounts(state, by_ministry=True)}

    def is_current(alert: ev.Alerted) -> bool:
        account = by_id[alert.account]
        if alert.kind == "redline":
            return account.is_alarming and account.redline == alert.limit
        return account.limit == alert.limit

    return list(filter(is_current, state.all(ev.Alerted)))
