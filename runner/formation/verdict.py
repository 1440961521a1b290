"""The verdict that follows from a run's facts."""

from enum import StrEnum

from runner.formation import judging, test_results
from runner.formation.gate_facts import GateFacts
from runner.formation.roles import GATE
from runner.formation.rule import Failure
from runner.model.events import RunEnded
from runner.model.state import State
from runner.model.status import Outcome, Status


class Verdict(StrEnum):
    PASS = "PASS"
    HOLD = "HOLD"
    FAIL = "FAIL"


# The gate's node is the last, and its outcome decides the run's status.
GATE_OUTCOMES = {
    Verdict.PASS: Outcome.DONE,
    Verdict.HOLD: Outcome.WARN,
    Verdict.FAIL: Outcome.FAILED,
    None: Outcome.DONE,
}


def decide(facts: GateFacts) -> tuple[Verdict | None, list[Failure]]:
    """For a run whose plan has ended. One part of a gate that broke no rule has no verdict."""
    if failures := judging.judge(facts):
        return Verdict.FAIL, failures
    if facts.part:
        return None, []
    hold = test_results.hold_of(facts)
    if hold and not hold.approved:
        return Verdict.HOLD, []
    return Verdict.PASS, []


def ending_of(state: State) -> RunEnded:
    outcome = state.outcome(GATE)
    if outcome is Outcome.WARN:
        return RunEnded(Status.AWAITING_APPROVAL)
    return RunEnded(Status.DONE if outcome is Outcome.DONE else Status.FAILED)
