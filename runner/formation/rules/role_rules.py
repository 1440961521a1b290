"""The checks that judge one role's attempt."""

import json

from runner.formation import receipts
from runner.formation.events import ChangeMeasured, Cited, EvidenceChecked, Player
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, FINAL, VERIFIER
from runner.formation.rules import suite_results
from runner.formation.rules.advice import ignore_hint, restore_note, resume_command, send_back, step_advice
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.rules.rule import Failure, Failures
from runner.model import events as ev
from runner.model.plan import Writes
from runner.model.text import listing, one_line


def terminal(role: RoleAttempt, facts: GateFacts) -> Failures:
    results = {step.index: step for step in role.attempt.all(ev.StepEnded)}
    probes = {probe.step: probe.attack for probe in facts.policy.probes}
    for command in role.node.commands:
        step, what = results.get(command.index), f"the step '{one_line(command.name, 80)}'"
        if step is None:
            yield Failure("terminal", role.node.id, f"{what} has no result.", "Run", resume_command(facts))
        elif suite_results.is_step_failure(step, role, facts):
            what += f" failed: {step.reason}."
            if probe := probes.get(step.index):
                what += f" It probes {one_line(probe.target)} for this: {one_line(probe.failure_mode)}."
            fix, rerun = step_advice(facts, role)
            yield Failure("terminal", role.node.id, what, fix, rerun, log=step.log)


def idle(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.receipt is None and role.node.id != FINAL:  # without a final receipt, the first one counts
        replied = role.attempt.last(ev.Replied)
        why = (replied.error or "; ".join(replied.faults)) if replied else "none was recorded"
        what = f"it gave no valid receipt: {why}."
        yield Failure("idle", role.node.id, what, "Check the agent, then", resume_command(facts))


def session(role: RoleAttempt, facts: GateFacts) -> Failures:
    fix = "Every role needs a session of its own."
    if not role.sessions:
        yield Failure("session", role.node.id, "no session was recorded.", fix)
    if facts.policy.main_session in role.sessions:
        yield Failure("session", role.node.id, "it ran in the caller's own session (`mainSession`).", fix)
    for other in facts.before(role):
        if role.sessions & other.sessions and (other.node.id, role.node.id) != (ADVERSARY, FINAL):
            yield Failure("session", role.node.id, f"it shares a session with {other.node.id}.", fix)


def read_only(role: RoleAttempt, facts: GateFacts) -> Failures:
    for audit in role.attempt.all(ev.Audited):
        if role.node.role in ADVERSARY_ROLES and audit.paths:
            what = f"must not write, and changed {listing(audit.paths)}."
            fix = f"{restore_note(role.attempt.last(ev.Restored))}{ignore_hint(audit)}To go on"
            yield Failure(
                "read-only", role.node.id, what, fix, resume_command(facts), audit.paths, _writer(audit)
            )


def writes(role: RoleAttempt, facts: GateFacts) -> Failures:
    for audit in role.attempt.all(ev.Audited):
        if role.node.role not in ADVERSARY_ROLES and audit.outside:
            what = f"{_limit(role.node.writes)}, and changed {listing(audit.outside)}."
            fix = f"{ignore_hint(audit)}To go on with this run, put that back as it was, then"
            yield Failure(
                "writes", role.node.id, what, fix, resume_command(facts), audit.outside, _writer(audit)
            )


def _limit(scope: Writes) -> str:
    if scope:
        return f"may write only {json.dumps(scope, ensure_ascii=False)}, except what is protected"
    return "may not write a protected path" if scope is None else "may write nothing"


def _writer(audit: ev.Audited) -> str:
    return audit.nodes[0] if len(audit.nodes) == 1 else f"the parallel batch of {', '.join(audit.nodes)}"


def snapshot(role: RoleAttempt, facts: GateFacts) -> Failures:
    audit = role.attempt.last(ev.Audited)
    if audit is None or audit.error or role.attempt.closing_audit is None:
        yield incomplete_audit(role.node.id, audit.error if audit else None)


def incomplete_audit(node: str, error: str | None) -> Failure:
    fix = "The gate needs a complete audit. Fix the error, and run it again."
    return Failure("snapshot", node, f"the audit is incomplete: {error or 'it was never made'}.", fix)


def citations(role: RoleAttempt, facts: GateFacts) -> Failures:
    """The half of `evidence` that is known before the role runs."""
    fix = "Correct the path, which is relative to the workspace, or create the file."
    if not role.attempt.all(Cited):
        yield Failure(
            "evidence", role.node.id, "its citations were never hashed.", "Run", resume_command(facts)
        )
    for path in (path for cited in role.attempt.all(Cited) for path in cited.missing):
        yield Failure(
            "evidence", role.node.id, f"the citation {path} is missing or empty.", fix, paths=(path,)
        )


def evidence(role: RoleAttempt, facts: GateFacts) -> Failures:
    checked = role.attempt.last(EvidenceChecked)
    faults = ["its evidence was never checked"]
    if checked:
        faults = receipts.evidence_faults(role.receipt or {}, role.node.role, checked.missing)
    if faults:
        yield Failure(
            "evidence", role.node.id, f"{listing(faults)}.", "Ask again with", resume_command(facts)
        )


def collision(role: RoleAttempt, facts: GateFacts) -> Failures:
    for other in facts.before(role):
        if (role.node.role in ADVERSARY_ROLES) != (other.node.role in ADVERSARY_ROLES):
            theirs = {document.identity: document for document in other.documents}
            for document in (each for each in role.documents if each.identity in theirs):
                names = dict.fromkeys((document.path, theirs[document.identity].path))
                same_steps = document.is_transcript
                shared = "the transcript of the same commands" if same_steps else " = ".join(names)
                what = f"and {other.node.id} cite the same document: {shared}."
                fix = "Give the adversary evidence that no other role uses."
                paths = () if same_steps else tuple(names)
                yield Failure("collision", role.node.id, what, fix, paths=paths, subject=role.node.id)


def attacks(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.node.role == ADVERSARY and (
        faults := receipts.attack_faults(role.receipt or {}, facts.probes_run, facts.policy.min_attacks)
    ):
        fix = "An attack is a concrete way to break the work. Ask again with"
        yield Failure("attacks", role.node.id, f"{'; '.join(faults)}.", fix, resume_command(facts))


def verdict(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.said_fail:
        what = f"says fail: {one_line('; '.join(role.findings), 1000) or 'it gives no reason'}"
        fix, command = send_back(facts, role)
        yield Failure("verdict", role.node.id, what.rstrip(".") + ".", fix, command, subject=role.node.id)


def change(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.node.id != "work" or not facts.policy.must_change:
        return
    measured = facts.state.last(ChangeMeasured)
    if measured is None or measured.is_empty is None:
        yield Failure("change", "work", "the change could not be read.", "Run", resume_command(facts))
    elif measured.is_empty:
        fix, command = send_back(facts, role)
        yield Failure("change", "work", "no file has changed, so the task is not done.", fix, command)


def quote_faults(role: RoleAttempt, facts: GateFacts) -> list[str]:
    if role.node.role != VERIFIER or role.player is Player.CHECKS or role.receipt is None:
        return []
    workspace, required = facts.workspace_of(role.node.id), facts.policy.require_quotes
    return receipts.quote_faults(role.receipt, role.documents, workspace, facts.contains, required)


def quotes(role: RoleAttempt, facts: GateFacts) -> Failures:
    if faults := quote_faults(role, facts):
        fix = "A verifier must show that it read its evidence. Ask again with"
        yield Failure("quotes", role.node.id, f"{'; '.join(faults[:20])}.", fix, resume_command(facts))
