"""What a back end must provide, and what it is given.

A back end only delivers the brief and returns the reply. The engine validates, repairs, times and audits.
"""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from runner.agents.spec import AgentSpec
from runner.model.budget import Usage
from runner.model.codec import Json
from runner.terminal.masker import Masker
from runner.terminal.supervisor import Launch, Supervisor

if TYPE_CHECKING:
    from runner.model.globs import Scope


class AgentError(Exception):
    """The turn gave no reply. The message names the cause."""


class AgentContext(Struct, frozen=True):
    """One role or office at one node: who it is and what it may do."""

    run: str
    node: str
    role: str
    office: str | None
    session: str  # the runner's id for the session
    handle: str | None  # the back end's own id for it, if an earlier turn reported one
    workspace: Path
    scope: "Scope"
    scratch: Path
    session_dir: Path  # private to this session, for files that a later turn needs
    launch: Launch  # the folder, environment and sandbox for its processes: replace `argv`
    supervisor: Supervisor
    strict_sandbox: bool
    unsandboxed_fallback: bool  # the role may run even if its back end cannot be restricted
    hidden_variables: frozenset[str]  # credentials that the agent's commands must not get
    masker: Masker

    @property
    def sandboxed(self) -> bool:
        return self.launch.writable is not None


class Turn(Struct, frozen=True):
    kind: str  # work, repair, final or question
    brief: str
    schema: Json  # the JSON Schema of the reply
    citations: tuple[str, ...]
    facts: Json  # the content of the brief as data, for a `command` agent


class Observer(Protocol):
    """Receives what happens during a turn. Every call counts as activity."""

    def activity(self, text: str = "") -> None:
        """`text`, if any, is shown in the live view."""

    def said(self, text: str) -> None:
        """The whole reply so far. If the turn does not finish, it is kept and marked incomplete."""

    def usage(self, usage: Usage) -> None:
        """Tokens that have not been reported before."""

    def session_named(self, handle: str) -> None:
        """The back end's id for the session. Later turns get it as `AgentContext.handle`."""

    def tool_call(self, description: str) -> AbstractContextManager[None]:
        """While this is open, the turn does not count as stalled."""


class Session(Protocol):
    async def reply(self, turn: Turn, observer: Observer) -> str:
        """The agent's answer, which should contain a JSON object. Raises AgentError. May be cancelled."""


class Backend(Protocol):
    """The functions of a back end's module."""

    def missing(self, spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
        """A sentence that names the program, key or package that this agent lacks, if it lacks one."""

    def credentials(self, spec: AgentSpec, env: Mapping[str, str]) -> frozenset[str]:
        """The variables that this agent logs in with, besides `apiKeyEnv` and `keys.KEY_VARIABLES`."""

    def state_paths(self, spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
        """Where the agent keeps its own state. The sandbox lets it write there."""

    def connect(self, spec: AgentSpec, context: AgentContext) -> AbstractAsyncContextManager[Session]:
        """A session for one turn and its repair. When it is closed, all of its processes have ended."""
