"""In what order the rules apply, so that one fault is reported once."""

from runner.formation import rules
from runner.formation.events import Sealed
from runner.formation.gate_facts import GateFacts, RoleAttempt
from runner.formation.roles import GATE
from runner.formation.rules import Failure


def obstacles(role: RoleAttempt, facts: GateFacts) -> list[Failure]:
    """What keeps a role from going on to its steps, or from them to its agent."""
    return [*rules.citations(role, facts), *rules.collision(role, facts)]


def judge_role(role: RoleAttempt, facts: GateFacts) -> list[Failure]:
    audit = [*rules.snapshot(role, facts), *rules.read_only(role, facts), *rules.writes(role, facts)]
    failures = [*audit, *rules.session(role, facts)]
    if prevented := obstacles(role, facts) or list(rules.terminal(role, facts)):
        return failures + prevented
    failures += [*rules.idle(role, facts), *rules.verdict(role, facts)]
    if role.receipt is not None:
        failures += [*rules.evidence(role, facts), *rules.attacks(role, facts), *rules.quotes(role, facts)]
    return failures


def judge_so_far(facts: GateFacts) -> list[Failure]:
    """The rules broken in a run that has not come to its end."""
    return [
        failure
        for role in facts.attempts()
        for failure in (judge_role if role.concluded else violations)(role, facts)
    ]


def violations(role: RoleAttempt, facts: GateFacts) -> list[Failure]:
    """What counts against an attempt even though it was cut short or superseded."""
    return [*rules.read_only(role, facts), *rules.writes(role, facts), *rules.verdict(role, facts)]


def judge(facts: GateFacts) -> list[Failure]:
    """The gate: it passes if, and only if, this finds nothing."""
    return (
        list(rules.snapshot(None, facts))
        or [failure for role in facts.attempts() for failure in judge_role(role, facts)]
        or _absentees(facts)
        or list(rules.independence(facts))
        or list(rules.score(facts))
    )


def _absentees(facts: GateFacts) -> list[Failure]:
    """The scheduler leaves nobody out of a run without failures. The gate does not take its word."""
    absent = [
        node.id
        for node in facts.state.nodes.values()
        if node.id != GATE and facts.is_required(node) and facts.attempt(node.id) is None
    ]
    if facts.state.latest(GATE, Sealed) is None:
        absent.append(GATE)
    return [Failure("idle", node, f"{node} never ran.", "Start a new run.") for node in absent[:1]]
