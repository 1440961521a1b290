"""What a court records beyond the engine's events."""

from dataclasses import dataclass

from runner.court.transitions import Phase
from runner.model.codec import Id, Json
from runner.model.events import Event, NodeEvent


@dataclass(frozen=True)
class Order:
    ministry: Id
    task: str
    acceptance: str


def orders_in(draft: Json) -> tuple[Order, ...]:
    return tuple(
        Order(each["ministry"], each["task"], each["acceptance"]) for each in draft.get("orders", [])
    )


@dataclass(frozen=True)
class Charter(Event):
    """The document's settings that decide which nodes run, and how the court ends."""

    edict: str
    context: str | None
    ministries: tuple[Id, ...]
    written: tuple[Order, ...]
    bureaus_per_ministry: int
    fail_on_impeachment: bool
    verdict: bool = False  # whether the memorial is asked for one
    fail_on_verdict: bool = False


@dataclass(frozen=True)
class ChangeRecorded(Event):
    """The change under review. Both fields are None if the document's `change` names no commits."""

    description: str | None = None
    blob: Id | None = None


@dataclass(frozen=True)
class PhaseEntered(Event):
    phase: Phase


@dataclass(frozen=True)
class Rescript(Event):
    """A person's ruling on the orders."""

    approved: bool
    note: str | None


@dataclass(frozen=True)
class Dispatched(NodeEvent):
    orders: tuple[Order, ...]


@dataclass(frozen=True)
class Stalled(NodeEvent):
    action: Id  # retry, escalate or rollback
    office: Id | None = None  # that was asked for advice
    advice: str | None = None
    files: tuple[str, ...] = ()  # that a rolled-back attempt had changed


@dataclass(frozen=True)
class EvidenceMissing(NodeEvent):
    paths: tuple[str, ...]
