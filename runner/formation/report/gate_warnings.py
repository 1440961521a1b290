"""What the gate warns of without failing."""

from collections.abc import Iterator

from runner.engine.step_report import allowed_failure_text
from runner.formation.events import Player
from runner.formation.roles import FINAL
from runner.formation.rules import decision, suite_results
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.languages.file_kinds import is_test_configuration
from runner.model import events as ev
from runner.model.globs import is_git_metadata
from runner.model.status import Outcome
from runner.model.text import listing, one_line


def gate_warnings(facts: GateFacts) -> list[str]:
    found = [each.text for each in facts.state.events if isinstance(each, ev.Warned | ev.Alerted)]
    if facts.policy.declared_sessions:
        found.append(
            "The sessions were declared, not started by the runner, so the gate cannot check their isolation"
        )
    if unanswered := facts.asked[len(facts.dispatched) :]:
        found.append(
            f"No sub-adversary was left for: {'; '.join(one_line(focus) for focus, _ in unanswered)}"
        )
    for role in facts.attempts():
        found += _about_role(role, facts)
    for judgement in suite_results.judgements(facts).values():
        found += judgement.warnings
    if not facts.part and (proof := suite_results.proof_of(facts)):
        found += proof.notes
    return list(dict.fromkeys([*found, *_about_files(facts), *_about_earlier_attempts(facts)]))


def _about_role(role: RoleAttempt, facts: GateFacts) -> Iterator[str]:
    for step in role.attempt.all(ev.StepEnded):
        if step.status is Outcome.WARN:
            command = facts.state.commands[step.index]
            yield allowed_failure_text(command.name, command.check, step.exit_code, step.reason)
    if role.node.id == FINAL and role.concluded and role.receipt is None:
        yield "The adversary gave no final receipt, so its first one counts"
    if role.node.id == "modify" and role.player is Player.AGENT and role.receipt:
        tries = [attempt for attempt in facts.state.attempts if attempt.node == "modify"]
        if not any(audit.paths for attempt in tries for audit in attempt.all(ev.Audited)):
            yield "modify changed nothing"


def _about_files(facts: GateFacts) -> Iterator[str]:
    audits = facts.state.all(ev.Audited)
    changed = {path for audit in audits for path in audit.paths}
    changed.update(path for resume in facts.state.all(ev.Resumed) for path in resume.changed_files)
    if configuration := sorted(filter(is_test_configuration, changed)):
        yield f"Test configuration changed: {listing(configuration)}"
    gits = {path for audit in audits for path in audit.paths if is_git_metadata(path)}
    if facts.state.started.origin.worktree:  # its HEAD is private, and each task commits there
        gits = {path for path in gits if not path.endswith(".git/HEAD")}
    if gits:
        yield f"Git's own files changed: {listing(sorted(gits))}"
    for audit in audits:
        if audit.rewritten:
            yield f"{', '.join(audit.nodes)} rewrote with the same bytes: {listing(audit.rewritten)}"


def _about_earlier_attempts(facts: GateFacts) -> Iterator[str]:
    for attempt in facts.state.attempts:
        role = RoleAttempt(facts.state.nodes[attempt.node], attempt)
        if attempt.superseded and attempt.ran and (broken := decision.violations(role, facts)):
            names = dict.fromkeys(each.rule for each in broken)
            yield f"In an earlier attempt, {attempt.node} broke: {listing(names)}"
