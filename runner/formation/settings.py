"""A formation document's own keys, typed."""

from dataclasses import KW_ONLY, dataclass, field

from runner.model.codec import Json


@dataclass(frozen=True)
class RoleSettings:
    _: KW_ONLY
    agent: str | Json | None = None
    steps: tuple[Json, ...]  # StepReader numbers and types them
    citations: tuple[str, ...]
    writes: tuple[str, ...] | None = None
    brief: str | None = None
    session: str | None = None
    receipt: str | None = None


@dataclass(frozen=True)
class StageSettings(RoleSettings):
    _: KW_ONLY
    role: str


@dataclass(frozen=True)
class SubAdversarySettings:
    max_children: int
    adjudicate: bool


@dataclass(frozen=True)
class AdversarySettings(RoleSettings):
    _: KW_ONLY
    min_attacks: int
    subagents: SubAdversarySettings | None


@dataclass(frozen=True)
class VerifierTests:
    _: KW_ONLY
    format: str
    files: tuple[str, ...]
    hidden: str | None = None
    must_prove: bool


@dataclass(frozen=True)
class VerifierSettings(RoleSettings):
    _: KW_ONLY
    name: str
    tests: VerifierTests | None = None
    matrix: dict[str, tuple[str, ...]] = field(default_factory=dict)
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class FormationSettings:
    _: KW_ONLY
    task: str | None = None
    base: str | None = None
    stages: tuple[StageSettings, ...]
    adversarial: AdversarySettings
    verifiers: tuple[VerifierSettings, ...]
    rounds: int
    must_change: bool
    pass_threshold: float
    max_parallel: int
    role_timeout: float
    require_evidence_quote: bool
    main_session: str | None = None
    session_policy: str
    allow_declared_sessions: bool

    @property
    def declared_sessions(self) -> bool:
        return self.session_policy == "declared"
