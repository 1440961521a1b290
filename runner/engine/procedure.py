"""What the engine needs from a kind of document."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.model.budget import Budget
from runner.model.errors import Problem
from runner.model.events import Event, RunEnded
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Outcome
from runner.model.step import Step

if TYPE_CHECKING:
    from runner.audit.drift import Drift
    from runner.audit.scanner import Watch
    from runner.engine.run import Run


@dataclass(frozen=True)
class Resume:
    """What a person asked for in taking a run up again."""

    start: str | None = None
    note: str | None = None
    budget: int | None = None
    approved: bool | None = None


@dataclass(frozen=True)
class Redo:
    nodes: set[str]  # that a resume runs again
    facts: Sequence[Event] = ()  # to record once it has been accepted


class Procedure(ABC):
    """A compiled document."""

    document: Document
    plan: Plan
    steps: Sequence[Step]
    warnings: Sequence[Problem] = ()
    budget: Budget = Budget()
    watch: "Watch | None" = None
    time_limit: float = 0.0

    @property
    def agents(self) -> dict[str, AgentSpec]:
        """The agent of each role that is played by more than its steps."""
        return {}

    def check_ready(self) -> None:  # noqa: B027 - most kinds have nothing to check
        """Refuse a document that is valid but cannot run as it was called."""

    def opening(self) -> list[Event]:
        """Facts to record before the first node."""
        return []

    def skip_outcome(self, node: Node, state: State) -> Outcome | None:
        """SKIPPED or BLOCKED if the node is not to run. Asked once all before it have ended."""
        return None

    @abstractmethod
    async def perform(self, node: Node, run: "Run") -> Outcome: ...

    @abstractmethod
    def conclude(self, run: "Run") -> RunEnded:
        """The end of a run that went through its plan without a halt."""

    @abstractmethod
    def to_redo(self, run: "Run", request: Resume, drift: "Drift | None") -> Redo:
        """Raises Refused if there may be no resume. `drift` is None where nothing is audited."""
