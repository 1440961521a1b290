"""The verdict that follows from a run's facts. Rules apply in order, so that one fault is reported once."""

from enum import StrEnum
from typing import NamedTuple

from runner.formation.roles import GATE
from runner.formation.rules import rules_of, suite_results
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.rules.rule import Failure, Phase
from runner.model.events import RunEnded
from runner.model.state import State
from runner.model.status import Outcome, Status


class Verdict(StrEnum):
    PASS = "PASS"
    HOLD = "HOLD"
    FAIL = "FAIL"


class Decision(NamedTuple):
    verdict: Verdict | None
    failures: list[Failure]


# The gate's node is the last, and its outcome decides the run's status.
GATE_OUTCOMES = {
    Verdict.PASS: Outcome.DONE,
    Verdict.HOLD: Outcome.WARN,
    Verdict.FAIL: Outcome.FAILED,
    None: Outcome.DONE,
}


def decide(facts: GateFacts) -> Decision:
    """For a run whose plan has ended. One part of a gate that broke no rule has no verdict."""
    if failures := judge(facts):
        return Decision(Verdict.FAIL, failures)
    if facts.part:
        return Decision(None, [])
    hold = suite_results.hold_of(facts)
    if hold and not hold.approved:
        return Decision(Verdict.HOLD, [])
    return Decision(Verdict.PASS, [])


def ending_of(state: State) -> RunEnded:
    outcome = state.outcome(GATE)
    if outcome is Outcome.WARN:
        return RunEnded(Status.AWAITING_APPROVAL)
    return RunEnded(Status.DONE if outcome is Outcome.DONE else Status.FAILED)


def failures_in(phase: Phase, role: RoleAttempt, facts: GateFacts) -> list[Failure]:
    checks = [rule.role_checks[phase] for rule in rules_of(facts.policy) if phase in rule.role_checks]
    return [failure for check in checks for failure in check(role, facts)]


def judge_role(role: RoleAttempt, facts: GateFacts) -> list[Failure]:
    failures = failures_in(Phase.AUDIT, role, facts)
    if before_reply := failures_in(Phase.CITATIONS, role, facts) or failures_in(Phase.STEPS, role, facts):
        return failures + before_reply
    failures += failures_in(Phase.REPLY, role, facts)
    if role.receipt is not None:
        failures += failures_in(Phase.RECEIPT, role, facts)
    return failures


def violations(role: RoleAttempt, facts: GateFacts) -> list[Failure]:
    """What counts against an attempt even though it was stopped or superseded."""
    checks = [check for rule in rules_of(facts.policy) if rule.lasting for check in rule.role_checks.values()]
    return [failure for check in checks for failure in check(role, facts)]


def judge_so_far(facts: GateFacts) -> list[Failure]:
    """The rules broken in a run that has not come to its end."""
    failures = []
    for role in facts.attempts():
        failures += judge_role(role, facts) if role.concluded else violations(role, facts)
    return failures


def judge(facts: GateFacts) -> list[Failure]:
    """The gate fails if, and only if, this finds something."""
    rules = rules_of(facts.policy)
    for rule in rules:
        if rule.baseline_check and (failures := list(rule.baseline_check(facts))):
            return failures
    if failures := [failure for role in facts.attempts() for failure in judge_role(role, facts)]:
        return failures
    for rule in rules:
        if facts.part and rule.needs_all_parts:
            continue
        if rule.gate_check and (failures := list(rule.gate_check(facts))):
            return failures
    return []
