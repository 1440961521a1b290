"""What the engine needs from a compiled document."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.engine.context import RunContext
from runner.engine.runtime import Runtime
from runner.model.budget import Budget
from runner.model.errors import Problem, Refused
from runner.model.events import Event, RunEnded
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Outcome
from runner.model.step import Step

if TYPE_CHECKING:
    from runner.audit.drift import Drift
    from runner.audit.scanner import Watch


class Resume(Struct, frozen=True):
    """The options of one `resume` or `approve`."""

    start: str | None = None
    note: str | None = None
    budget: int | None = None
    approved: bool | None = None
    digest: str | None = None  # of the findings that the person saw


class Redo(Struct, frozen=True):
    nodes: set[str]  # to run again
    events: Sequence[Event] = ()  # to record before they do


class Procedure(ABC):
    """A compiled document: its plan, and how to run each node of it."""

    document: Document
    plan: Plan
    steps: Sequence[Step]
    warnings: Sequence[Problem] = ()
    budget: Budget = Budget()
    watch: "Watch | None" = None
    time_limit: float = 0.0

    @property
    def agents(self) -> dict[str, AgentSpec]:
        """The agent of each role that has one."""
        return {}

    def prepare(self, environ: Mapping[str, str], home: Path) -> Runtime:
        """Raises Refused if the document is valid, but cannot run here as it was called."""
        return Runtime(self.document, self.agents, self.steps, environ, home)

    def part_names(self) -> list[str]:
        """The parts that can run on separate machines. Raises Refused if there are none."""
        raise Refused(f"a {self.document.kind} cannot run in parts")

    def first_events(self) -> list[Event]:
        """What to record before the first node."""
        return []

    def skip_outcome(self, node: Node, run: RunContext) -> Outcome | None:
        """SKIPPED or BLOCKED if the node is not to run. Asked when all nodes before it have ended."""
        return None

    @abstractmethod
    async def perform(self, node: Node, run: RunContext) -> Outcome: ...

    def start_next_round(self, run: RunContext) -> bool:
        """Asked each time that the plan has ended. True if it has superseded nodes, which then run again."""
        return False

    @abstractmethod
    def conclude(self, state: State) -> RunEnded:
        """The end of a run that went through its plan without a halt."""

    @abstractmethod
    def to_redo(self, run: RunContext, request: Resume, drift: "Drift | None") -> Redo:
        """What a resume runs again. Raises Refused if there may be none. Only an audited run has `drift`."""
