"""A formation document's own keys, typed."""

from msgspec import Struct

from runner.model.codec import Json


class RoleSettings(Struct, frozen=True, kw_only=True):
    agent: str | Json | None = None
    steps: tuple[Json, ...]  # StepReader numbers and types them
    citations: tuple[str, ...]
    writes: tuple[str, ...] | None = None
    brief: str | None = None
    session: str | None = None
    receipt: str | None = None


class StageSettings(RoleSettings, frozen=True, kw_only=True):
    role: str


class SubAdversarySettings(Struct, frozen=True):
    max_children: int
    adjudicate: bool


class AdversarySettings(RoleSettings, frozen=True, kw_only=True):
    min_attacks: int
    subagents: SubAdversarySettings | None


class VerifierTests(Struct, frozen=True, kw_only=True):
    format: str
    files: tuple[str, ...]
    hidden: str | None = None
    must_prove: bool
    retries: int
    excuse: tuple[str, ...]
    proof: str | None
    proof_budget: float | None = None


class ServiceSettings(Struct, frozen=True, kw_only=True):
    name: str
    cmd: str
    ready: str | None = None
    timeout: float
    cwd: str
    env: dict[str, str]


class VerifierSettings(RoleSettings, frozen=True, kw_only=True):
    name: str
    tests: VerifierTests | None = None
    matrix: dict[str, tuple[str, ...]] = {}
    paths: tuple[str, ...] = ()
    services: tuple[ServiceSettings, ...] = ()
    lock: str | None = None
    only_new: bool = False


class FormationSettings(Struct, frozen=True, kw_only=True):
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
