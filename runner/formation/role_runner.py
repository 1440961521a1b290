"""How one role runs: citations, steps, receipt, audit."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.agents.replies import MAX_REPLY
from runner.agents.spec import CHECKS
from runner.engine.context import RunContext
from runner.engine.conversation import new_session
from runner.engine.ignored_guard import Activity
from runner.engine.reply_contract import ReplyContract, read_reply
from runner.engine.step_place import Review
from runner.engine.turn import AgentRole, Timeouts
from runner.formation import receipts
from runner.formation.authorship import task_of
from runner.formation.briefs import brief_for, reserved_documents
from runner.formation.citations import (
    cite_diff,
    cite_files,
    cite_transcript,
    is_document,
    reviews_diff,
    same_document,
)
from runner.formation.compile import Role
from runner.formation.events import EvidenceChecked, Player, RoundEnded, Seated, SentBack
from runner.formation.locks import holding
from runner.formation.newly_ignored import newly_ignored_files
from runner.formation.roles import ADVERSARY, ADVERSARY_ROLES, FINAL, SUB, VERIFIER
from runner.formation.rules import decision
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.formation.rules.rule import Phase
from runner.formation.services import ServiceFailed, with_services
from runner.formation.settings import FormationSettings
from runner.git.command import GitError
from runner.model import events as ev
from runner.model.codec import Json, Verbatim
from runner.model.status import Outcome
from runner.terminal.plain_text import clean

_BEFORE_MODIFY = ("split", "path", ADVERSARY, "plan", "isolate")


class RoleRunner:
    def __init__(self, run: RunContext, settings: FormationSettings, facts: GateFacts, role: Role) -> None:
        self._run, self._facts, self._role, self._node = run, facts, role, role.node
        self._attempt = RoleAttempt(run.state.nodes[role.node], run.state.current[role.node])
        self._settings = settings
        self._scope = run.auditor.watch.scope(role.writes)

    async def run(self) -> None:
        run, role = self._run, self._role
        seated = run.recorder.record(self._assign_player())
        with run.processes.scratch() as scratch:
            if self._needs_no_scan():
                await self._play(seated, scratch)
                run.auditor.record_no_writes(role.node, self._scope)
                return
            async with run.auditor.watching(
                role.node, self._scope, self._activity(), undo=role.role in ADVERSARY_ROLES
            ):
                await self._play(seated, scratch)

    def _activity(self) -> Activity:
        role = self._role
        activity = Activity.NOTHING if role.by_checks or role.receipt else Activity.REVIEWS
        if any(step.condition or not step.check for step in role.steps):
            activity |= Activity.REVIEWS if role.role in ADVERSARY_ROLES else Activity.BUILDS
        return activity

    def _needs_no_scan(self) -> bool:
        """Built-in checks only read, and nobody else works in a private worktree. `modify` scans it later."""
        role = self._role
        only_reads = role.by_checks and all(step.check and not step.condition for step in role.steps)
        return bool(self._run.state.started.origin.worktree) and only_reads and role.role in _BEFORE_MODIFY

    async def _play(self, seated: Seated, scratch: Path) -> None:
        if await self._gather_evidence(scratch):
            await self._get_receipt(seated, scratch)
            missing = self._missing_evidence(self._attempt.receipt or {})
            self._run.recorder.record(EvidenceChecked(self._node, missing))

    def outcome(self) -> Outcome:
        if decision.judge_role(self._attempt, self._facts):
            return Outcome.FAILED
        return Outcome.DONE if self._attempt.verdict == "pass" else Outcome.WARN

    def _assign_player(self) -> Seated:
        role = self._role
        if role.session:
            return Seated(role.node, Player.DECLARED, "declared", role.session)
        if self._has_nothing_to_resolve():
            return Seated(role.node, Player.CHECKS, CHECKS, new_session())
        player = Player.CHECKS if role.by_checks else Player.AGENT
        return Seated(role.node, player, role.agent.name, self._continued_session() or new_session())

    def _has_nothing_to_resolve(self) -> bool:
        """An update asks its agent only about a conflict, or when the work is sent back."""
        origin = self._run.state.started.origin
        if self._node != "modify" or origin.follow_up is None or not origin.is_update:
            return False
        is_sent_back = any(each.nodes for each in self._run.state.all(SentBack))
        return not (origin.follow_up.conflicts or is_sent_back)

    def _continued_session(self) -> str | None:
        """The adversary's final turn continues its first, and `modify` keeps its session between rounds."""
        state, earlier = self._run.state, None
        if self._node == FINAL:
            earlier = state.latest(ADVERSARY, Seated)
        elif self._node == "modify" and state.all(RoundEnded):
            earlier = [each for each in state.all(Seated) if each.node == "modify"][-1]
        return earlier.session if earlier else None

    async def _gather_evidence(self, scratch: Path) -> bool:
        """Whether the role may go on to its receipt."""
        run, role = self._run, self._role
        names = self._facts.dispatched[role.node][1] if role.role == SUB else role.citations
        barred = [name for name in names if role.role == SUB and not self._agent_may_cite(name)]
        run.recorder.record(cite_files(run, role.node, names, barred))
        if decision.failures_in(Phase.CITATIONS, self._attempt, self._facts):
            return False
        try:
            async with holding(run, role.node, role.lock):
                await self._run_with_only_new(scratch)
        except ServiceFailed:
            return False  # it is recorded, and breaks the rule `services`
        if decision.failures_in(Phase.STEPS, self._attempt, self._facts):
            return False
        if role.steps and not role.citations:
            cite = cite_diff if reviews_diff(role.steps) else cite_transcript
            run.recorder.record(cite(run, role.node, role.steps))
        return not decision.failures_in(Phase.CITATIONS, self._attempt, self._facts)

    async def _run_with_only_new(self, scratch: Path) -> None:
        if not self._role.only_new:
            await self._run_with_old_checks(scratch, None)
            return
        from runner.formation.only_new import OnlyNew

        async with OnlyNew(self._run, self._role, scratch).ready() as only_new:
            await self._run_with_old_checks(scratch, only_new.review)

    async def _run_with_old_checks(self, scratch: Path, review: Review | None) -> None:
        if self._role.role != VERIFIER or not self._facts.policy.tested:
            await self._run_steps(scratch, review)
            return
        # Only a policy with `tests` needs copies, parsers and report readers.
        from runner.formation.old_checks import OldChecks
        from runner.formation.suite_host import run_steps_and_tests

        run, role = self._run, self._role
        async with OldChecks(run, role, scratch, review).ready(self._facts.policy) as old_checks:
            if role.tests:
                await run_steps_and_tests(run, role, scratch)
            else:
                await self._run_steps(scratch, review)
            if not decision.failures_in(Phase.STEPS, self._attempt, self._facts):
                await old_checks.run()

    async def _run_steps(self, scratch: Path, review: Review | None) -> None:
        run, role = self._run, self._role
        place = replace(
            run.steps.place(scratch),
            shared=run.steps.read_by_checks,
            newly_ignored=partial(newly_ignored_files, run),
            task=task_of(run, role.node, role.steps),
            review=review,
        )
        await with_services(
            run, role.node, role.services, place, partial(run.steps.run_all, role.node, role.steps)
        )

    async def _get_receipt(self, seated: Seated, scratch: Path) -> None:
        run, role = self._run, self._role
        if seated.player is Player.CHECKS:
            run.recorder.record(self._derived_receipt())
        elif role.receipt:
            run.recorder.record(self._declared_receipt(run.workspace / role.receipt))
        else:
            await self._ask_agent(seated.session, scratch)

    async def _ask_agent(self, session: str, scratch: Path) -> None:
        run, role = self._run, self._role
        try:
            turn = await brief_for(run, self._settings, self._facts, role)
        except GitError as error:
            run.recorder.record(self._no_receipt(f"the diff from `base` could not be made: {error}"))
            return
        name = ADVERSARY if role.node == FINAL else role.node
        speaker = AgentRole(name, session, role.role, role.agent, self._scope)
        timeouts = Timeouts(self._settings.role_timeout, "roleTimeout")
        contract = ReplyContract(self._faults, receipts.hold_verdict, receipts.decision_of(role.role))
        await run.agents.ask(role.node, speaker, turn, contract, scratch, timeouts, repair=timeouts)

    def _derived_receipt(self) -> ev.Replied:
        role, steps = self._role.role, self._attempt.attempt.all(ev.StepEnded)
        if role == VERIFIER and not any(step.attempts for step in steps):
            return self._no_receipt("every step was skipped, so nothing was verified")
        names = self._run.state.commands
        receipt = {
            "role": Verbatim(role),
            "verdict": Verbatim("warn" if any(step.status is Outcome.WARN for step in steps) else "pass"),
            "findings": [
                f"{names[s.index].name}: {s.status}" + (f" ({s.reason})" if s.reason else "") for s in steps
            ]
            or ["The merge left nothing to resolve."],
            "evidence": [document.path for document in self._attempt.documents],
        }
        return ev.Replied(self._node, role, ev.Ending.REPLIED, receipt)

    def _declared_receipt(self, path: Path) -> ev.Replied:
        if not path.is_file():
            return self._no_receipt(f"its receipt {self._role.receipt} is not a file")
        with path.open("rb") as file:
            content = file.read(MAX_REPLY + 1)
        if len(content) > MAX_REPLY:
            return self._no_receipt(f"its receipt {self._role.receipt} is larger than {MAX_REPLY >> 20} MiB")
        role = self._role.role
        faults = partial(receipts.shape_faults, role=role)
        contract = ReplyContract(faults, receipts.hold_verdict, receipts.decision_of(role))
        schema = receipts.receipt_schema(role, may_dispatch=False)
        read = read_reply(clean(content), schema, contract, self._run.recorder.masker)
        return ev.Replied(self._node, role, ev.Ending.REPLIED, read.reply, read.faults, legible=read.legible)

    def _no_receipt(self, why: str) -> ev.Replied:
        return ev.Replied(self._node, self._role.role, ev.Ending.CRASHED, None, error=why)

    def _faults(self, receipt: Json) -> list[str]:
        """All that the one repair turn is told about."""
        role, facts = self._role.role, self._facts
        faults = receipts.shape_faults(receipt, role)
        faults += receipts.evidence_faults(receipt, role, self._missing_evidence(receipt))
        if role == ADVERSARY:
            faults += receipts.attack_faults(receipt, facts.probes_run, facts.policy.min_attacks)
        if self._node == ADVERSARY:
            faults += self._dispatch_faults(receipt)
        if role == VERIFIER:
            workspace, required = facts.state.started.workspace, facts.policy.require_quotes
            faults += receipts.quote_faults(
                receipt, self._attempt.documents, workspace, facts.contains, required
            )
        return faults

    def _dispatch_faults(self, receipt: Json) -> Iterator[str]:
        """Citations that would make a sub-adversary break a rule, while the adversary can still fix them."""
        run, questions = self._run, receipts.questions(receipt)[: self._facts.policy.max_children]
        for name in (name for _, names in questions for name in names):
            if not (is_document(run, name) and self._agent_may_cite(name)):
                yield f"the citation {name} is not a file with content in the workspace, or git ignores it"
            elif any(same_document(run, name, other) for other in reserved_documents(self._settings)):
                yield f"the citation {name} is a document that another role cites"

    def _missing_evidence(self, receipt: Json) -> tuple[str, ...]:
        cited = {document.path for document in self._attempt.documents}
        return tuple(
            str(path)
            for path in receipts.entries(receipt, "evidence")
            if not isinstance(path, str)
            or not (path in cited or os.path.isfile(os.path.join(self._run.workspace, path)))
        )

    def _agent_may_cite(self, name: str) -> bool:
        """A cited file is copied into the run's folder, which may be uploaded. So not `.env`, for example."""
        if "\0" in name:
            return False
        workspace = self._run.workspace
        path = Path(os.path.realpath(workspace / name))
        return path.is_relative_to(workspace) and self._run.auditor.watches(
            path.relative_to(workspace).as_posix()
        )
