"""The checks that judge a change's tests, and a person's ruling on them."""

from runner.formation.events import TestsRun
from runner.formation.roles import GATE
from runner.formation.rules import suite_results
from runner.formation.rules.advice import resume_command, send_back
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.rules.rule import Failure, Failures
from runner.model import events as ev
from runner.model.text import one_line


def report(role: RoleAttempt, facts: GateFacts) -> Failures:
    node = role.node.id
    if node not in facts.policy.tested:
        return
    if any(suite_results.is_step_failure(step, role, facts) for step in role.attempt.all(ev.StepEnded)):
        return  # the rule `terminal` reports that
    ran = role.attempt.last(TestsRun)
    if ran is None:
        yield Failure("tests", node, "its tests were never judged.", "Run", resume_command(facts))
    elif problems := suite_results.failures_of_record(ran.record, facts.evidence.directory):
        fix, command = send_back(facts, role)
        yield Failure("tests", node, _sentence(problems), fix, command)


def combinations(facts: GateFacts) -> Failures:
    """What only all cells of a matrix together can show, such as that a test proves the change."""
    for name, judgement in suite_results.judgements(facts).items():
        if judgement.failures:
            node = next(each for each in facts.policy.tested if facts.verifier_name(each) == name)
            fix, command = send_back(facts, None)
            yield Failure("tests", node, _sentence(judgement.failures), fix, command)


def not_rejected(facts: GateFacts) -> Failures:
    hold = suite_results.hold_of(facts)
    if hold and hold.ruling and not hold.approved:
        what = f"{one_line(hold.ruling.by)} rejected the findings about the tests"
        if hold.ruling.note:
            what += f": {one_line(hold.ruling.note, 1000).rstrip('.')}"
        fix, command = send_back(facts, None)
        yield Failure("approval", GATE, f"{what}.", fix, command)


def _sentence(problems: tuple[str, ...]) -> str:
    return "; ".join(problem.rstrip(".") for problem in problems) + "."
