"""One office's turn at one node, with the retries and escalations that follow a stall."""

import os
import re

from runner.court.briefs import TurnRequest, brief_for
from runner.court.contracts import contract_for
from runner.court.events import EvidenceMissing, Stalled
from runner.court.offices import OfficeConfig
from runner.court.settings import CourtSettings
from runner.court.state import CourtState
from runner.engine import budget
from runner.engine.context import RunContext
from runner.engine.conversation import last_session, new_session
from runner.engine.ignored_guard import Activity
from runner.engine.turn import AgentRole, Timeouts
from runner.model import events as ev
from runner.model.globs import Scope
from runner.model.plan import Node
from runner.model.roster import ministry_of

ADVISERS = ("chancellery", "state-affairs")
_LINE_NUMBERS = re.compile(r"(:\d+([:-]\d+)?|#L\d+(-L?\d+)?)$")


class OfficeTurn:
    def __init__(
        self, run: RunContext, node: Node, settings: CourtSettings, configs: dict[str, OfficeConfig]
    ) -> None:
        assert node.office
        self._context, self._node, self._office, self._configs = run, node, node.office, configs
        self._settings, self._court = settings, CourtState(run.state)

    async def run(self) -> bool:
        """Whether a valid reply came."""
        call = TurnRequest(self._node, self._node.role, self._office)
        replied = await self._ask(call)
        plain_retries = [None] * self._settings.max_stall_retry
        for adviser in (*plain_retries, *ADVISERS[: self._settings.escalation_max]):
            if replied.ending is not ev.Ending.STALLED or self._refusal(self._office):
                break
            advice = await self._advice_of(adviser) if adviser else None
            self._context.recorder.record(
                Stalled(self._node.id, "escalate" if adviser else "retry", adviser, advice)
            )
            replied = await self._ask(call)
        if replied.ending is ev.Ending.STALLED:
            self._roll_back()
        elif replied.valid and call.role in ("bureau", "ministry"):
            self._check_evidence(replied.valid.get("evidence") or [])
        return replied.valid is not None

    async def _advice_of(self, adviser: str) -> str | None:
        if self._configs[adviser].agent.is_checks:
            return None
        replied = await self._ask(TurnRequest(self._node, "escalate", adviser))
        return replied.valid["advice"] if replied.valid else None

    def _refusal(self, office: str) -> str | None:
        """Why the office may have no new turn, if it may not."""
        if self._court.violations:
            return "it got no turn, since the audit had failed"
        return budget.over_quota(self._context.state, ministry_of(office))

    async def _ask(self, call: TurnRequest) -> ev.Replied:
        run = self._context
        scope = run.auditor.watch.scope(self._configs[call.office].writes)
        async with run.auditor.watching(self._node.id, scope, Activity.REVIEWS, undo=scope.read_only):
            # Asked only now: the audit may have kept the node waiting while others went on.
            if why := self._refusal(call.office):
                return run.recorder.record(
                    ev.Replied(self._node.id, call.role, ev.Ending.CANCELLED, None, error=why)
                )
            return await self._ask_agent(call, scope)

    async def _ask_agent(self, call: TurnRequest, scope: Scope) -> ev.Replied:
        run, agent_role = self._context, self._agent_role(call, scope)
        turn = brief_for(run, call, self._settings, self._configs, scope)
        timeouts = self._timeouts(call.role)
        repair = self._timeouts("repair") if self._settings.schema_repair else None
        contract = contract_for(turn.schema)
        with run.processes.scratch() as scratch:
            return await run.agents.ask(self._node.id, agent_role, turn, contract, scratch, timeouts, repair)

    def _agent_role(self, call: TurnRequest, scope: Scope) -> AgentRole:
        # Drafts must be independent, so each has its own session.
        name = self._node.id if call.role == "draft" and self._settings.draft_count > 1 else call.office
        session = last_session(self._context.state.all(ev.TurnStarted), name) or new_session()
        agent = self._configs[call.office].agent
        return AgentRole(name, session, call.role, agent, scope, call.office, ministry_of(call.office))

    def _timeouts(self, turn: str) -> Timeouts:
        settings = self._settings
        limits = {
            "bureau": (settings.bureau_timeout, "bureauTimeout"),
            "reconcile": (settings.reconcile_timeout, "reconcileTimeout"),
            "repair": (settings.schema_repair_timeout, "schemaRepairTimeout"),
        }
        seconds, key = limits.get(turn, (settings.stage_timeout, "stageTimeout"))
        return Timeouts(seconds, key, settings.stall_threshold)

    def _roll_back(self) -> None:
        audits = self._context.state.current[self._node.id].all(ev.Audited)
        files = sorted({path for audit in audits for path in audit.paths})
        self._context.recorder.record(Stalled(self._node.id, "rollback", files=tuple(files)))

    def _check_evidence(self, paths: list[str]) -> None:
        if missing := tuple(path for path in paths if not self._exists(path)):
            self._context.recorder.record(EvidenceMissing(self._node.id, missing))

    def _exists(self, path: str) -> bool:
        """In the workspace or, as a step's log does, in the run's folder. `file:12` names `file`."""
        return any(
            os.path.exists(os.path.join(folder, name))
            for folder in (self._context.workspace, self._context.recorder.folder.path)
            for name in (path, _LINE_NUMBERS.sub("", path))
            if name
        )
