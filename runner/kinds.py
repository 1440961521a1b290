"""The registry of the kinds of document."""

from runner.court.kind import CourtKind
from runner.engine.kind import Kind
from runner.formation.kind import FormationKind
from runner.pipeline.kind import PipelineKind

# A document with the keys of several kinds is taken for the first of them.
KINDS: dict[str, Kind] = {kind.name: kind for kind in (CourtKind(), FormationKind(), PipelineKind())}


def identifying_keys() -> dict[str, str]:
    return {name: kind.identifying_key for name, kind in KINDS.items()}


def register_events() -> None:
    """A journal may hold any kind's events, and can be read only when their classes are known."""
    for kind in KINDS.values():
        kind.register_events()
