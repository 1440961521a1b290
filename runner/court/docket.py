"""Where a court stands, and so which nodes are chosen. Pure functions of the state."""

from dataclasses import dataclass

from runner.court.facts import Charter, Dispatched, Order, PhaseEntered, Rescript
from runner.court.moves import Phase
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.roster import MINISTRIES, ministry_of
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import listing

CLOSING = ("censor", "memorial", "reconcile")
_HARSHEST_FIRST = ("upheld", "partly", "dismissed")


def round_of(node: Node) -> int:
    return int(node.id.split("/")[1])


def orders_in(reply: Json) -> tuple[Order, ...]:
    return tuple(Order(each["ministry"], each["task"], each["acceptance"]) for each in reply["orders"])


@dataclass(frozen=True)
class Review:
    round: int
    accept: bool | None
    opinions: list[str]


@dataclass(frozen=True)
class Docket:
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

    def nodes(self, role: str) -> list[Node]:
        return [node for node in self.state.nodes.values() if node.role == role]

    def replies(self, node: str) -> list[ev.Replied]:
        """The node's own, without the advice that was given to it."""
        attempt = self.state.current.get(node)
        return [each for each in attempt.all(ev.Replied) if each.role != "escalate"] if attempt else []

    def reply(self, node: str) -> Json | None:
        replies = self.replies(node)
        return replies[-1].valid if replies and self.state.outcome(node) is Outcome.DONE else None

    def failure(self, node: str) -> str | None:
        replies = self.replies(node)
        if self.state.outcome(node) is not Outcome.FAILED:
            return None
        return (replies and (replies[-1].error or "; ".join(replies[-1].faults))) or "it broke the audit"

    @property
    def violations(self) -> list[str]:
        found = [
            f"the audit is incomplete: {each.error}"
            for each in self.state.all(ev.TreeRecorded)[-1:]
            if each.error
        ]
        current = (audit for attempt in self.state.current.values() for audit in attempt.all(ev.Audited))
        for audit in dict.fromkeys(each for each in current if each.error or each.outside):
            what = (
                f"the audit is incomplete: {audit.error}"
                if audit.error
                else f"forbidden writes: {listing(audit.outside)}"
            )
            found.append(f"{', '.join(audit.nodes)}: {what}")
        return found

    # Deliberation

    @property
    def is_edict(self) -> bool:
        return "triage" not in self.state.nodes or (self.reply("triage") or {}).get("kind") == "edict"

    def drafts(self, round_: int) -> list[Json]:
        return list(filter(None, (self.reply(n.id) for n in self.nodes("draft") if round_of(n) == round_)))

    def is_drafted_in(self, round_: int) -> bool:
        return not self.charter.written and (round_ == 1 or self._ruling(round_ - 1) is False)

    def orders_under_review(self, round_: int) -> tuple[Order, ...]:
        """Empty if drafting gave none."""
        if not self.is_drafted_in(round_):
            return self.charter.written or self.orders_under_review(round_ - 1)
        drafts = self.drafts(round_)
        reply = self.reply(f"merge/{round_}") if len(drafts) > 1 else next(iter(drafts), None)
        return orders_in(reply) if reply else ()

    @property
    def reviews(self) -> list[Review]:
        held = (
            node
            for node in self.nodes("review")
            if self.state.outcome(node.id) in (Outcome.DONE, Outcome.FAILED)
        )
        return [
            Review(round_of(node), self._ruling(round_of(node)), self._opinions(node.id)) for node in held
        ]

    def _ruling(self, round_: int) -> bool | None:
        node = f"review/{round_}"
        if any((each.reply or {}).get("accept") is False for each in self.replies(node)):
            return False  # a veto stands, whatever else was wrong with the reply
        return True if self.reply(node) else None

    def _opinions(self, node: str) -> list[str]:
        given: object = next(
            filter(None, ((each.reply or {}).get("opinions") for each in reversed(self.replies(node)))), []
        )
        return list(map(str, given)) if isinstance(given, list) else [str(given)]

    @property
    def accepted(self) -> tuple[Order, ...]:
        """The orders that the chancellery approved; empty if it has not."""
        return next((self.orders_under_review(each.round) for each in self.reviews if each.accept), ())

    @property
    def is_approved(self) -> bool:
        rescript = self.state.last(Rescript)
        by_person = "approval" not in self.state.nodes or (rescript is not None and rescript.approved)
        return bool(self.accepted) and by_person

    # Work

    def orders(self, ministry: str | None = None) -> list[Order]:
        dispatched = self.state.latest("dispatch", Dispatched)
        return [
            order for order in (dispatched.orders if dispatched else ()) if ministry in (None, order.ministry)
        ]

    @property
    def ministries(self) -> list[str]:
        """Those with orders, in declared order."""
        return [name for name in self.charter.ministries if self.orders(name)]

    def tasks(self, ministry: str) -> tuple[dict[str, str], list[str]]:
        """What the ministry handed to each bureau, and what was beyond `bureausPerMinistry`."""
        by_bureau: dict[str, list[str]] = {}
        for entry in (self.reply(f"{ministry}/assign") or {}).get("tasks", []):
            by_bureau.setdefault(f"{ministry}/{entry['bureau']}", []).append(entry["task"])
        joined = [(bureau, "\n\n".join(tasks)) for bureau, tasks in by_bureau.items()]
        most = self.charter.bureaus_per_ministry
        return dict(joined[:most]), [task for _, task in joined[most:]]

    def bureaus(self, ministry: str) -> list[str]:
        return [bureau.id for bureau in MINISTRIES[ministry].bureaus if bureau.id in self.tasks(ministry)[0]]

    @property
    def charges(self) -> list[Json]:
        """Each with its ruling; `open` where there is none."""
        rulings = (self.reply("reconcile") or {}).get("rulings") or []
        charges = []
        for each in (self.reply("censor") or {}).get("impeachments", []):
            own = [
                r
                for r in rulings
                if _same(r["charge"], each["charge"]) and r.get("ministry") in (None, each["ministry"])
            ]
            ruled = min(
                own, key=lambda r: _HARSHEST_FIRST.index(r["ruling"]), default={"ruling": "open", "why": None}
            )
            charges.append(
                {
                    "ministry": each["ministry"],
                    "charge": each["charge"],
                    "ruling": ruled["ruling"],
                    "why": ruled["why"],
                }
            )
        return charges

    @property
    def missing(self) -> list[str]:
        """The best-effort nodes that were called for, and have not delivered."""
        wanted = (node for node in self.state.nodes.values() if node.role in ("bureau", "ministry", *CLOSING))
        return [node.id for node in wanted if self.is_chosen(node) and self.reply(node.id) is None]

    # The course of the whole

    def is_chosen(self, node: Node) -> bool:
        ministry = ministry_of(node.office)
        match node.role:
            case "triage":
                return True
            case "steps":
                return self.is_chosen(
                    next(each for each in self.state.nodes.values() if node.id in each.after)
                )
            case "draft":
                return self.is_edict and self.is_drafted_in(round_of(node))
            case "merge":
                return len(self.drafts(round_of(node))) > 1
            case "review":
                earlier = [each.accept for each in self.reviews if each.round < round_of(node)]
                settled = True in earlier or (bool(self.charter.written) and False in earlier)
                return not settled and bool(self.orders_under_review(round_of(node)))
            case "approval":
                return bool(self.accepted)
            case "dispatch":
                return self.is_approved
            case "bureau":
                return node.id in self.tasks(ministry or "")[0]
        return bool(self.orders(ministry))

    def conclusion(self) -> tuple[Status, str | None]:
        """The status of a court whose plan has run its course, and why, unless it is `done`."""
        if violations := self.violations:
            return Status.FAILED, "; ".join(violations)
        if not self.is_edict:
            if self.reply("triage"):
                return Status.DECLINED, "triage found no task in the edict"
            return Status.FAILED, f"triage gave no valid reply: {self.failure('triage')}"
        if not self.orders():
            return self._without_orders()
        standing = [each for each in self.charges if each["ruling"] != "dismissed"]
        if standing and self.charter.fail_on_impeachment:
            return (
                Status.FAILED,
                f"charges stand against {listing(dict.fromkeys(e['ministry'] for e in standing))}",
            )
        if missing := self.missing:
            return Status.PARTIAL, "; ".join(
                f"{node} did not deliver: {self.failure(node)}" for node in missing
            )
        return Status.DONE, None

    def _without_orders(self) -> tuple[Status, str]:
        if self.accepted:
            return Status.REJECTED, "a person rejected the orders"
        for round_ in map(round_of, self.nodes("review")):
            if self.is_drafted_in(round_) and not self.orders_under_review(round_):
                drafting = [
                    node
                    for role in ("draft", "merge")
                    for node in self.nodes(role)
                    if round_of(node) == round_
                ]
                why = listing(dict.fromkeys(filter(None, (self.failure(node.id) for node in drafting))))
                return Status.FAILED, f"drafting gave no valid orders: {why}"
        if any(review.accept is False for review in self.reviews):
            return Status.REJECTED, "no round of review approved the orders"
        return Status.FAILED, f"no review gave a ruling: {self.failure('review/1')}"


def _same(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()
