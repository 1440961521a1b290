"""gate.json: the rules' verdict on the journal, with the facts behind it."""

from dataclasses import asdict
from functools import cache

from runner.engine import receipt
from runner.formation import judging, receipts, role_rules
from runner.formation.events import Player, Policy, Sealed, Seated
from runner.formation.gate_facts import GateFacts, RoleAttempt
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, FINAL, GATE, VERIFIER
from runner.formation.rule import Failure
from runner.formation.rules import rules_of
from runner.formation.warnings import gate_warnings
from runner.model import events as ev
from runner.model.budget import RUN, Usage
from runner.model.codec import Json
from runner.model.state import State
from runner.model.status import Status
from runner.store.evidence import Evidence

_OUTPUT_KEPT = 4_000  # receipt.json has more


def gate_facts(state: State, evidence: Evidence) -> GateFacts:
    return GateFacts(state, cache(evidence.contains))


def gate(state: State, evidence: Evidence) -> Json:
    facts = gate_facts(state, evidence)
    ended = state.status in (Status.DONE, Status.FAILED)
    failures = judging.judge(facts) if ended else judging.judge_so_far(facts)
    verdict = None if not ended else "PASS" if not failures and state.status is Status.DONE else "FAIL"
    played = [
        RoleAttempt(state.nodes[each.node], each) for each in state.in_declared_order() if each.node != GATE
    ]
    return receipt.heading(state) | {
        "status": Status.FAILED.value if verdict == "FAIL" else state.status.value,
        "verdict": verdict,
        "task": facts.policy.task,
        "failures": list(map(_failure, failures)),
        "warnings": gate_warnings(facts),
        "stages": list(map(_stage, played)),
        "verify": _verify(facts),
        "adversarial": _adversarial(facts),
        "evidenceQuotes": _quotes(facts),
        "guards": _guards(facts.policy),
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


def _failure(failure: Failure) -> Json:
    message = f"{failure.what} {failure.advice}"
    return failure._asdict() | {"message": message, "paths": list(failure.paths)}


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
    votes, verifiers = facts.votes, facts.attempts(VERIFIER)
    rows = [
        {
            "name": role.node.id.removeprefix(f"{VERIFIER}/"),
            "verdict": role.verdict,
            "weight": float(votes.weights[role.node.id]),
            "weightRaw": float(votes.raw[role.node.id]),
        }
        for role in verifiers
    ]
    return {
        "score": float(votes.score) if verifiers and all(role.verdict for role in verifiers) else None,
        "threshold": facts.policy.threshold,
        "independentDocs": votes.independent,
        "rows": rows,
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


def _guards(policy: Policy) -> Json:
    return {rule.name: True for rule in rules_of(policy)} | {
        "quotes": policy.require_quotes,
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
