"""What each role is told."""

import asyncio

from msgspec.structs import asdict

from runner.agents.protocol import Turn
from runner.engine.brief_parts import rights, step_facts
from runner.engine.context import RunContext
from runner.engine.text_templates import render
from runner.formation import gap_round, receipts
from runner.formation.compile import Role
from runner.formation.events import Citation, SentBack
from runner.formation.recorded_base import existing_change, existing_commits
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, DUTIES, FINAL, SUB, VERIFIER
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.settings import FormationSettings
from runner.model.codec import Json

DOCUMENT_SHOWN = 12_000
DIFF_SHOWN = 60_000
_REVIEW_DUTY = "Try to break the change, which is already written."


async def brief_for(run: RunContext, settings: FormationSettings, facts: GateFacts, role: Role) -> Turn:
    attempt = facts.attempt(role.node)
    assert attempt
    adversary = facts.attempt(ADVERSARY)
    documents = adversary.documents if adversary and role.node == FINAL else attempt.documents
    may_dispatch = role.node == ADVERSARY and facts.policy.max_children > 0
    # Where no role may edit, as in a pull request, the adversary reviews a finished change, not a plan.
    already_written = bool(settings.base) and facts.state.nodes["modify"].writes == ()
    duty = _REVIEW_DUTY if already_written and role.role == ADVERSARY else DUTIES[role.role]
    context: Json = {
        "task": facts.policy.task,
        "duty": duty,
        "instructions": role.brief,
        "steps": step_facts(run.steps, attempt.attempt),
        "documents": [_document(run, each) for each in documents],
        "skills": run.skills.offer(role.node, duty),
        **_sent_back(facts, role),
        **_for_the_role(settings, facts, role, attempt),
    }
    if role.role == VERIFIER or (role.node == ADVERSARY and settings.base):
        context["diff"] = await _diff(run)
        if already_written:
            context["commits"] = run.recorder.masker(await asyncio.to_thread(existing_commits, run))
    schema = receipts.receipt_schema(role.role, may_dispatch)
    brief = render(
        "runner.formation",
        "brief.md.j2",
        **context,
        role=role.role,
        node=role.node,
        policy=facts.policy,
        already_written=already_written,
        may_dispatch=may_dispatch,
        rights=rights(run.auditor.watch, role.writes),
        schema=schema,
    )
    paths = tuple(each.path for each in documents)
    return Turn("final" if role.node == FINAL else "work", brief, schema, paths, context)


def _for_the_role(settings: FormationSettings, facts: GateFacts, role: Role, attempt: RoleAttempt) -> Json:
    if role.role == VERIFIER:  # no other role's words
        return {}
    if role.role == SUB:
        return {"focus": facts.dispatched[role.node][0]}
    if role.node == FINAL:
        subs = [
            _verdict_and_findings(sub) | {"focus": facts.dispatched[sub.node.id][0]}
            for sub in facts.attempts(SUB)
        ]
        return {"subs": subs, "attacks": list(map(asdict, facts.attacks)), "probes": len(facts.probes_run)}
    earlier = [
        each for each in facts.before(attempt) if role.role == "plan" or each.node.role not in ADVERSARY_ROLES
    ]
    context: Json = {"findings": list(map(_verdict_and_findings, earlier))}
    if role.role == "plan":
        subs_attacks = [a for sub in facts.attempts(SUB) for a in receipts.stated_attacks(sub.receipt or {})]
        context["attacks"] = list(map(asdict, receipts.distinct_attacks(facts.attacks + subs_attacks)))
    if role.role == ADVERSARY:
        context["probes"] = len(facts.probes_run)
        context["reserved"] = reserved_documents(settings)
    return context


def reserved_documents(settings: FormationSettings) -> list[str]:
    """The files that roles other than the adversaries cite, and so no sub-adversary may."""
    roles = (*settings.stages, *settings.verifiers)
    return list(dict.fromkeys(name for role in roles for name in role.citations))


def _verdict_and_findings(role: RoleAttempt) -> Json:
    return {"node": role.node.id, "verdict": role.verdict, "findings": role.findings}


def _sent_back(facts: GateFacts, role: Role) -> Json:
    sent = facts.state.last(SentBack)
    if sent is None or role.node not in sent.nodes:
        return {}
    failures = () if role.role == VERIFIER else sent.failures
    return {
        "note": sent.note,
        "failures": list(failures),
        "hasPassed": gap_round.is_running(facts.state),
        "failedSteps": list(sent.steps if failures else ()),
    }


def _document(run: RunContext, document: Citation) -> Json:
    # A transcript's output is in the brief already, under its commands.
    transcript = document.is_transcript
    text = "" if transcript else run.recorder.folder.evidence.text(document.blob, DOCUMENT_SHOWN + 1)
    return {
        "path": document.path,
        "transcript": transcript,
        "text": text[:DOCUMENT_SHOWN],
        "cut": len(text) > DOCUMENT_SHOWN,
    }


async def _diff(run: RunContext) -> Json:
    diff = existing_change(run) + await run.auditor.diff()
    whole = (
        str(run.recorder.folder.evidence.path(run.recorder.store(diff))) if len(diff) > DIFF_SHOWN else None
    )
    return {"text": run.recorder.masker(diff)[:DIFF_SHOWN], "whole": whole}
