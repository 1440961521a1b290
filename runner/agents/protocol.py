"""All that a back end has to provide, and all that it is given.

A back end only carries words. Replies are validated, repaired, timed, budgeted and audited outside it.
"""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from runner.agents.spec import AgentSpec
from runner.model.budget import Usage
from runner.model.codec import Json
from runner.terminal.supervisor import Launch, Supervisor

if TYPE_CHECKING:
    from runner.model.globs import Scope


class AgentError(Exception):
    """The turn gave no reply. The message names the cause."""


@dataclass(frozen=True)
class AgentContext:
    """One role or office at one node: who it is and what it may do."""

    run: str
    node: str
    role: str
    office: str | None
    session: str  # the runner's id for it
    handle: str | None  # the back end's own id, if an earlier node's turn named one
    workspace: Path
    scope: "Scope"
    scratch: Path
    memory: Path  # private to this session, for what a back end must carry to a later turn
    launch: Launch  # folder, environment and sandbox for its processes: replace `argv`
    supervisor: Supervisor
    unrestricted_ok: bool  # `unsandboxedFallback`
    key_variables: frozenset[str] = frozenset()  # every `apiKeyEnv` in the run, this agent's or not

    @property
    def sandboxed(self) -> bool:
        return self.launch.writable is not None


@dataclass(frozen=True)
class Turn:
    kind: str  # work, repair, final or question
    brief: str
    schema: Json
    citations: tuple[str, ...]
    facts: Json


class Observer(Protocol):
    """Told what happens during a turn. Every call counts as activity."""

    def activity(self, text: str = "") -> None:
        """`text`, if any, is shown in the live view."""

    def said(self, text: str) -> None:
        """All of the answer so far. It is kept, marked incomplete, if the turn does not finish."""

    def usage(self, usage: Usage) -> None:
        """Tokens that have not been reported before."""

    def session_named(self, handle: str) -> None: ...

    def tool_call(self, description: str) -> AbstractContextManager[None]:
        """While this is open the turn cannot be taken for stalled."""


class Session(Protocol):
    async def reply(self, turn: Turn, observer: Observer) -> str:
        """The agent's answer, which should hold a JSON object. Raises AgentError. May be cancelled."""


class Backend(Protocol):
    """Each back end's module is one of these."""

    def missing(self, spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
        """The program, key or package without which this agent cannot run, as a sentence."""

    def state_paths(self, spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
        """Where the agent keeps its own state, which the sandbox must let it write."""

    def connect(self, spec: AgentSpec, context: AgentContext) -> AbstractAsyncContextManager[Session]:
        """A session for one turn and its repair. On leaving it, all of its processes have ended."""
