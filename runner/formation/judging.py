"""In what order the rules apply, so that one fault is reported once."""

from runner.formation import rules
from runner.formation.case import Case, Played
from runner.formation.facts import Sealed
from runner.formation.roles import GATE
from runner.formation.rules import Failure


def obstacles(role: Played, case: Case) -> list[Failure]:
    """What keeps a role from going on to its steps, or from them to its agent."""
    return [*rules.citations(role, case), *rules.collision(role, case)]


def judge_role(role: Played, case: Case) -> list[Failure]:
    audit = [*rules.snapshot(role, case), *rules.read_only(role, case), *rules.writes(role, case)]
    failures = [*audit, *rules.session(role, case)]
    if prevented := obstacles(role, case) or list(rules.terminal(role, case)):
        return failures + prevented
    failures += [*rules.idle(role, case), *rules.verdict(role, case)]
    if role.receipt is not None:
        failures += [*rules.evidence(role, case), *rules.attacks(role, case), *rules.quotes(role, case)]
    return failures


def judge_so_far(case: Case) -> list[Failure]:
    """The rules broken in a run that has not come to its end."""
    return [
        failure
        for role in case.all_played()
        for failure in (judge_role if role.concluded else misdeeds)(role, case)
    ]


def misdeeds(role: Played, case: Case) -> list[Failure]:
    """What counts against an attempt even though it was cut short or superseded."""
    return [*rules.read_only(role, case), *rules.writes(role, case), *rules.verdict(role, case)]


def judge(case: Case) -> list[Failure]:
    """The gate: it passes if, and only if, this finds nothing."""
    return (
        list(rules.snapshot(None, case))
        or [failure for role in case.all_played() for failure in judge_role(role, case)]
        or _absentees(case)
        or list(rules.independence(case))
        or list(rules.score(case))
    )


def _absentees(case: Case) -> list[Failure]:
    """The scheduler leaves nobody out of a run without failures. The gate does not take its word."""
    absent = [
        node.id
        for node in case.state.nodes.values()
        if node.id != GATE and case.is_called_for(node) and case.played(node.id) is None
    ]
    if case.state.latest(GATE, Sealed) is None:
        absent.append(GATE)
    return [Failure("idle", node, f"{node} never ran.", "Start a new run.") for node in absent[:1]]
