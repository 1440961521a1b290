"""Comparing a run's result files with what its journal gives.

Only facts are compared. Sentences differ between releases, and a later release adds fields.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runner.model.codec import Json
from runner.model.text import decode_lossy, listing

# The sentences that a release writes when it reads a journal, by their path. A list's entries add
# nothing to a path. Any other text was recorded as it is, and counts as a fact.
_SENTENCES = frozenset(
    {
        "failures.what",
        "failures.advice",
        "failures.message",
        "failures.fix",
        "failures.command",
        "rounds.failures.what",
        "rounds.failures.advice",
        "rounds.failures.message",
        "rounds.failures.fix",
        "rounds.failures.command",
        "tests.findings.summary",
        "proof.gaps.summary",
        "cause",
        "warnings",
        "notes",
        "evidenceQuotes.violations",
        "terminals.reason",
        "steps.reason",
        "superseded.reason",
    }
)
# Releases up to 0.2.0 counted a run's pauses too.
_NOT_COMPARED = _SENTENCES | {"durationMs"}
# Every release has written these, in those of a formation's files that have them.
_REQUIRED = ("id", "status", "reason", "verdict", "failures", "subject", "stages", "verify", "steps")


def differing_facts(stored: Json, recomputed: Json) -> list[str]:
    """The top-level keys in which the two state different facts."""
    missing = [key for key in _REQUIRED if key in recomputed and key not in stored]
    return missing + [key for key in stored if not _same_field(stored, recomputed, key, key)]


def _same_field(stored: Json, recomputed: Json, key: str, path: str) -> bool:
    return key in recomputed and (path in _NOT_COMPARED or _same(stored[key], recomputed[key], path))


def _same(stored: Any, recomputed: Any, path: str) -> bool:
    if type(stored) is not type(recomputed):  # to Python, True equals 1
        return False
    if isinstance(stored, dict):
        return all(_same_field(stored, recomputed, key, f"{path}.{key}") for key in stored)
    if isinstance(stored, list):
        pairs = zip(stored, recomputed, strict=False)
        return len(stored) == len(recomputed) and all(_same(old, new, path) for old, new in pairs)
    return bool(stored == recomputed)


def json_problems(path: Path, recomputed: Json) -> Iterator[str]:
    try:
        stored = json.loads(path.read_bytes(), object_pairs_hook=_without_duplicates)
        if not isinstance(stored, dict):
            raise ValueError("it is not a JSON object")
        differing = differing_facts(stored, recomputed)
    except (ValueError, RecursionError) as error:
        yield f"{path.name} is not a valid result: {error}"
    else:
        if differing:
            yield f"{path.name} differs from what the journal gives in: {listing(differing)}"


def report_problems(path: Path, verdict: str | None) -> Iterator[str]:
    """Every release has ended the built-in report's first line with the verdict."""
    with path.open("rb") as file:
        heading = decode_lossy(file.readline()).rstrip()
    stated = next((each for each in ("PASS", "FAIL", "HOLD") if heading.endswith(f"GATE {each}")), None)
    if stated != verdict:
        yield f"{path.name} is not what the journal gives: its heading names another verdict"


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    # JSON readers differ over which of two verdicts counts.
    whole = dict(pairs)
    if len(whole) != len(pairs):
        raise ValueError("a key occurs twice")
    return whole
