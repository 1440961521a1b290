"""gate.json: the rules' verdict on the journal, with the facts behind it."""

from dataclasses import asdict

from runner.engine import receipt
from runner.formation import gate_sections, judging, receipts, role_rules
from runner.formation.events import Merged, Player, Sealed, Seated
from runner.formation.gate_facts import GateFacts, RoleAttempt
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, FINAL, GATE, VERIFIER
from runner.formation.rule import Failure
from runner.formation.rules import rules_of
from runner.formation.verdict import Verdict, decide
from runner.formation.warnings import gate_warnings
from runner.model import events as ev
from runner.model.budget import RUN, Usage
from runner.model.codec import Json
from runner.model.state import State
from runner.model.status import Status
from runner.store.evidence import Evidence

_OUTPUT_KEPT = 4_000  # receipt.json has more
_STATUSES: dict[Verdict | None, Status] = {
    Verdict.FAIL: Status.FAILED,
    Verdict.HOLD: Status.AWAITING_APPROVAL,
}


def gate(state: State, evidence: Evidence) -> Json:
    facts = GateFacts.of(state, evidence)
    verdict, failures = _recorded_verdict(facts)
    played = [
        RoleAttempt(state.nodes[each.node], each) for each in state.in_declared_order() if each.node != GATE
    ]
    return receipt.heading(state) | {
        "status": _STATUSES.get(verdict, state.status).value,
        "verdict": verdict.value if verdict else None,
        "task": facts.policy.task,
        "failures": list(map(gate_sections.failure_json, failures)),
        "warnings": gate_warnings(facts),
        **gate_sections.change_section(facts),
        **gate_sections.tests_section(facts),
        **gate_sections.rounds_section(facts, verdict, failures),
        **gate_sections.parts_section(facts),
        "stages": list(map(_stage, played)),
        "verify": _verify(facts),
        "adversarial": _adversarial(facts),
        "evidenceQuotes": _quotes(facts),
        "guards": _guards(facts),
        "subject": _subject(state),
        "resume": receipt.resume_record(state),
        "terminals": [row | {"output": row["output"][-_OUTPUT_KEPT:]} for row in receipt.steps(state)],
        "isolation": {
            "mode": "declared" if facts.policy.declared_sessions else "spawn",
            "mainSession": facts.policy.main_session,
            "sessions": {role.node.id: sorted(role.sessions) for role in facts.attempts()},
        },
        "parallel": {
            "maxParallel": state.started.plan.pools["batch"],
            "nodes": [role.node.id for role in facts.attempts() if role.node.parallel],
        },
        "snapshot": _snapshot(state),
        "skills": {"perRole": {each.node: list(each.names) for each in state.all(ev.SkillsOffered)}},
        "usage": _usage(state),
    }


def _recorded_verdict(facts: GateFacts) -> tuple[Verdict | None, list[Failure]]:
    """The rules and the run's status must both allow a PASS. Where they differ, the worse one counts."""
    status = facts.state.status
    if status not in (Status.DONE, Status.FAILED, Status.AWAITING_APPROVAL):
        return None, judging.judge_so_far(facts)
    verdict, failures = decide(facts)
    if status is Status.FAILED:
        return Verdict.FAIL, failures
    if status is Status.AWAITING_APPROVAL and verdict is Verdict.PASS:
        return Verdict.HOLD, failures
    return verdict, failures


def _stage(role: RoleAttempt) -> Json:
    seated = role.attempt.last(Seated)
    return {
        "node": role.node.id,
        "role": role.node.role,
        "agent": role.node.agent,
        "session": seated.session if seated else None,
        "verdict": role.verdict,
        "superseded": role.attempt.superseded,
        "status": role.attempt.outcome.value if role.attempt.outcome else "running",
        "durationMs": round(role.attempt.seconds * 1000),
        "findings": role.findings,
        "citations": list(map(asdict, role.documents)),
        "quotes": [each for each in receipts.entries(role.receipt or {}, "quotes") if isinstance(each, dict)],
    }


def _verify(facts: GateFacts) -> Json:
    votes, verdicts = facts.votes, facts.verdicts
    rows = [
        {
            "name": name,
            "verdict": verdict,
            "weight": float(votes.weights[name]),
            "weightRaw": float(votes.raw[name]),
        }
        for name, verdict in verdicts.items()
    ]
    complete = verdicts and all(verdicts.values()) and not facts.part
    return {
        "score": float(votes.score) if complete else None,
        "threshold": facts.policy.threshold,
        "independentDocs": votes.independent,
        "rows": rows,
        "notApplicable": list(dict.fromkeys(map(facts.verifier_name, facts.not_applicable))),
    }


def _adversarial(facts: GateFacts) -> Json:
    adversaries = [role for role in facts.attempts() if role.node.role in ADVERSARY_ROLES]
    overruled = facts.receipt_of(FINAL) is not None  # the first receipt then has no say
    restores = dict.fromkeys(each for role in adversaries for each in role.attempt.all(ev.Restored))
    return {
        "verdict": receipts.worst(
            role.verdict for role in adversaries if not (overruled and role.node.id == ADVERSARY)
        ),
        "attacks": [asdict(attack) | {"probe": attack in facts.probes_run} for attack in facts.attacks],
        "minAttacks": facts.policy.min_attacks,
        "dispatched": [{"node": node, "focus": focus} for node, (focus, _) in facts.dispatched.items()],
        "restore": {
            key: [path for each in restores for path in getattr(each, key)]
            for key in ("restored", "failed", "created")
        },
    }


def _quotes(facts: GateFacts) -> Json:
    verifiers = [role for role in facts.attempts(VERIFIER) if role.player is not Player.CHECKS]
    return {
        "required": facts.policy.require_quotes,
        "checked": sum(len(receipts.entries(role.receipt or {}, "quotes")) for role in verifiers),
        "violations": [
            f"{role.node.id}: {fault}" for role in verifiers for fault in role_rules.quote_faults(role, facts)
        ],
    }


def _guards(facts: GateFacts) -> Json:
    policy = facts.policy
    optional = {
        "tests": bool(policy.tested),
        "approval": bool(policy.tested),
        "change": policy.must_change,
        "parts": facts.state.last(Merged) is not None,
    }
    return {rule.name: True for rule in rules_of(policy)} | {
        "quotes": policy.require_quotes,
        **{name: is_on for name, is_on in optional.items() if name in policy.rules},
        "spawnedSessions": not policy.declared_sessions,
        "protect": bool(policy.protect),
        "sandbox": policy.sandbox,
    }


def _subject(state: State) -> Json:
    """What the verdict is about."""
    sealed, baseline = state.latest(GATE, Sealed), state.last(ev.TreeRecorded)
    commits = [baseline.commit if baseline else None, *(each.commit for each in state.all(ev.Resumed))]
    return {
        "document": state.started.digest,
        "policyCommit": state.started.origin.policy_commit,
        "commit": sealed.commit if sealed else commits[-1],
        "tree": sealed.tree if sealed else None,
        "journal": state.result_seal,
    }


def _snapshot(state: State) -> Json:
    baseline, audits = state.last(ev.TreeRecorded), state.all(ev.Audited)
    keys = ("nodes", "added", "removed", "changed", "outside")
    return {
        "files": baseline.files if baseline else None,
        "complete": baseline is not None and not baseline.error and not (audits and audits[-1].error),
        "changes": [{key: list(getattr(audit, key)) for key in keys} for audit in audits if audit.paths],
    }


def _usage(state: State) -> Json:
    by_role: dict[str, Usage] = {}
    for report in state.all(ev.UsageReported):
        by_role[report.node] = by_role.get(report.node, Usage()) + report.usage
    return {
        "budget": state.budget.total,
        "used": state.spent.get(RUN),
        "byRole": {node: asdict(usage) | {"total": usage.total} for node, usage in by_role.items()},
        "unreported": receipt.unreported(state),
    }
