"""Queries on a court's journal: who replied what, and who was given which work."""

from typing import NamedTuple

from msgspec import Struct

from runner.court.events import Charter, Dispatched, Order, PhaseEntered
from runner.court.transitions import Phase
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.roster import MINISTRIES
from runner.model.state import State
from runner.model.status import Outcome
from runner.model.text import listing


class Tasks(NamedTuple):
    by_bureau: dict[str, str]
    kept: list[str]  # beyond `bureausPerMinistry`, and so left to the ministry


class CourtState(Struct, frozen=True):
    state: State

    @property
    def charter(self) -> Charter:
        charter = self.state.last(Charter)
        assert charter, "a court records its charter before anything else"
        return charter

    @property
    def phase(self) -> Phase | None:
        entered = self.state.last(PhaseEntered)
        return entered.phase if entered else None

    def nodes(self, *roles: str) -> list[Node]:
        return [node for node in self.state.nodes.values() if node.role in roles]

    def has_ended(self, node: str) -> bool:
        """Whether it ran to its end, with success or not."""
        return self.state.outcome(node) in (Outcome.DONE, Outcome.FAILED)

    def replies(self, node: str) -> list[ev.Replied]:
        """The node's own, without the advice that was given to it."""
        attempt = self.state.current.get(node)
        return [each for each in attempt.all(ev.Replied) if each.role != "escalate"] if attempt else []

    def replies_since_stall(self, node: str) -> list[ev.Replied]:
        """What came before its last stall was dropped."""
        kept: list[ev.Replied] = []
        for replied in self.replies(node):
            if replied.ending is ev.Ending.STALLED:
                kept.clear()
            else:
                kept.append(replied)
        return kept

    def reply(self, node: str) -> Json | None:
        """The valid reply of a node that is done."""
        replies = self.replies(node) if self.state.outcome(node) is Outcome.DONE else []
        return replies[-1].valid if replies else None

    def failure(self, node: str) -> str | None:
        """Why the node failed, if it did."""
        if self.state.outcome(node) is not Outcome.FAILED:
            return None
        if audit := next(iter(self.failed_audits(node)), None):
            return _audit_problem(audit)
        last = next(reversed(self.replies(node)), None)
        return (last.error or "; ".join(last.faults)) if last else "a step failed"

    def steps(self, office: str) -> list[ev.StepEnded]:
        attempt = self.state.current.get(f"{office}/steps")
        return attempt.all(ev.StepEnded) if attempt else []

    def failed_audits(self, node: str) -> list[ev.Audited]:
        """The node's audits that found a forbidden write, or could not be finished."""
        attempt = self.state.current.get(node)
        return [each for each in attempt.all(ev.Audited) if each.outside or each.error] if attempt else []

    @property
    def violations(self) -> list[str]:
        baseline = self.state.last(ev.TreeRecorded)
        if baseline and baseline.error:
            return [f"the audit is incomplete: {baseline.error}"]
        failed = [audit for audit in self.state.all(ev.Audited) if audit.outside or audit.error]
        # A scan that could not be finished no longer counts once a resume has run its nodes again.
        current = [
            audit for audit in failed if any(audit in self.failed_audits(node) for node in audit.nodes)
        ]
        return [f"{', '.join(audit.nodes)}: {_audit_problem(audit)}" for audit in current]

    @property
    def changed(self) -> list[str]:
        """The paths that the audit saw change, less those that came and went."""
        created, changed = set[str](), set[str]()
        for audit in self.state.all(ev.Audited):
            created |= set(audit.added) - changed
            changed = (changed | set(audit.paths)) - (created & set(audit.removed))
        return sorted(changed)

    def orders(self, ministry: str | None = None) -> list[Order]:
        """Those that have been dispatched."""
        dispatched = self.state.latest("dispatch", Dispatched)
        return [each for each in dispatched.orders if ministry in (None, each.ministry)] if dispatched else []

    @property
    def ministries(self) -> list[str]:
        """Those with orders, in declared order."""
        return [name for name in self.charter.ministries if self.orders(name)]

    def tasks(self, ministry: str) -> Tasks:
        by_bureau: dict[str, list[str]] = {}
        for entry in (self.reply(f"{ministry}/assign") or {}).get("tasks", []):
            by_bureau.setdefault(f"{ministry}/{entry['bureau']}", []).append(entry["task"])
        joined = [(bureau, "\n\n".join(tasks)) for bureau, tasks in by_bureau.items()]
        most = self.charter.bureaus_per_ministry
        return Tasks(dict(joined[:most]), [task for _, task in joined[most:]])

    def bureaus(self, ministry: str) -> list[str]:
        """Those with a task, in the roster's order."""
        assigned = self.tasks(ministry).by_bureau
        return [bureau.id for bureau in MINISTRIES[ministry].bureaus if bureau.id in assigned]


def _audit_problem(audit: ev.Audited) -> str:
    if audit.error:
        return f"the audit is incomplete: {audit.error}"
    return f"forbidden writes: {listing(audit.outside)}"
