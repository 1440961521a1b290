"""Judging the records of proof. This reads only evidence, so any machine can repeat it.

The records of all verifiers and all cells are judged together: a test in any of them may prove a unit.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from runner.model.report import code
from runner.model.text import listing
from runner.proof.record import EditedTest, Line, Outcome, ProofRecord, Sign, SkippedFile, Trial, UnitRecord
from runner.suites.findings import Finding, ProofFacts
from runner.suites.findings import FindingKind as Kind

_LINES_SHOWN = 6


class Status(StrEnum):
    PROVEN = "proven"
    UNTESTED = "untested"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"


class JudgedUnit(Struct, frozen=True):
    name: str
    file: str
    line: int
    is_function: bool
    status: Status


class Gap(Struct, frozen=True):
    kind: Kind
    name: str
    file: str
    line: int
    summary: str
    text: str  # all that an approval covers
    # The lines that a reader sees: without a fault and with it. They are equal if there is no fault.
    before: str = ""
    after: str = ""


class Proof(Struct, frozen=True):
    holds: bool  # whether a gap does, and what is not known
    units: tuple[JudgedUnit, ...]
    gaps: tuple[Gap, ...]
    unchecked: tuple[Finding, ...]  # what is not known
    tried: int
    noticed: int
    survivors: tuple[Trial, ...]  # in units that are proven all the same
    notes: tuple[str, ...]  # what was not judged or not tried
    is_complete: bool


class _Unit:
    """What all records say about one unit."""

    def __init__(self, records: list[UnitRecord], is_stub: bool) -> None:
        self.first, self.is_stub = records[0], is_stub
        self.trials = list(dict.fromkeys(trial for each in records for trial in each.trials))
        self.run_by = list(dict.fromkeys(test for each in records for test in each.run_by))
        self.is_run = any(each.is_run for each in records)
        self.not_run = [line for line in self.first.not_run if all(line in each.not_run for each in records)]
        self.example = next((each for each in self.trials if each.shows_a_gap), None)
        self.status = self._status(records)

    def _status(self, records: list[UnitRecord]) -> Status:
        if all(each.is_run is False for each in records):
            return Status.UNTESTED
        if self.not_run:
            return Status.UNTESTED if all(each.saw_every_test for each in records) else Status.UNKNOWN
        if self.is_stub:
            return Status.VACUOUS if self.is_run else Status.UNTESTED
        if any(trial.outcome is Outcome.NOTICED for trial in self.trials):
            return Status.PROVEN
        is_reached = self.is_run or not self.first.is_function
        if self.example and is_reached and all(each.is_exhausted for each in records):
            return Status.VACUOUS
        return Status.UNKNOWN

    def gap(self) -> Gap | None:
        if self.status is Status.UNTESTED and self.not_run and not self.is_stub:
            return self._untested(self.not_run)
        if self.status is Status.VACUOUS and self.example:
            return self._vacuous(self.example)
        return None

    def _untested(self, lines: list[Line]) -> Gap:
        unit = self.first
        if not self.is_run:
            return Gap(
                Kind.UNTESTED, unit.name, unit.file, unit.line, f"No test runs {code(unit.name)}", unit.text
            )
        what = "this new statement" if len(lines) == 1 else f"{len(lines):,} new statements"
        shown = "\n".join(line.text for line in list(dict.fromkeys(lines))[:_LINES_SHOWN])
        summary = f"No test runs {what} of {code(unit.name)}"
        return Gap(Kind.UNTESTED, unit.name, unit.file, lines[0].number, summary, unit.text, shown, shown)

    def _vacuous(self, example: Trial) -> Gap:
        unit, name = self.first, code(self.first.name)
        if not unit.is_function:
            summary = f"No test checks the new value of {name}: they all pass with this fault"
        elif example.omits_a_call:  # a test may well check what the function must not do
            summary = f"No test checks that {name} makes this call: they all pass without it"
        elif len(self.run_by) == 1:
            test = code(self.run_by[0].rpartition("::")[2])
            summary = f"{test} runs {name} and checks nothing about it: it still passes with this fault"
        else:
            summary = f"Tests run {name} and check nothing about it: they still pass with this fault"
        return Gap(
            Kind.VACUOUS,
            unit.name,
            unit.file,
            example.line,
            summary,
            unit.text,
            example.before,
            example.after,
        )

    def judged(self) -> JudgedUnit:
        unit = self.first
        return JudgedUnit(unit.name, unit.file, unit.line, unit.is_function, self.status)


def judge_proof(records: Sequence[ProofRecord]) -> Proof:
    signs = list(dict.fromkeys(sign for record in records for sign in record.signs))
    stubs = {(sign.file, sign.line, sign.name) for sign in signs if sign.kind is Kind.UNFINISHED}
    by_key: dict[tuple[str, int, str], list[UnitRecord]] = {}
    for unit in (each for record in records for each in record.units):
        by_key.setdefault(unit.key, []).append(unit)
    units = [_Unit(own, key in stubs) for key, own in sorted(by_key.items())]
    signs = [sign for sign in signs if not _is_unreached_special_case(sign, units)]
    unknown = [unit.first for unit in units if unit.status is Status.UNKNOWN]
    trials = [trial for unit in units for trial in unit.trials]
    in_proven = [trial for unit in units if unit.status is Status.PROVEN for trial in unit.trials]

    judged = {path for record in records for path in record.judged_files}
    skipped = list(
        {f.path: f for record in records for f in record.skipped_files if f.path not in judged}.values()
    )
    obstacles = list(dict.fromkeys(each for record in records for each in record.obstacles))
    return Proof(
        holds=any(record.holds for record in records),
        units=tuple(unit.judged() for unit in units),
        gaps=(*filter(None, (unit.gap() for unit in units)), *map(_gap_of, signs)),
        unchecked=tuple(_unchecked(unknown, skipped, records)),
        tried=len(trials),
        noticed=sum(trial.outcome is Outcome.NOTICED for trial in trials),
        survivors=tuple(trial for trial in in_proven if trial.outcome is Outcome.SURVIVED),
        notes=(*obstacles, *_notes_on(skipped)),
        is_complete=not (obstacles or skipped or unknown),
    )


def _is_unreached_special_case(sign: Sign, units: list[_Unit]) -> bool:
    """An answer that no test gets was not written for a test. It stands on the sign's line, or the next."""
    own = (unit for unit in units if unit.first.file == sign.file and unit.status is Status.UNTESTED)
    not_run = {line.number for unit in own for line in unit.not_run}
    return sign.kind is Kind.SPECIAL_CASE and not not_run.isdisjoint((sign.line, sign.line + 1))


def _notes_on(skipped: list[SkippedFile]) -> Iterator[str]:
    for reason in dict.fromkeys(file.reason for file in skipped):
        names = [code(file.path) for file in skipped if file.reason == reason]
        yield f"Not judged, because {reason}: {listing(names, 5)}."


def _unchecked(
    unknown: list[UnitRecord], skipped: list[SkippedFile], records: Sequence[ProofRecord]
) -> Iterator[Finding]:
    for unit in unknown:
        summary = "It is not known whether a test would notice a fault in it."
        yield Finding(Kind.UNKNOWN, unit.name, summary, unit.file, unit.line, new=unit.text)
    for file in skipped:
        if file.digest:
            yield Finding(
                Kind.UNKNOWN,
                file.path,
                f"It was not judged, because {file.reason}.",
                file.path,
                new=file.digest,
            )
    for test in (each for record in records for each in record.edited_tests):
        if not (test.is_exhausted or test.lost):
            summary = "It was edited, and it is not known whether it still notices what it did."
            yield Finding(Kind.UNKNOWN, test.name, summary, test.file, test.line, test.old, test.new)


def _gap_of(sign: Sign) -> Gap:
    name = code(sign.name)
    if sign.is_test:
        summary = f"The new test {name} is skipped, or expected to fail, wherever it runs"
    elif sign.kind is Kind.UNFINISHED:
        summary = f"{name} is a stub"
    elif sign.kind is Kind.SPECIAL_CASE:
        summary = f"{name} compares with values that a test uses, and returns what that test expects"
    else:
        summary = f"The change silences a check in {name}"
    shown = "\n".join(sign.text.split("\n")[:_LINES_SHOWN])
    return Gap(sign.kind, sign.name, sign.file, sign.line, summary, sign.text, shown, shown)


def facts_for_tests(own: Sequence[ProofRecord], proof: Proof, with_gaps: bool) -> ProofFacts:
    """What the judgement of one verifier's tests needs. `own` are the records of its cells."""
    trials = [trial for record in own for unit in record.units for trial in unit.trials]
    edited = [test for record in own for test in record.edited_tests]
    findings = list(dict.fromkeys(_weakened(edited)))
    if proof.holds and with_gaps:
        findings += [Finding(g.kind, g.name, f"{g.summary}.", g.file, g.line, new=g.text) for g in proof.gaps]
        findings += proof.unchecked
    is_unknown = all(unit.status is Status.UNKNOWN for unit in proof.units)
    return ProofFacts(
        noticing=frozenset(test for trial in trials for test in trial.noticed_by),
        no_fault_tried=is_unknown and all(trial.outcome is Outcome.CRASHED for trial in trials),
        replaced=frozenset(case for test in edited if _is_replaced(test) for case in test.cases),
        failures_in_change=frozenset(test for record in own for test in record.failures_in_change),
        failing_alone=frozenset(test for record in own for test in record.failing_alone),
        findings=tuple(findings),
    )


def _is_replaced(test: EditedTest) -> bool:
    return test.keeps_its_values and test.is_exhausted and test.noticed > 0 and test.lost is None


def _weakened(edited: list[EditedTest]) -> Iterator[Finding]:
    for test in edited:
        if fault := test.lost:
            summary = "Its old form notices a fault that no test notices now."
            lines = [f"{fault.file}:{fault.line}", *(f"-{line}" for line in fault.before.split("\n"))]
            lines += [f"+{line}" for line in fault.after.split("\n")]
            yield Finding(
                Kind.WEAKENED,
                fault.noticed_by[0],
                summary,
                test.file,
                test.line,
                test.old,
                test.new,
                "\n".join(lines),
            )
