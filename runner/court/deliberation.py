"""From the edict to approved orders: triage, the rounds of drafting and review, and a person's ruling."""

from msgspec import Struct

from runner.court.contracts import is_veto
from runner.court.events import Order, Rescript, orders_in
from runner.court.state import CourtState
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node


def round_of(node: Node) -> int:
    return int(node.id.split("/")[1])


def _opinions_in(reply: Json) -> list[str]:
    given = reply.get("opinions") or []
    return list(map(str, given)) if isinstance(given, list) else [str(given)]


class Review(Struct, frozen=True):
    round: int
    accept: bool | None  # None is no ruling
    opinions: list[str]


class Deliberation(Struct, frozen=True):
    court: CourtState

    @property
    def is_edict(self) -> bool:
        if "triage" not in self.court.state.nodes:
            return True
        return (self.court.reply("triage") or {}).get("kind") == "edict"

    def in_round(self, round_: int, *roles: str) -> list[str]:
        return [node.id for node in self.court.nodes(*roles) if round_of(node) == round_]

    def is_drafted_in(self, round_: int) -> bool:
        """A round without a ruling is followed by another review of the same orders."""
        if self.court.charter.written or not self.is_edict:
            return False
        return round_ == 1 or self._ruling(round_ - 1) is False

    def drafts(self, round_: int) -> list[Json]:
        return [reply for node in self.in_round(round_, "draft") if (reply := self.court.reply(node))]

    def orders_under_review(self, round_: int) -> tuple[Order, ...]:
        """Empty if drafting gave none."""
        if written := self.court.charter.written:
            return written
        if round_ > 1 and not self.is_drafted_in(round_):
            return self.orders_under_review(round_ - 1)
        drafts = self.drafts(round_)
        reply = self.court.reply(f"merge/{round_}") if len(drafts) > 1 else next(iter(drafts), None)
        return orders_in(reply) if reply else ()

    def is_reviewed_in(self, round_: int) -> bool:
        earlier = [self._ruling(each) for each in range(1, round_)]
        vetoed_for_good = bool(self.court.charter.written) and False in earlier
        return not (True in earlier or vetoed_for_good) and bool(self.orders_under_review(round_))

    @property
    def reviews(self) -> list[Review]:
        return [
            Review(round_of(node), self._ruling(round_of(node)), self._opinions(node.id))
            for node in self.court.nodes("review")
            if self.court.has_ended(node.id)
        ]

    @property
    def proposed(self) -> tuple[Order, ...]:
        """The latest orders to have been put to the chancellery, whatever it made of them."""
        rounds = map(round_of, reversed(self.court.nodes("review")))
        return next(filter(None, map(self.orders_under_review, rounds)), ())

    @property
    def accepted(self) -> tuple[Order, ...]:
        """The orders that the chancellery approved; empty if it has not."""
        return next((self.orders_under_review(each.round) for each in self.reviews if each.accept), ())

    @property
    def is_approved(self) -> bool:
        state = self.court.state
        rescript = state.last(Rescript)
        by_person = "approval" not in state.nodes or (rescript is not None and rescript.approved)
        return by_person and bool(self.accepted)

    def earlier_veto(self, node: Node) -> ev.Replied | None:
        """One that this review gave before a stop or a crash cut it short. It is not asked again."""
        replies = self.court.state.all(ev.Replied) if node.role == "review" else []
        for each in replies:
            if (each.node, each.role) == (node.id, node.role) and is_veto(each.gist):
                veto = {"accept": False, "opinions": _opinions_in(each.gist)}
                return ev.Replied(node.id, node.role, ev.Ending.REPLIED, veto)
        return None

    def _ruling(self, round_: int) -> bool | None:
        node = f"review/{round_}"
        if any(map(is_veto, self._replies(node))):
            return False  # a veto stands, whatever else was wrong with the reply
        return True if self.court.reply(node) else None

    def _opinions(self, node: str) -> list[str]:
        return next(filter(None, map(_opinions_in, reversed(self._replies(node)))), [])

    def _replies(self, node: str) -> list[Json]:
        return [each.gist for each in self.court.replies(node)]
