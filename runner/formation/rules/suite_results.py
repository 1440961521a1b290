"""What a run's recorded test reports show, and whether they hold the gate for a person."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.formation.events import OldChecksRun, Ruled, TestsRun
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.model.events import Resumed, StepEnded
from runner.model.status import Outcome
from runner.proof.judgement import Proof, facts_for_tests, judge_proof
from runner.proof.record import ProofRecord
from runner.store.evidence import Evidence
from runner.suites.cases import Case, load_cases
from runner.suites.findings import Finding, Judgement, hold_digest
from runner.suites.judgement import failures_are_explained, judge, record_failures
from runner.suites.loosened import check_findings
from runner.suites.record import SuiteRecord
from runner.suites.recorded_runs import RecordedRuns

_UNREADABLE = "a stored test report is missing or damaged"


class _Unreadable(Exception):
    pass


class Hold(Struct, frozen=True):
    digest: str
    ruling: Ruled | None  # the latest on these very findings

    @property
    def approved(self) -> bool:
        return self.ruling is not None and self.ruling.approved


def judgements(facts: GateFacts) -> dict[str, Judgement]:
    """By the name of each verifier that has `tests`, and has run them."""
    records: dict[str, list[SuiteRecord]] = {}
    incomplete = set()
    for node in facts.policy.tested:
        name = facts.verifier_name(node)
        if ran := facts.state.latest(node, TestsRun):
            records.setdefault(name, []).append(ran.record)
        else:
            incomplete.add(name)
    found = {}
    everyones = [record for own in records.values() for record in own]
    for name, own in records.items():
        found[name] = _judge(own, facts, everyones)
        if name in incomplete:
            # A test that seems to be gone may be in a cell of the matrix that has not run here.
            found[name] = replace(found[name], failures=(), findings=())
    if about_checks := _about_checks(facts):
        name = facts.verifier_name(facts.policy.tested[0])
        first = found.get(name, Judgement())
        found[name] = replace(first, findings=(*first.findings, *about_checks))
    return found


def _about_checks(facts: GateFacts) -> list[Finding]:
    """The cells of a matrix give one finding for one edit."""
    found: dict[str, Finding] = {}
    for node in facts.state.nodes:
        if ran := facts.state.latest(node, OldChecksRun):
            found |= {
                hold_digest([each]): each for each in check_findings(facts.verifier_name(node), ran.record)
            }
    return list(found.values())


def ordinary_cases(facts: GateFacts) -> Iterator[tuple[str, list[Case]]]:
    """Each node that ran its tests, with their results on the new code. A damaged report is left out."""
    for node in facts.policy.tested:
        ran = facts.state.latest(node, TestsRun)
        digest = ran.record.runs[0].cases if ran else None
        if digest and facts.evidence.intact(digest):
            yield node, load_cases(facts.evidence.text(digest))


def findings(facts: GateFacts) -> list[Finding]:
    return [finding for judgement in judgements(facts).values() for finding in judgement.findings]


def own_findings(facts: GateFacts) -> set[str]:
    """Of one part, judged without the other cells of its matrix. It serves only to compare two runs of it."""
    ran = filter(None, (facts.state.latest(node, TestsRun) for node in facts.policy.tested))
    found = {hold_digest([each]) for each in _about_checks(facts)}
    for judged in (_judge([each.record], facts, [each.record]) for each in ran):
        found.update(judged.failures, (hold_digest([each]) for each in judged.findings if each.holds))
    return found


def hold_of(facts: GateFacts) -> Hold | None:
    holding = [finding for finding in findings(facts) if finding.holds]
    if not holding:
        return None
    digest = hold_digest(holding)
    ruling = None
    for event in facts.state.events:
        if isinstance(event, Ruled) and event.digest == digest:
            ruling = event
        elif isinstance(event, Resumed) and event.sent_back and ruling and not ruling.approved:
            ruling = None  # it rejected the work that was sent back, and the new work needs a new decision
    return Hold(digest, ruling)


def is_step_failure(step: StepEnded, role: RoleAttempt, facts: GateFacts) -> bool:
    """A step that failed only for tests that are flaky, or fail on the base too, gives findings instead."""
    if step.status is not Outcome.FAILED:
        return step.status is Outcome.STOPPED
    ran = role.attempt.last(TestsRun)
    return ran is None or not _failures_are_explained(ran.record, facts.evidence.directory)


@lru_cache(maxsize=1024)
def _failures_are_explained(record: SuiteRecord, evidence: Path) -> bool:
    try:
        return failures_are_explained(record, partial(_read, Evidence(evidence)))
    except _Unreadable:
        return False


def has_failures_of_others(node: str, facts: GateFacts) -> bool:
    """Whether the node's output shows tests that fail on the base too, or that passed when tried again."""
    ran = facts.state.latest(node, TestsRun)
    if ran is None:
        return False
    try:
        triage = RecordedRuns([ran.record], partial(_read, facts.evidence)).triage(ran.record)
    except _Unreadable:
        return False
    # Where the report blames no test, only the output can say why the step counts as failed.
    is_told = triage.blamed or _failures_are_explained(ran.record, facts.evidence.directory)
    return bool(is_told and (triage.preexisting or triage.retried))


def proof_of(facts: GateFacts) -> Proof | None:
    """None if no verifier looked for gaps, or if its record is damaged, which breaks the rule `tests`."""
    ran = filter(None, (facts.state.latest(node, TestsRun) for node in facts.policy.tested))
    digests = _proof_digests([each.record for each in ran])
    try:
        return _judge_proof(digests, facts.evidence.directory) if digests else None
    except _Unreadable:
        return None


def _proof_digests(records: Sequence[SuiteRecord]) -> tuple[str, ...]:
    return tuple(record.proof for record in records if record.proof)


def _proof_records(digests: tuple[str, ...], evidence: Path) -> list[ProofRecord]:
    return [ProofRecord.load(_read(Evidence(evidence), digest)) for digest in digests]


@lru_cache(maxsize=16)
def _judge_proof(digests: tuple[str, ...], evidence: Path) -> Proof:
    return judge_proof(_proof_records(digests, evidence))


def _judge(records: list[SuiteRecord], facts: GateFacts, everyones: list[SuiteRecord]) -> Judgement:
    """Gaps are those of the whole change, so they go with the first verifier that looks for them."""
    has_gaps = any(record is next((each for each in everyones if each.proof), None) for record in records)
    revisions = frozenset(facts.policy.findings.items())
    return _judge_once(
        tuple(records), facts.evidence.directory, revisions, _proof_digests(everyones), has_gaps
    )


# The gate is judged several times in one run, and a report can hold 100,000 tests. Records name their
# evidence by digest, so an equal record has an equal result.
@lru_cache(maxsize=16)
def _judge_once(
    records: tuple[SuiteRecord, ...],
    evidence: Path,
    revisions: frozenset[tuple[str, int]],
    proofs: tuple[str, ...],
    has_gaps: bool,
) -> Judgement:
    try:
        own = _proof_records(_proof_digests(records), evidence)
        proof = facts_for_tests(own, _judge_proof(proofs, evidence), has_gaps) if own else None
        return judge(records, partial(_read, Evidence(evidence)), dict(revisions), proof)
    except _Unreadable:
        return Judgement(failures=(_UNREADABLE,))


@lru_cache(maxsize=1024)
def failures_of_record(record: SuiteRecord, evidence: Path) -> tuple[str, ...]:
    """Why one node's ordinary or hidden tests break the rule `tests`."""
    try:
        return tuple(record_failures(record, partial(_read, Evidence(evidence))))
    except _Unreadable:
        return (_UNREADABLE,)


def _read(evidence: Evidence, digest: str) -> str:
    if not evidence.intact(digest):
        raise _Unreadable
    return evidence.text(digest)
