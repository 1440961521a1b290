"""A court document's own keys, typed."""

from msgspec import Struct

from runner.model.codec import Json


class OfficeSettings(Struct, frozen=True, kw_only=True):
    agent: str | Json | None = None
    brief: str | None = None
    steps: tuple[Json, ...] = ()  # StepReader numbers and types them
    writes: tuple[str, ...] | None = None


class WrittenOrder(Struct, frozen=True, kw_only=True):
    ministry: str
    task: str
    acceptance: str
    steps: tuple[Json, ...]


class CourtSettings(Struct, frozen=True, kw_only=True):
    edict: str
    context: str | None = None
    change: str | None = None
    ministries: tuple[str, ...]
    offices: dict[str, OfficeSettings]
    orders: tuple[WrittenOrder, ...] = ()
    writes: tuple[str, ...] | None = None
    triage: bool
    bureaus: bool
    censor: bool
    verdict: bool
    draft_count: int
    review_rounds: int
    rescript: str
    max_parallel: int
    bureaus_per_ministry: int
    bureau_max_parallel: int
    crew_limit: int
    stage_timeout: float
    bureau_timeout: float
    reconcile_timeout: float
    total_timeout: float
    stall_threshold: float
    max_stall_retry: int
    escalation_max: int
    schema_repair: bool
    schema_repair_timeout: float
    fail_on_impeachment: bool
    fail_on_verdict: bool
