"""What each role is told."""

import asyncio
import json
import shlex

from msgspec.structs import asdict

from runner.agents.protocol import Turn
from runner.agents.spec import CHECKS
from runner.checks.task_steps import is_task
from runner.engine.brief_parts import rights, step_facts
from runner.engine.context import RunContext
from runner.engine.text_templates import render
from runner.formation import agent_words, gap_round, receipts
from runner.formation.citations import reviews_diff
from runner.formation.compile import Role
from runner.formation.events import ChangeMeasured, Citation, Player, SentBack
from runner.formation.recorded_base import existing_change, existing_commits
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, DUTIES, FINAL, SUB, VERIFIER
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.settings import FormationSettings
from runner.model.codec import Json
from runner.model.variables import INSTALL_VARIABLE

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
    follow_up = facts.state.started.origin.follow_up
    if follow_up:
        context["earlierTasks"] = list(follow_up.earlier)
    if role.node == "modify":
        context["commands"] = list(map(run.recorder.masker, _judging_commands(run)))
        if follow_up and follow_up.conflicts:
            context["conflicts"] = list(follow_up.conflicts)
    if role.role == VERIFIER or (role.node == ADVERSARY and settings.base):
        context["diff"] = await _diff(run)
        if already_written:
            context["commits"] = run.recorder.masker(await asyncio.to_thread(existing_commits, run))
    schema = receipts.receipt_schema(role.role, may_dispatch, judges_tests=bool(facts.policy.tested))
    brief = render(
        "runner.formation",
        "brief.md.j2",
        **context,
        role=role.role,
        node=role.node,
        policy=facts.policy,
        already_written=already_written,
        players=_players(facts),
        in_task=is_task(facts.state),
        is_update=facts.state.started.origin.is_update,
        cites_diff=reviews_diff(role.steps) and not role.citations,
        may_dispatch=may_dispatch,
        rights=rights(run.auditor.watch, role.writes),
        schema=schema,
    )
    paths = tuple(each.path for each in documents)
    return Turn("final" if role.node == FINAL else "work", brief, schema, paths, context)


def _players(facts: GateFacts) -> set[str]:
    """The roles that more than steps play. A brief speaks of no other."""
    return {node.role for node in facts.state.nodes.values() if node.agent not in (None, CHECKS)}


def _judging_commands(run: RunContext) -> list[str]:
    """Those of `work` and of the verifiers, as one would type them in the workspace."""
    judges = (node for node in run.state.nodes.values() if node.role in ("work", VERIFIER))
    indexes = {command.index for node in judges for command in node.commands if not command.check}
    commands = {}
    for step in run.processes.runtime.steps:
        if step.index in indexes and not (step.condition and INSTALL_VARIABLE in step.condition):
            exports = [
                f"export {name}={json.dumps(value, ensure_ascii=False)}" for name, value in step.env.items()
            ]
            preparation = [*([f"cd {shlex.quote(step.cwd)}"] if step.cwd != "." else []), *exports]
            command = step.cmd.strip()
            # The cells of a matrix differ only in their variables.
            commands[step.cwd, command] = (
                f"({'; '.join([*preparation, command])})" if preparation else command
            )
    return list(commands.values())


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
        each
        for each in facts.before(attempt)
        if (role.role == "plan" or each.node.role not in ADVERSARY_ROLES) and _has_news(each, facts)
    ]
    context: Json = {"findings": list(map(_verdict_and_findings, earlier))}
    if role.role == "plan":
        context["attacks"] = list(map(asdict, agent_words.attacks_for_plan(facts)))
    elif answers := agent_words.answers(facts):
        context["answers"] = [asdict(attack) | {"answer": answer} for attack, answer in answers.items()]
    if role.role == ADVERSARY:
        context["probes"] = len(facts.probes_run)
        context["reserved"] = reserved_documents(settings)
    return context


def _has_news(role: RoleAttempt, facts: GateFacts) -> bool:
    """That a task's own steps succeeded tells its agent nothing."""
    return role.player is not Player.CHECKS or role.verdict != "pass" or not is_task(facts.state)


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
    if role.role == VERIFIER:
        sent = SentBack(sent.nodes, sent.note, (), ())
    return {
        "note": sent.note,
        "failures": list(sent.failures),
        "failedSteps": list(sent.steps if sent.failures else ()),
        "advice": list(sent.advice),
        "testFindings": list(sent.findings),
        "gaps": list(sent.gaps),
        "hasPassed": gap_round.is_running(facts.state),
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
    measured, evidence = run.state.last(ChangeMeasured), run.recorder.folder.evidence
    if is_task(run.state) and run.state.outcome("work") and measured and measured.diff:
        diff = evidence.text(measured.diff)  # in one piece, also for a branch with earlier work
    else:
        diff = existing_change(run) + await run.auditor.diff()
    whole = (
        str(run.recorder.folder.evidence.path(run.recorder.store(diff))) if len(diff) > DIFF_SHOWN else None
    )
    return {"text": run.recorder.masker(diff)[:DIFF_SHOWN], "whole": whole}
