"""What is stored of one verifier node's proof. It holds what was seen, and no conclusion."""

import json
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from runner.model.codec import Mask, decode, encode
from runner.suites.findings import FindingKind


class Outcome(StrEnum):
    NOTICED = "noticed"  # a check of a test failed
    SURVIVED = "survived"  # every test that met it passed
    CRASHED = "crashed"  # or it met a limit; this shows nothing either way


class Trial(Struct, frozen=True):
    """One deliberate fault, and what the tests did with it."""

    file: str
    line: int
    before: str
    after: str
    outcome: Outcome
    noticed_by: tuple[str, ...] = ()
    is_blatant: bool = False
    omits_a_call: bool = False

    @property
    def shows_a_gap(self) -> bool:
        """Unless another fault in its unit is noticed."""
        return self.is_blatant and self.outcome is Outcome.SURVIVED


class Line(Struct, frozen=True):
    number: int
    text: str


class UnitRecord(Struct, frozen=True):
    name: str
    file: str
    line: int
    text: str
    is_function: bool = True
    is_run: bool | None = None  # None if that is not known
    run_by: tuple[str, ...] = ()  # the first two tests
    not_run: tuple[Line, ...] = ()  # new statements that need a test, and that none was seen to run
    saw_every_test: bool = False  # every test that passed in the workspace passed with the marks too
    trials: tuple[Trial, ...] = ()
    is_exhausted: bool = False  # it has met all its faults, and each has met all the tests that run it

    @property
    def key(self) -> tuple[str, int, str]:
        return self.file, self.line, self.name


class Sign(Struct, frozen=True):
    """A gap that shows in the source alone."""

    kind: FindingKind
    name: str
    file: str
    line: int
    text: str
    is_test: bool = False


class EditedTest(Struct, frozen=True):
    """An old test that passes on the new code, and that the change edits or replaces."""

    name: str
    cases: tuple[str, ...]  # the ids of its old form
    file: str
    line: int
    old: str
    new: str
    keeps_its_values: bool  # every literal of its old form is in the new tests of its file
    noticed: int = 0  # faults in the code that it runs, which the new tests notice
    lost: Trial | None = None  # a fault that its old form notices, and that the new suite passes
    is_exhausted: bool = False


class SkippedFile(Struct, frozen=True):
    path: str
    reason: str  # it completes "Not judged, because ..."
    digest: str = ""  # of its text, if other files of its language are judged: it could hide a gap


class ProofRecord(Struct, frozen=True):
    holds: bool  # whether a gap does
    units: tuple[UnitRecord, ...] = ()
    signs: tuple[Sign, ...] = ()
    edited_tests: tuple[EditedTest, ...] = ()
    judged_files: tuple[str, ...] = ()
    skipped_files: tuple[SkippedFile, ...] = ()
    obstacles: tuple[str, ...] = ()  # sentences that say why something was not tried
    failures_in_change: tuple[str, ...] = ()  # failed tests of the ordinary run that run changed code
    failing_alone: tuple[str, ...] = ()  # they failed on the old code, but on the marked new code too

    def dump(self, mask: Mask) -> Iterator[str]:
        yield json.dumps(encode(self, mask))

    @staticmethod
    def load(text: str) -> "ProofRecord":
        return decode(ProofRecord, json.loads(text))
