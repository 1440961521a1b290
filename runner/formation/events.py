"""What a formation records beyond the engine's events. The gate is judged from these and nothing else."""

from enum import StrEnum

from msgspec import Struct

from runner.audit.scanner import Watch
from runner.model.codec import Id, Json
from runner.model.events import Event, NodeEvent, Superseded, Withdrawn
from runner.model.step import Attack
from runner.suites.loosened import CheckRecord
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


class Probe(Struct, frozen=True):
    step: int
    attack: Attack


class Policy(Event, frozen=True):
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
    rules: dict[str, int] = {}  # each rule's revision
    rounds: int = 1
    must_change: bool = False
    tested: tuple[Id, ...] = ()  # the verifier nodes that have `tests`
    matrices: dict[str, Id] = {}  # each cell's node, with its verifier's name
    findings: dict[str, int] = {}  # the revision of each kind of finding
    services: dict[str, tuple[Id, ...]] = {}  # their names, for each verifier node that has some
    only_new: tuple[Id, ...] = ()  # the verifier nodes that have `onlyNew`


class BaseCompared(Event, frozen=True):
    """The change that was there before the run. It is noted once, so that no role can shrink it."""

    fork: Id | None  # where HEAD left `base`
    blob: Id | None = None  # the diff from there, if an agent is to read it
    error: str | None = None


class Player(StrEnum):
    AGENT = "agent"
    CHECKS = "checks"
    DECLARED = "declared"


class Seated(NodeEvent, frozen=True):
    """Who plays a role, and in which session."""

    player: Player
    agent: str
    session: Id


class Citation(Struct, frozen=True):
    path: str
    identity: Id  # equal for the same document
    blob: Id  # its masked text in the run's folder

    @property
    def is_transcript(self) -> bool:
        return self.identity.startswith(TRANSCRIPT)


class Cited(NodeEvent, frozen=True):
    documents: tuple[Citation, ...]
    missing: tuple[str, ...] = ()


class EvidenceChecked(NodeEvent, frozen=True):
    missing: tuple[str, ...]


class SentBack(Event, frozen=True):
    """What a resume or a new round tells the first roles that it runs again."""

    nodes: tuple[Id, ...]
    note: str | None
    failures: tuple[str, ...]
    steps: tuple[Json, ...]  # those that failed
    findings: tuple[str, ...] = ()  # about tests, which the task may ask for
    gaps: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()  # the runner's own words


class Sealed(NodeEvent, frozen=True):
    """The tree that the verifiers judged."""

    tree: Id
    commit: Id | None


class ChangedFile(Struct, frozen=True):
    path: str
    status: Id
    added: int  # lines
    removed: int


class ChangeMeasured(Event, frozen=True):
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
    workspace: Id = "."  # as the diff would name it. Findings name their files from there


class TestsRun(NodeEvent, frozen=True):
    __test__ = False  # pytest would otherwise collect this class by its name

    record: SuiteRecord


class OldChecksRun(NodeEvent, frozen=True):
    """Only for a verifier whose settings or scripts the change edits."""

    record: CheckRecord


class DiagnosticsCompared(NodeEvent, frozen=True):
    """For each step of a verifier with `onlyNew` that exited with an error."""

    index: int
    comparison: Id  # in the evidence


class ServiceEnded(NodeEvent, frozen=True):
    """Only for the run of the steps in the workspace."""

    name: Id
    log: Id  # in the evidence
    problem: str | None = None  # completes "The service ..."
    output: str = ""  # its last lines, if there is a problem


class SuiteLogged(NodeEvent, frozen=True):
    """One run of a verifier's steps in a copy of the workspace."""

    label: Id
    log: Id | None  # the output of hidden tests is not kept
    duration_ms: int


class Ruled(Event, frozen=True):
    """A person's ruling on the findings that have this digest."""

    digest: Id
    approved: bool
    by: str
    note: str | None = None


class Explained(Event, frozen=True):
    """Why an agent kept a change to a test, as it said outside this run's receipts. It approves nothing."""

    test: str
    reason: str


class RoundEnded(Superseded, frozen=True):
    """The work goes back to `modify`."""

    passed: Id | None = None  # its commit, if it passed and goes back only for its gaps


class WorkWithdrawn(Withdrawn, frozen=True):
    """The round for the gaps did not pass, so the work returns to the commit that did."""

    commit: Id


class PartBegan(Event, frozen=True):
    name: Id
    names: tuple[Id, ...]  # of all the document's parts
    tree: Id  # before any role ran
    commit: Id | None


class MergedPart(Struct, frozen=True):
    name: Id
    run: Id
    seal: Id
    workspace: Id


class Merged(Event, frozen=True):
    """The events before this one were taken from these parts."""

    parts: tuple[MergedPart, ...]
    expected: tuple[Id, ...]
    problems: tuple[str, ...]  # with the folders that were given, or in what was not taken from them
