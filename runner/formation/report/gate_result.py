"""What a gate decided and found. Every format is written from this."""

from msgspec import Struct
from msgspec.structs import astuple

from runner.formation import rounds
from runner.formation.events import Sealed
from runner.formation.report.gate_warnings import gate_warnings
from runner.formation.roles import GATE
from runner.formation.rules import suite_results
from runner.formation.rules.decision import Decision, Verdict, decide, judge_so_far
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.rule import Failure
from runner.model import events as ev
from runner.model.state import State
from runner.model.status import Status
from runner.proof.judgement import Proof
from runner.store.evidence import Evidence
from runner.suites.findings import Counts, FailedTest, Finding, FindingKind


class JudgedTests(Struct, frozen=True):
    """Of all verifiers. Each finding and failed test comes with the name of its own."""

    findings: list[tuple[str, Finding]]
    failed: list[tuple[str, FailedTest]]
    proven: list[str]
    counts: Counts
    renames: dict[str, str]  # names in the code, which the tests follow


class GateResult(Struct, frozen=True):
    facts: GateFacts
    verdict: Verdict | None
    failures: list[Failure]
    rounds: list[Decision]  # this one comes last
    warnings: list[str]
    tests: JudgedTests | None  # None if no verifier has `tests`
    hold: suite_results.Hold | None
    commit: str | None  # that the verdict is about
    proof: Proof | None  # a part has none, since the tests of another part may close its gaps


def gate_result(state: State, evidence: Evidence) -> GateResult:
    facts = GateFacts.of(state, evidence)
    decision = _recorded_decision(facts)
    return GateResult(
        facts,
        decision.verdict,
        decision.failures,
        rounds=[*map(decide, rounds.earlier_rounds(facts)), decision],
        warnings=gate_warnings(facts),
        tests=_judged_tests(facts) if facts.policy.tested else None,
        hold=suite_results.hold_of(facts),
        commit=_commit(state),
        proof=None if facts.part else suite_results.proof_of(facts),
    )


def _recorded_decision(facts: GateFacts) -> Decision:
    """The rules and the run's status must both allow a PASS. Where they differ, the worse one counts."""
    status = facts.state.status
    if status not in (Status.DONE, Status.FAILED, Status.AWAITING_APPROVAL):
        return Decision(None, judge_so_far(facts))
    decision = decide(facts)
    if status is Status.FAILED:
        return Decision(Verdict.FAIL, decision.failures)
    if status is Status.AWAITING_APPROVAL and decision.verdict is Verdict.PASS:
        return Decision(Verdict.HOLD, decision.failures)
    return decision


def _judged_tests(facts: GateFacts) -> JudgedTests:
    judgements = suite_results.judgements(facts)
    findings = [(name, finding) for name, each in judgements.items() for finding in each.findings]
    columns = zip(*(astuple(each.counts) for each in judgements.values()), strict=True)
    return JudgedTests(
        findings=sorted(findings, key=lambda named: list(FindingKind).index(named[1].kind)),
        failed=[(name, test) for name, each in judgements.items() for test in each.failed],
        proven=[test for each in judgements.values() for test in each.proven],
        counts=Counts(*map(sum, columns)),
        renames={old: new for each in judgements.values() for old, new in each.renames},
    )


def _commit(state: State) -> str | None:
    if sealed := state.latest(GATE, Sealed):
        return sealed.commit
    latest = state.last(ev.Resumed) or state.last(ev.TreeRecorded)
    return latest.commit if latest else None
