"""What a journal holds. Class and field names are the format on disk: add, but never rename."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar

from runner.model.budget import Budget, Usage
from runner.model.codec import Id, Json
from runner.model.plan import Plan
from runner.model.status import Outcome, Status


@dataclass(frozen=True)
class Event:
    types: ClassVar[dict[str, type["Event"]]] = {}

    at: float = field(default_factory=time.time, kw_only=True)

    def __init_subclass__(cls) -> None:
        Event.types[cls.__name__] = cls


@dataclass(frozen=True)
class NodeEvent(Event):
    """Belongs to the current attempt at `node`."""

    node: Id


@dataclass(frozen=True)
class WorktreeOrigin:
    """Where a run's private worktree comes from."""

    checkout: Id  # the top of the user's working tree
    commit: Id
    branch: Id | None = None  # the name that was asked for
    makes_branch: bool = True
    repository: Id | None = None  # git's own folder, which outlives a checkout that is a linked worktree


@dataclass(frozen=True)
class Approval:
    """A person's approval, given before the run, of the findings that have this digest."""

    digest: Id
    by: str


@dataclass(frozen=True)
class Origin:
    """How to load a run's document again."""

    directory: Id
    source: Id
    inputs: dict[str, str] = field(default_factory=dict)
    agent: Id | None = None
    policy_commit: Id | None = None
    working_tree: bool = False  # the change is the working tree as it stands, committed or not
    worktree: WorktreeOrigin | None = None
    base: Id | None = None  # replaces the document's
    only: tuple[Id, ...] = ()  # the steps, or the one part of a gate, that run
    approval: Approval | None = None


@dataclass(frozen=True)
class Stored:
    """A text kept in the run's folder under its SHA-256."""

    name: str
    blob: Id


@dataclass(frozen=True)
class RunStarted(Event):
    format_version: int
    runner_version: Id
    id: Id
    kind: Id
    title: str
    origin: Origin
    workspace: Id
    plan: Plan
    sources: tuple[Stored, ...]
    digest: Id
    fingerprint: Id
    limits: dict[str, str]
    budget: Budget  # as the document has it
    memorial_template: Id | None = None
    reopens: Id | None = None
    carried: int = 0
    merged: bool = False  # made from the runs of a gate's parts


@dataclass(frozen=True)
class Launched(Event):
    """A process began to run it: at its start, and at each resume."""

    pid: int
    terminal_mode: Id
    terminal_fallback: str | None
    door: Id | None = None  # "panel" or "mcp", if one of those servers started it


@dataclass(frozen=True)
class OnBranch(Event):
    """The run began on this branch of the user's checkout, or switched to it. None is a detached HEAD."""

    name: Id | None


@dataclass(frozen=True)
class Resumed(Event):
    superseded: tuple[Id, ...]
    limits: dict[str, str]
    budget: Budget  # as the document has it now
    changed_limits: tuple[str, ...] = ()
    changed_files: tuple[str, ...] = ()
    own_delta: Id | None = None  # the ledger's list of what interrupted nodes changed
    other_delta: Id | None = None  # and of what anyone else did
    commit: Id | None = None
    start: Id | None = None
    note: str | None = None
    workspace: Id | None = None  # a link may lead to it by now


@dataclass(frozen=True)
class Superseded(Event):
    """The current attempts at these nodes no longer count, and the nodes run again."""

    nodes: tuple[Id, ...]


@dataclass(frozen=True)
class Reinstated(Event):
    """At these nodes, the attempts that the last `Superseded` replaced count again."""

    nodes: tuple[Id, ...]


@dataclass(frozen=True)
class Published(Event):
    """The result files, as they were written after the event before this one."""

    digests: dict[str, Id]


@dataclass(frozen=True)
class Committed(Event):
    """The files that were judged are in this commit. A branch may not name it yet."""

    commit: Id


@dataclass(frozen=True)
class BranchMade(Event):
    name: Id
    commit: Id
    diffstat: str = ""


@dataclass(frozen=True)
class RunEnded(Event):
    status: Status
    reason: str | None = None
    signal: int | None = None


@dataclass(frozen=True)
class Warned(Event):
    text: str


@dataclass(frozen=True)
class NodeStarted(NodeEvent):
    pass


@dataclass(frozen=True)
class NodeEnded(NodeEvent):
    outcome: Outcome


@dataclass(frozen=True)
class NodeWarned(NodeEvent):
    text: str


@dataclass(frozen=True)
class Spawned(NodeEvent):
    """Enough to recognise the process after a crash, when its pid may have been reused."""

    pid: int
    born: float


@dataclass(frozen=True)
class StepStarted(NodeEvent):
    index: int
    log: Id


@dataclass(frozen=True)
class StepEnded(NodeEvent):
    index: int
    status: Outcome
    log: Id | None = None
    log_digest: Id | None = None
    exit_code: int | None = None
    signal: Id | None = None
    timed_out: bool = False
    pid: int | None = None
    duration_ms: int = 0
    attempts: int = 0
    output: str = ""
    reason: str | None = None


class Ending(StrEnum):
    """How an agent's turn ended."""

    REPLIED = "replied"
    CRASHED = "crashed"
    TIMED_OUT = "timed out"
    STALLED = "stalled"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class TurnStarted(NodeEvent):
    turn: Id
    role: Id
    speaker: Id  # the role or office whose session this is
    session: Id
    agent: str
    brief: Id


@dataclass(frozen=True)
class SessionNamed(NodeEvent):
    """The back end's own name for a session, by which a later turn continues it."""

    session: Id
    handle: Id


@dataclass(frozen=True)
class UsageReported(NodeEvent):
    usage: Usage
    account: Id | None = None


@dataclass(frozen=True)
class TurnEnded(NodeEvent):
    turn: Id
    ending: Ending
    raw: Id
    metered: bool
    error: str | None = None


@dataclass(frozen=True)
class Replied(NodeEvent):
    """The result of one turn."""

    role: Id
    ending: Ending
    reply: Json | None
    faults: tuple[str, ...] = ()
    repaired: bool = False
    error: str | None = None
    text: str = ""  # the end of the raw reply, when the reply is not valid
    legible: dict[str, str] = field(
        default_factory=dict
    )  # where there is no `reply`, the fields that can be read

    @property
    def gist(self) -> Json:
        """What the agent stated, also in a reply that is not valid."""
        return self.reply or self.legible

    @property
    def valid(self) -> Json | None:
        return self.reply if self.ending is Ending.REPLIED and not self.faults else None


@dataclass(frozen=True)
class SkillsOffered(NodeEvent):
    names: tuple[str, ...]


@dataclass(frozen=True)
class BudgetSet(Event):
    budget: Budget


@dataclass(frozen=True)
class Alerted(Event):
    kind: Id
    account: Id
    limit: int
    text: str


@dataclass(frozen=True)
class TreeRecorded(Event):
    """The audit's baseline, or why there is none."""

    files: int
    commit: Id | None
    error: str | None = None


@dataclass(frozen=True)
class AuditOpened(NodeEvent):
    writes: tuple[Id, ...] | None


@dataclass(frozen=True)
class Audited(Event):
    """What changed while `nodes` were running. `outside` is the part that they had no right to."""

    nodes: tuple[Id, ...]
    closed: tuple[Id, ...]  # those that had finished when the scan began
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()
    delta: Id | None = None
    error: str | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        return self.added + self.removed + self.changed


@dataclass(frozen=True)
class Restored(Event):
    nodes: tuple[Id, ...]
    restored: tuple[str, ...]
    failed: tuple[str, ...]
    created: tuple[str, ...]
    saved: str | None
    delta: Id | None
