"""The gate's thirteen rules. Each is a pure function of recorded facts, and a missing fact breaks it."""

import json
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from runner.formation import receipts
from runner.formation.advice import again, ignore_hint, restore_note, send_back, step_advice
from runner.formation.events import Cited, EvidenceChecked, Player
from runner.formation.gate_facts import GateFacts, RoleAttempt
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, FINAL, GATE, VERIFIER
from runner.formation.weights import Tally, tally
from runner.model import events as ev
from runner.model.plan import Writes
from runner.model.status import Outcome
from runner.model.text import listing, one_line

RULES = (
    *("terminal", "idle", "session", "read-only", "writes", "snapshot", "evidence"),
    *("collision", "attacks", "verdict", "quotes", "independence", "score"),
)


class Failure(NamedTuple):
    rule: str
    node: str
    what: str
    advice: str
    paths: tuple[str, ...] = ()


Failures = Iterator[Failure]


def terminal(role: RoleAttempt, facts: GateFacts) -> Failures:
    results = {step.index: step for step in role.attempt.all(ev.StepEnded)}
    probes = {probe.step: probe.attack for probe in facts.policy.probes}
    for command in role.node.commands:
        step, what = results.get(command.index), f"the step '{one_line(command.name, 80)}'"
        if step is None:
            yield Failure("terminal", role.node.id, f"{what} has no result.", f"Run: {again(facts)}")
        elif step.status in (Outcome.FAILED, Outcome.STOPPED):
            what += f" failed: {step.reason}."
            if probe := probes.get(step.index):
                what += f" It probes {one_line(probe.target)} for this: {one_line(probe.failure_mode)}."
            yield Failure("terminal", role.node.id, what, step_advice(facts, role, step))


def idle(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.receipt is None and role.node.id != FINAL:  # without a final receipt, the first stands in
        replied = role.attempt.last(ev.Replied)
        why = (replied.error or "; ".join(replied.faults)) if replied else "none was recorded"
        what = f"no valid receipt came: {why}."
        yield Failure("idle", role.node.id, what, f"Check the agent, then: {again(facts)}")


def session(role: RoleAttempt, facts: GateFacts) -> Failures:
    advice = "Every role needs a session of its own."
    if not role.sessions:
        yield Failure("session", role.node.id, "no session was recorded.", advice)
    if facts.policy.main_session in role.sessions:
        yield Failure("session", role.node.id, "it ran in the caller's own session (`mainSession`).", advice)
    for other in facts.before(role):
        if role.sessions & other.sessions and (other.node.id, role.node.id) != (ADVERSARY, FINAL):
            yield Failure("session", role.node.id, f"it shares a session with {other.node.id}.", advice)


def read_only(role: RoleAttempt, facts: GateFacts) -> Failures:
    for audit in role.attempt.all(ev.Audited):
        if role.node.role in ADVERSARY_ROLES and audit.paths:
            what = f"{_culprit(audit)} must not write, and changed {listing(audit.paths)}."
            advice = (
                f"{restore_note(role.attempt.last(ev.Restored))}{ignore_hint(audit)}To go on: {again(facts)}"
            )
            yield Failure("read-only", role.node.id, what, advice, audit.paths)


def writes(role: RoleAttempt, facts: GateFacts) -> Failures:
    for audit in role.attempt.all(ev.Audited):
        if role.node.role not in ADVERSARY_ROLES and audit.outside:
            what = f"{_culprit(audit)} {_limit(role.node.writes)}, and changed {listing(audit.outside)}."
            advice = (
                f"{ignore_hint(audit)}To go on with this run, put that back as it was, then: {again(facts)}"
            )
            yield Failure("writes", role.node.id, what, advice, audit.outside)


def _limit(scope: Writes) -> str:
    if scope:
        return f"may write only {json.dumps(scope, ensure_ascii=False)}, less what is protected"
    return "may not write a protected path" if scope is None else "may write nothing"


def _culprit(audit: ev.Audited) -> str:
    return audit.nodes[0] if len(audit.nodes) == 1 else f"the parallel batch of {', '.join(audit.nodes)}"


def snapshot(role: RoleAttempt | None, facts: GateFacts) -> Failures:
    """Of the audit after `role`, or with None, of the baseline."""
    audit = role.attempt.last(ev.Audited) if role else facts.state.last(ev.TreeRecorded)
    if audit is None or audit.error or (role and role.attempt.closing_audit is None):
        why = audit.error if audit and audit.error else "it was never made"
        advice = "Nothing can pass unwatched. Mend that, and run it again."
        yield Failure("snapshot", role.node.id if role else GATE, f"the audit is incomplete: {why}.", advice)


def citations(role: RoleAttempt, facts: GateFacts) -> Failures:
    """The half of `evidence` that is known before the role runs."""
    advice = "Correct the path, which is relative to the workspace, or create the file."
    if not role.attempt.all(Cited):
        yield Failure("evidence", role.node.id, "its citations were never hashed.", f"Run: {again(facts)}")
    for path in (path for cited in role.attempt.all(Cited) for path in cited.missing):
        yield Failure("evidence", role.node.id, f"the citation {path} is missing or empty.", advice, (path,))


def evidence(role: RoleAttempt, facts: GateFacts) -> Failures:
    checked = role.attempt.last(EvidenceChecked)
    faults = ["its evidence was never checked"]
    if checked:
        faults = receipts.evidence_faults(role.receipt or {}, role.node.role, checked.missing)
    if faults:
        yield Failure("evidence", role.node.id, f"{listing(faults)}.", f"Ask again with: {again(facts)}")


def collision(role: RoleAttempt, facts: GateFacts) -> Failures:
    for other in facts.before(role):
        if (role.node.role in ADVERSARY_ROLES) != (other.node.role in ADVERSARY_ROLES):
            theirs = {document.identity: document for document in other.documents}
            for document in (each for each in role.documents if each.identity in theirs):
                names = dict.fromkeys((document.path, theirs[document.identity].path))
                same_steps = document.is_transcript
                shared = "the transcript of the same commands" if same_steps else " = ".join(names)
                what = f"{role.node.id} and {other.node.id} cite the same document: {shared}."
                advice = "Give the adversary evidence that no other role uses."
                yield Failure("collision", role.node.id, what, advice, () if same_steps else tuple(names))


def attacks(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.node.role == ADVERSARY and (
        faults := receipts.attack_faults(role.receipt or {}, facts.probes_run, facts.policy.min_attacks)
    ):
        advice = f"An attack is a concrete way in which the approach fails. Ask again with: {again(facts)}"
        yield Failure("attacks", role.node.id, f"{'; '.join(faults)}.", advice)


def verdict(role: RoleAttempt, facts: GateFacts) -> Failures:
    if role.said_fail:
        what = f"{role.node.id} says fail: {one_line('; '.join(role.findings), 1000) or 'it gives no reason'}"
        yield Failure("verdict", role.node.id, what.rstrip(".") + ".", send_back(facts, role))


def quote_faults(role: RoleAttempt, facts: GateFacts) -> list[str]:
    if role.node.role != VERIFIER or role.player is Player.CHECKS or role.receipt is None:
        return []
    workspace, required = facts.state.started.workspace, facts.policy.require_quotes
    return receipts.quote_faults(role.receipt, role.documents, workspace, facts.contains, required)


def quotes(role: RoleAttempt, facts: GateFacts) -> Failures:
    if faults := quote_faults(role, facts):
        advice = f"A verifier must show that it read its evidence. Ask again with: {again(facts)}"
        yield Failure("quotes", role.node.id, f"{'; '.join(faults[:20])}.", advice)


def count_votes(facts: GateFacts) -> Tally:
    verifiers = facts.attempts(VERIFIER)
    return tally({v.node.id: v.identities for v in verifiers}, {v.node.id: v.verdict for v in verifiers})


def independence(facts: GateFacts) -> Failures:
    if (count := count_votes(facts).independent) < 2:
        what = f"two documents must each be cited by exactly one verifier; {'one' if count else 'none'} is."
        advice = "Give at least two verifiers steps or citations of their own."
        yield Failure("independence", GATE, what, advice)


def score(facts: GateFacts) -> Failures:
    if (reached := count_votes(facts).score) < Fraction(str(facts.policy.threshold)):
        warned = [role.node.id for role in facts.attempts(VERIFIER) if role.verdict == "warn"]
        threshold = facts.policy.threshold
        what = f"the score {float(reached):.3g} is below {threshold:g}: {listing(warned)} said warn."
        yield Failure("score", GATE, what, send_back(facts, None))
