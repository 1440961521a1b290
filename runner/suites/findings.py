"""What judging a verifier's tests gives."""

import hashlib
import json
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class FindingKind(StrEnum):
    """In the order in which a reviewer should read them."""

    CONCEALED = "concealed"
    GREENED = "greened"
    SUSPECT = "suspect"
    WEAKENED = "weakened"
    RESTATED = "restated"
    DROPPED = "dropped"
    REMOVED = "removed"
    LOOSENED = "loosened"
    POLICY = "policy"
    UNCHECKED = "unchecked"
    PREEXISTING = "preexisting"
    RETRIED = "retried"
    UNFINISHED = "unfinished"
    SPECIAL_CASE = "special-case"
    UNTESTED = "untested"
    VACUOUS = "vacuous"
    SUPPRESSED = "suppressed"
    UNKNOWN = "unknown"
    UNPROVEN = "unproven"
    FLAKY = "flaky"


# They are findings only where `tests.proof` is `hold`.
GAP_KINDS = (
    *(FindingKind.UNFINISHED, FindingKind.SPECIAL_CASE, FindingKind.UNTESTED),
    *(FindingKind.VACUOUS, FindingKind.SUPPRESSED),
)


class Finding(Struct, frozen=True):
    kind: FindingKind
    test: str  # the test's id, or the path for a finding about a file
    summary: str  # one sentence that says what happened to it
    file: str = ""
    line: int = 0  # in the new tree; in the old one if the test is gone; 0 if unknown
    old: str = ""
    new: str = ""
    failure: str = ""  # how the old form fails on the new code
    holds: bool = True  # otherwise it only warns


class ProofFacts(Struct, frozen=True):
    """What deliberate faults and marks have shown about one verifier's tests."""

    noticing: frozenset[str]  # tests that noticed a fault in the changed code
    no_fault_tried: bool  # none could be, or none showed anything
    replaced: frozenset[str]  # old tests whose values and whose work other tests have taken over
    failures_in_change: frozenset[str]  # failed tests that run changed code
    failing_alone: frozenset[str]  # tests that fail in a copy with few others, whatever the code
    findings: tuple[Finding, ...]


class FailedTest(Struct, frozen=True):
    test: str
    file: str = ""
    line: int = 0
    message: str = ""


class Counts(Struct, frozen=True):
    run: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    added: int = 0
    removed: int = 0
    proven: int = 0


class Judgement(Struct, frozen=True):
    failures: tuple[str, ...] = ()  # sentences; any of them breaks the rule `tests`
    findings: tuple[Finding, ...] = ()
    failed: tuple[FailedTest, ...] = ()  # of the ordinary runs, and hidden tests by name only
    proven: tuple[str, ...] = ()  # ids of tests that fail on the old code and pass on the new
    counts: Counts = Counts()
    warnings: tuple[str, ...] = ()  # sentences for the gate's warnings
    renames: tuple[tuple[str, str], ...] = ()  # names in the code, old and new, that the tests follow


def hold_digest(findings: Iterable[Finding]) -> str:
    """Names what a person approves. Lines and messages are left out, so that it survives a rebase."""
    seen = sorted({(each.kind.value, each.test, each.old, each.new) for each in findings if each.holds})
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()
