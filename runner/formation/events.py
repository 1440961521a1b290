"""What a formation records beyond the engine's events. The gate is judged from these and nothing else."""

from dataclasses import dataclass, field
from enum import StrEnum

from runner.audit.scanner import Watch
from runner.model.codec import Id, Json
from runner.model.events import Event, NodeEvent
from runner.model.step import Attack

TRANSCRIPT = "transcript:"  # begins the identity of one; a file's is its SHA-256
# The rule set of release 0.1.0, which did not record it.
FIRST_RULES = dict.fromkeys(
    (
        *("terminal", "idle", "session", "read-only", "writes", "snapshot", "evidence"),
        *("collision", "attacks", "verdict", "quotes", "independence", "score"),
    ),
    1,
)


@dataclass(frozen=True)
class Probe:
    step: int
    attack: Attack


@dataclass(frozen=True)
class Policy(Event):
    """The document's settings for the gate."""

    task: str
    min_attacks: int
    probes: tuple[Probe, ...]
    max_children: int
    adjudicate: bool
    threshold: float
    require_quotes: bool
    main_session: Id | None
    declared_sessions: bool
    sandbox: bool
    protect: tuple[str, ...]
    watch: Watch  # so that another checkout can be scanned as this one was
    rules: dict[str, int] = field(default_factory=dict)  # each rule's revision


@dataclass(frozen=True)
class BaseCompared(Event):
    """The change that was there before the run. It is noted once, so that no role can shrink it."""

    fork: Id | None  # where HEAD left `base`
    blob: Id | None = None  # the diff from there, if an agent is to read it
    error: str | None = None


class Player(StrEnum):
    AGENT = "agent"
    CHECKS = "checks"
    DECLARED = "declared"


@dataclass(frozen=True)
class Seated(NodeEvent):
    """Who plays a role, and in which session."""

    player: Player
    agent: str
    session: Id


@dataclass(frozen=True)
class Citation:
    path: str
    identity: Id  # equal for the same document
    blob: Id  # its masked text in the run's folder

    @property
    def is_transcript(self) -> bool:
        return self.identity.startswith(TRANSCRIPT)


@dataclass(frozen=True)
class Cited(NodeEvent):
    documents: tuple[Citation, ...]
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class EvidenceChecked(NodeEvent):
    missing: tuple[str, ...]


@dataclass(frozen=True)
class SentBack(Event):
    """What a resume tells the first roles that it runs again."""

    nodes: tuple[Id, ...]
    note: str | None
    failures: tuple[str, ...]
    steps: tuple[Json, ...]  # those that failed


@dataclass(frozen=True)
class Sealed(NodeEvent):
    """The tree that the verifiers judged."""

    tree: Id
    commit: Id | None
