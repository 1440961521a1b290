"""What a court records beyond the engine's events."""

from msgspec import Struct

from runner.court.transitions import Phase
from runner.model.codec import Id, Json
from runner.model.events import Event, NodeEvent


class Order(Struct, frozen=True):
    ministry: Id
    task: str
    acceptance: str


def orders_in(draft: Json) -> tuple[Order, ...]:
    return tuple(
        Order(each["ministry"], each["task"], each["acceptance"]) for each in draft.get("orders", [])
    )


class Charter(Event, frozen=True):
    """The document's settings that decide which nodes run, and how the court ends."""

    edict: str
    context: str | None
    ministries: tuple[Id, ...]
    written: tuple[Order, ...]
    bureaus_per_ministry: int
    fail_on_impeachment: bool
    verdict: bool = False  # whether the memorial is asked for one
    fail_on_verdict: bool = False


class ChangeRecorded(Event, frozen=True):
    """The change under review. Both fields are None if the document's `change` names no commits."""

    description: str | None = None
    blob: Id | None = None


class PhaseEntered(Event, frozen=True):
    phase: Phase


class Rescript(Event, frozen=True):
    """A person's ruling on the orders."""

    approved: bool
    note: str | None


class Dispatched(NodeEvent, frozen=True):
    orders: tuple[Order, ...]


class Stalled(NodeEvent, frozen=True):
    action: Id  # retry, escalate or rollback
    office: Id | None = None  # that was asked for advice
    advice: str | None = None
    files: tuple[str, ...] = ()  # that a rolled-back attempt had changed


class EvidenceMissing(NodeEvent, frozen=True):
    paths: tuple[str, ...]
