"""The checks for a verifier's `services` and `onlyNew`."""

import msgspec

from runner.diagnostics.comparison import Comparison
from runner.formation.events import DiagnosticsCompared, ServiceEnded
from runner.formation.rules.advice import resume_command, send_back
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.rules.rule import Failure, Failures
from runner.model import events as ev
from runner.model.status import Outcome
from runner.model.text import one_line


def services(role: RoleAttempt, facts: GateFacts) -> Failures:
    node, ended = role.node.id, role.attempt.all(ServiceEnded)
    for each in ended:
        if each.problem:
            what = f"the service '{each.name}' {each.problem}."
            log = f"{facts.evidence.directory.name}/{facts.evidence.path(each.log).name}"
            fix = "Fix the service, then"
            yield Failure("services", node, what, fix, resume_command(facts), log=log, output=each.output)
    if role.attempt.all(ev.StepStarted):
        for name in facts.policy.services.get(node, ()):
            if all(each.name != name for each in ended):
                yield Failure(
                    "services", node, f"the service '{name}' never ran.", "Run", resume_command(facts)
                )


def diagnostics(role: RoleAttempt, facts: GateFacts) -> Failures:
    """A step with new diagnostics has failed, which the rule `terminal` reports. This checks the others."""
    if role.node.id not in facts.policy.only_new:
        return
    records = {each.index: each.comparison for each in role.attempt.all(DiagnosticsCompared)}
    for step in role.attempt.all(ev.StepEnded):
        if step.status is not Outcome.DONE or not step.exit_code:
            continue
        record = records.get(step.index)
        failure: str | None = "its comparison with the old tree is missing or damaged"
        if record and facts.evidence.intact(record):
            failure = msgspec.json.decode(facts.evidence.text(record), type=Comparison).failure()
        if failure:
            what = f"the step '{one_line(facts.state.commands[step.index].name, 80)}' failed: {failure}."
            yield Failure("diagnostics", role.node.id, what, *send_back(facts, role), log=step.log)
