"""What a formation records beyond the engine's events. The gate is judged from these and nothing else."""

from dataclasses import dataclass, field
from enum import StrEnum

from runner.audit.scanner import Watch
from runner.model.codec import Id, Json
from runner.model.events import Event, NodeEvent, Superseded
from runner.model.step import Attack
from runner.suites.record import SuiteRecord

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
    rounds: int = 1
    must_change: bool = False
    tested: tuple[Id, ...] = ()  # the verifier nodes that have `tests`
    matrices: dict[str, Id] = field(default_factory=dict)  # each cell's node, with its verifier's name
    findings: dict[str, int] = field(default_factory=dict)  # the revision of each kind of finding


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
    """What a resume or a new round tells the first roles that it runs again."""

    nodes: tuple[Id, ...]
    note: str | None
    failures: tuple[str, ...]
    steps: tuple[Json, ...]  # those that failed


@dataclass(frozen=True)
class Sealed(NodeEvent):
    """The tree that the verifiers judged."""

    tree: Id
    commit: Id | None


@dataclass(frozen=True)
class ChangedFile:
    path: str
    status: Id
    added: int  # lines
    removed: int


@dataclass(frozen=True)
class ChangeMeasured(Event):
    """The whole change, when `work` has ended or an earlier role has failed."""

    tree: Id
    base: str | None
    fork: Id | None
    commit: Id | None
    branch: str | None
    files: tuple[ChangedFile, ...] = ()
    diff: Id | None = None
    is_empty: bool | None = None  # None if that is not known, or nothing depends on it
    not_applicable: tuple[Id, ...] = ()  # the verifier nodes whose `paths` it does not touch


@dataclass(frozen=True)
class TestsRun(NodeEvent):
    __test__ = False  # pytest would otherwise collect this class by its name

    record: SuiteRecord


@dataclass(frozen=True)
class SuiteLogged(NodeEvent):
    """One run of a verifier's steps in a copy of the workspace."""

    label: Id
    log: Id | None  # the output of hidden tests is not kept
    duration_ms: int


@dataclass(frozen=True)
class Ruled(Event):
    """A person's ruling on the findings that have this digest."""

    digest: Id
    approved: bool
    by: str
    note: str | None = None


@dataclass(frozen=True)
class RoundEnded(Superseded):
    """The work goes back to `modify`."""


@dataclass(frozen=True)
class PartBegan(Event):
    name: Id
    names: tuple[Id, ...]  # of all the document's parts
    tree: Id  # before any role ran
    commit: Id | None


@dataclass(frozen=True)
class MergedPart:
    name: Id
    run: Id
    seal: Id
    workspace: Id


@dataclass(frozen=True)
class Merged(Event):
    """The events before this one were taken from these parts."""

    parts: tuple[MergedPart, ...]
    expected: tuple[Id, ...]
    problems: tuple[str, ...]  # with the folders that were given, or in what was not taken from them
