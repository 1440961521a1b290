"""gate.json: the rules' verdict on the journal, with the facts behind it."""

from msgspec.structs import asdict

from runner.engine import receipt
from runner.formation import agent_words, receipts
from runner.formation.events import ChangeMeasured, Merged, Player, Sealed, Seated
from runner.formation.report.gate_result import GateResult
from runner.formation.report.proof_review import proof_json
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, FINAL, GATE, VERIFIER
from runner.formation.rules import role_rules, rules_in_use
from runner.formation.rules.decision import Verdict
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.rules.rule import Failure
from runner.formation.rules.suite_results import has_failures_of_others
from runner.model import events as ev
from runner.model.budget import RUN, Usage
from runner.model.codec import Json, encode
from runner.model.state import State
from runner.model.status import Status

_OUTPUT_KEPT = 4_000  # receipt.json has more
_STATUSES: dict[Verdict | None, Status] = {
    Verdict.FAIL: Status.FAILED,
    Verdict.HOLD: Status.AWAITING_APPROVAL,
}


def gate_json(gate: GateResult) -> Json:
    facts, state = gate.facts, gate.facts.state
    return receipt.heading(state) | {
        "status": _STATUSES.get(gate.verdict, state.status).value,
        "verdict": encode(gate.verdict),
        "task": facts.policy.task,
        "failures": list(map(_failure, gate.failures)),
        "warnings": gate.warnings,
        **_change(state),
        **_tests(gate),
        "rounds": [
            {"verdict": encode(each.verdict), "failures": list(map(_failure, each.failures))}
            for each in gate.rounds
        ],
        **_parts(facts),
        "stages": list(map(_stage, facts.all_attempts())),
        "verify": _verify(facts),
        "adversarial": _adversarial(facts),
        "evidenceQuotes": _quotes(facts),
        "guards": _guards(facts),
        "subject": _subject(gate),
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
    return {
        "rule": failure.rule,
        "node": failure.node,
        "what": failure.what,
        "advice": failure.advice,
        "paths": list(failure.paths),
        "message": f"{failure.what} {failure.advice}",
        "fix": failure.fix,
        "command": failure.command or None,
    }


def _change(state: State) -> Json:
    measured = state.last(ChangeMeasured)
    if measured is None:
        return {}
    change = {
        "base": measured.base,
        "fork": measured.fork,
        "commit": measured.commit,
        "branch": measured.branch,
        "diff": measured.diff,
        "files": list(map(asdict, measured.files)),
    }
    return {"change": change}


def _tests(gate: GateResult) -> Json:
    sections: Json = {}
    if tests := gate.tests:
        sections["tests"] = {
            "findings": [encode(finding) | {"verifier": name} for name, finding in tests.findings],
            "failed": [asdict(test) | {"verifier": name} for name, test in tests.failed],
            "proven": tests.proven,
            "counts": asdict(tests.counts),
            "renames": tests.renames,
            "withOthersFailures": [
                node for node in gate.facts.policy.tested if has_failures_of_others(node, gate.facts)
            ],
            "agentReasons": agent_words.reasons(gate.facts),
        }
    if gate.proof:
        sections["proof"] = proof_json(gate.proof)
    if hold := gate.hold:
        sections["hold"] = {
            "digest": hold.digest,
            "approved": hold.approved,
            "by": hold.ruling.by if hold.ruling else None,
            "note": hold.ruling.note if hold.ruling else None,
        }
    return sections


def _parts(facts: GateFacts) -> Json:
    if facts.part:
        return {"part": facts.part}
    if merged := facts.state.last(Merged):
        return {"parts": [{"name": part.name, "id": part.run, "seal": part.seal} for part in merged.parts]}
    return {}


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
    return rules_in_use(facts) | {
        "spawnedSessions": not policy.declared_sessions,
        "protect": bool(policy.protect),
        "sandbox": policy.sandbox,
    }


def _subject(gate: GateResult) -> Json:
    """What the verdict is about."""
    state = gate.facts.state
    sealed = state.latest(GATE, Sealed)
    return {
        "document": state.started.digest,
        "policyCommit": state.started.origin.policy_commit,
        "commit": gate.commit,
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
