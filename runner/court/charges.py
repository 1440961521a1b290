"""The censorate's charges, and the rulings on them."""

from msgspec import Struct

from runner.court.contracts import charges_in
from runner.court.state import CourtState
from runner.model.codec import Json

_HARSHEST_FIRST = ("upheld", "partly", "dismissed")


class Charge(Struct, frozen=True):
    ministry: str
    charge: str
    ruling: str = "open"
    why: str | None = None

    @property
    def stands(self) -> bool:
        return self.ruling != "dismissed"


def charges_brought(court: CourtState) -> list[Json]:
    """A well-formed charge counts even if the rest of the censorate's reply was not."""
    replies = [each.reply for each in court.replies_since_stall("censor") if each.reply]
    return charges_in(replies[-1]) if replies else []


def charges(court: CourtState) -> list[Charge]:
    rulings = (court.reply("reconcile") or {}).get("rulings") or []
    return [_with_ruling(each["ministry"], each["charge"], rulings) for each in charges_brought(court)]


def _with_ruling(ministry: str, charge: str, rulings: list[Json]) -> Charge:
    own = [
        each
        for each in rulings
        if _words(each["charge"]) == _words(charge) and (each.get("ministry") or ministry) == ministry
    ]
    if not own:
        return Charge(ministry, charge)
    harshest = min(own, key=lambda each: _HARSHEST_FIRST.index(each["ruling"]))
    return Charge(ministry, charge, harshest["ruling"], harshest["why"])


def _words(text: str) -> list[str]:
    return text.casefold().split()
