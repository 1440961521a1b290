"""All that the service and the front ends need to know about a kind of document.

Every command imports each kind's `kind.py`, so its methods import the rest of the kind when called.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import TYPE_CHECKING

from msgspec import Struct

from runner.model.codec import Json
from runner.model.status import Status

if TYPE_CHECKING:
    from runner.document.load import Document
    from runner.engine.procedure import Procedure
    from runner.model.events import Origin
    from runner.model.report import JUnitCase, Report
    from runner.model.state import State
    from runner.store.evidence import Evidence


class Action(StrEnum):
    """What a person can do to a run."""

    STOP = "stop"
    RESUME = "resume"
    APPROVE = "approve"
    BUDGET = "budget"
    DISMISS = "dismiss"
    REOPEN = "reopen"


class TokenUse(Struct, frozen=True):
    used: int | None  # None if no agent reported any
    budget: int  # 0 is no limit

    @property
    def is_spent(self) -> bool:
        return 0 < self.budget <= (self.used or 0)


class Row(Struct, frozen=True):
    """One step, role or office."""

    name: str
    status: str


class Summary(Struct, frozen=True):
    """A result in short, in the same shape for every kind."""

    rows: tuple[Row, ...]
    verdict: str | None = None
    totals: tuple[str, ...] = ()  # such as "3 done" or "score 0.8"
    tokens: TokenUse | None = None
    next_action: Action | None = None  # what the run is waiting for


class Kind(ABC):
    name: str  # also that of its schema and of its package
    identifying_key: str
    result_file: str
    approval_question = "Approve?"  # what the terminal asks when the run waits for a person
    has_agents = False  # and so roles, a token budget and an audit of the workspace
    has_gate = False  # a verdict that `verify` can recompute
    has_offices = False  # and so quotas, `dismiss`, `reopen` and the master switch

    @abstractmethod
    def compile(self, document: Document, origin: Origin) -> Procedure: ...

    @abstractmethod
    def result(self, state: State, evidence: Evidence) -> Json:
        """The content of the result file."""

    @abstractmethod
    def summary(self, result: Json) -> Summary: ...

    @abstractmethod
    def report(self, result: Json, state: State, evidence: Evidence) -> Report:
        """What the run has to tell its reader."""

    @abstractmethod
    def junit_suites(self, result: Json, state: State, evidence: Evidence) -> dict[str, list[JUnitCase]]:
        """The JUnit cases of the run, by the name of their suite."""

    def register_events(self) -> None:  # noqa: B027 - a kind need not have events of its own
        """Import the module that defines them."""

    def actions(self, status: Status) -> set[Action]:
        """What a run with this status allows. The service can still refuse, and then says why."""
        actions = set()
        if status is Status.RUNNING:
            actions.add(Action.STOP)
        elif not status.succeeded:
            actions.add(Action.RESUME)
        if status is Status.AWAITING_APPROVAL:
            actions.add(Action.APPROVE)
        if self.has_agents and not status.succeeded:
            actions.add(Action.BUDGET)
        return actions


def awaited_action(status: Status) -> Action | None:
    """What a paused run is waiting for."""
    if status is Status.AWAITING_APPROVAL:
        return Action.APPROVE
    if status.paused or status is Status.PARTIAL:
        return Action.RESUME
    return None
