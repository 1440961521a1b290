"""What a journal holds. Class and field names are the format on disk: add, but never rename."""

import time
from enum import StrEnum
from typing import ClassVar

from msgspec import Struct, field

from runner.model.budget import Budget, Usage
from runner.model.codec import Id, Json
from runner.model.plan import Plan
from runner.model.status import Outcome, Status


class Event(Struct, frozen=True, kw_only=True):
    types: ClassVar[dict[str, type["Event"]]] = {}

    at: float = field(default_factory=time.time)

    def __init_subclass__(cls) -> None:
        Event.types[cls.__name__] = cls


class NodeEvent(Event, frozen=True):
    """Belongs to the current attempt at `node`."""

    node: Id


class WorktreeOrigin(Struct, frozen=True):
    """Where a run's private worktree comes from."""

    checkout: Id  # the top of the user's working tree
    commit: Id
    branch: Id | None = None  # the name that was asked for
    makes_branch: bool = True
    repository: Id | None = None  # git's own folder, which outlives a checkout that is a linked worktree


class Approval(Struct, frozen=True):
    """A person's approval, given before the run, of the findings that have this digest."""

    digest: Id
    by: str


class FollowUp(Struct, frozen=True):
    """A task that continues a branch."""

    branch: Id
    tip: Id  # where the branch stood when the task began
    installed: Id  # the commit of the user's checkout, whose packages the worktree gets
    earlier: tuple[str, ...] = ()  # the branch's tasks, oldest first
    run: Id | None = None  # the last one that added to the branch
    reasons: dict[str, str] = {}  # why that run's agent kept a change to a test, by the test
    merges: Id | None = None  # for an update: the base's commit
    conflicts: tuple[str, ...] = ()  # of that merge, in git's words
    list_key: Id | None = None  # of the listed task that the branch began with


class ListItem(Struct, frozen=True):
    file: Id
    key: Id  # equal for the same task in the same project


class TaskOrigin(Struct, frozen=True):
    """What `runner do` knows beside the document."""

    base: Id  # as the policy names it
    checked_out: Id | None = None  # the user's branch
    policy_files: tuple[Id, ...] = ()  # relative to the workspace
    follow_up: FollowUp | None = None
    item: ListItem | None = None


class Origin(Struct, frozen=True):
    """How to load a run's document again."""

    directory: Id
    source: Id
    inputs: dict[str, str] = {}
    agent: Id | None = None
    policy_commit: Id | None = None
    working_tree: bool = False  # the change is the working tree as it stands, committed or not
    worktree: WorktreeOrigin | None = None
    base: Id | None = None  # replaces the document's
    only: tuple[Id, ...] = ()  # the steps, or the one part of a gate, that run
    approval: Approval | None = None
    task: TaskOrigin | None = None

    @property
    def follow_up(self) -> FollowUp | None:
        return self.task.follow_up if self.task else None

    @property
    def is_update(self) -> bool:
        return self.follow_up is not None and self.follow_up.merges is not None


class Stored(Struct, frozen=True):
    """A text kept in the run's folder under its SHA-256."""

    name: str
    blob: Id


class RunStarted(Event, frozen=True):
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
    project: Id | None = None  # the repository's main working tree, or else the workspace


class Launched(Event, frozen=True):
    """A process began to run it: at its start, and at each resume."""

    pid: int
    terminal_mode: Id
    terminal_fallback: str | None
    door: Id | None = None  # "panel" or "mcp", if one of those servers started it


class OnBranch(Event, frozen=True):
    """The run began on this branch of the user's checkout, or switched to it. None is a detached HEAD."""

    name: Id | None


class Interrupted(Event, frozen=True):
    """The runner died. The next process that writes to the journal records when it was last alive."""

    last_alive: float


class Resumed(Event, frozen=True):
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
    sent_back: bool = False  # a person returned work that had a verdict, which ends a round


class Superseded(Event, frozen=True):
    """The current attempts at these nodes no longer count, and the nodes run again."""

    nodes: tuple[Id, ...]


class Withdrawn(Superseded, frozen=True):
    """These attempts are given up for good. Those that they replaced can still be reinstated."""


class Reinstated(Event, frozen=True):
    """At these nodes, the attempts that the last `Superseded` replaced count again."""

    nodes: tuple[Id, ...]


class Published(Event, frozen=True):
    """The result files, as they were written after the event before this one."""

    digests: dict[str, Id]


class Committed(Event, frozen=True):
    """The files that were judged are in this commit. A branch may not name it yet."""

    commit: Id


class BranchMade(Event, frozen=True):
    name: Id
    commit: Id
    diffstat: str = ""
    replies_are_private: bool = False  # a reply or the report quotes a secret, so neither may be published


class PullRequestOpened(Event, frozen=True):
    """The branch was pushed at this commit, and has a pull request."""

    commit: Id
    url: str


class RunEnded(Event, frozen=True):
    status: Status
    reason: str | None = None
    signal: int | None = None


class Warned(Event, frozen=True):
    text: str


class NodeStarted(NodeEvent, frozen=True):
    pass


class NodeEnded(NodeEvent, frozen=True):
    outcome: Outcome


class NodeWarned(NodeEvent, frozen=True):
    text: str


class Waiting(NodeEvent, frozen=True):
    """The node cannot begin its work yet."""

    text: str


class Spawned(NodeEvent, frozen=True):
    """Enough to recognise the process after a crash, when its pid may have been reused."""

    pid: int
    born: float


class StepStarted(NodeEvent, frozen=True):
    index: int
    log: Id


class StepEnded(NodeEvent, frozen=True):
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


class TurnStarted(NodeEvent, frozen=True):
    turn: Id
    role: Id
    speaker: Id  # the role or office whose session this is
    session: Id
    agent: str
    brief: Id


class SessionNamed(NodeEvent, frozen=True):
    """The back end's own name for a session, by which a later turn continues it."""

    session: Id
    handle: Id


class UsageReported(NodeEvent, frozen=True):
    usage: Usage
    account: Id | None = None


class TurnEnded(NodeEvent, frozen=True):
    turn: Id
    ending: Ending
    raw: Id
    metered: bool
    error: str | None = None


class Replied(NodeEvent, frozen=True):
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


class SkillsOffered(NodeEvent, frozen=True):
    names: tuple[str, ...]


class BudgetSet(Event, frozen=True):
    budget: Budget


class Alerted(Event, frozen=True):
    kind: Id
    account: Id
    limit: int
    text: str


class TreeRecorded(Event, frozen=True):
    """The audit's baseline, or why there is none."""

    files: int
    commit: Id | None
    error: str | None = None


class AuditOpened(NodeEvent, frozen=True):
    writes: tuple[Id, ...] | None


class Audited(Event, frozen=True):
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


class Restored(Event, frozen=True):
    nodes: tuple[Id, ...]
    restored: tuple[str, ...]
    failed: tuple[str, ...]
    created: tuple[str, ...]
    saved: str | None
    delta: Id | None
