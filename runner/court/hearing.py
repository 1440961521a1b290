"""One office's turn at one node, with the retries and escalations that a stall calls for."""

import os

from runner.court.briefs import brief_for
from runner.court.compile import Post
from runner.court.contracts import contract_for
from runner.court.facts import EvidenceMissing, Stalled
from runner.engine import treasury
from runner.engine.conversation import converse, last_session, new_session
from runner.engine.run import Run
from runner.engine.turn import Patience, Speaker
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.roster import ministry_of

ADVISERS = ("chancellery", "state-affairs")
_TIMEOUT_KEYS = {"bureau": "bureauTimeout", "reconcile": "reconcileTimeout"}


class Hearing:
    def __init__(self, run: Run, node: Node, posts: dict[str, Post]) -> None:
        assert node.office
        self._run, self._node, self._office, self._posts = run, node, node.office, posts
        self._data, self._attempt = run.document.data, run.state.current[node.id]

    async def hold(self) -> bool:
        """Whether a valid reply came."""
        advice: list[str] = []
        remedies = [*[None] * self._data["maxStallRetry"], *ADVISERS[: self._data["escalationMax"]]]
        replied = await self._ask(self._node.role, self._office, {})
        while replied.ending is ev.Ending.STALLED and remedies and not self._broke_the_audit():
            if (adviser := remedies.pop(0)) is None:
                self._run.record(Stalled(self._node.id, "retry"))
            else:
                advice += await self._escalate(adviser)
            if not self._broke_the_audit():
                replied = await self._ask(self._node.role, self._office, {"stalled": True, "advice": advice})
        if replied.ending is ev.Ending.STALLED:
            files = sorted({path for audit in self._attempt.all(ev.Audited) for path in audit.paths})
            self._run.record(Stalled(self._node.id, "rollback", files=tuple(files)))
        return replied.valid is not None and not self._broke_the_audit()

    async def _escalate(self, adviser: str) -> list[str]:
        advice = None
        if not self._posts[adviser].agent.is_checks:
            brief = next(each.brief for each in self._attempt.all(ev.TurnStarted))
            facts = {"node": self._node.id, "itsBrief": str(self._run.folder.evidence.path(brief))}
            advice = ((await self._ask("escalate", adviser, facts)).valid or {}).get("advice")
        self._run.record(Stalled(self._node.id, "escalate", adviser, advice))
        return [advice] if advice else []

    async def _ask(self, role: str, office: str, extra: Json) -> ev.Replied:
        run, node, post = self._run, self._node, self._posts[office]
        if spent := treasury.over_quota(run.state, ministry_of(office)):
            return run.record(ev.Replied(node.id, role, ev.Ending.CANCELLED, None, error=spent))
        scope = run.auditor.watch.scope(post.writes)
        key, stall = _TIMEOUT_KEYS.get(role, "stageTimeout"), self._data["stallThreshold"]
        repair = Patience(self._data["schemaRepairTimeout"], "schemaRepairTimeout", stall)
        with run.scratch() as scratch:
            async with run.auditor.watching(node.id, scope, undo=scope.read_only):
                # Each of several drafts is to be its own idea, so each has its own session.
                name = node.id if role == "draft" and self._data["draftCount"] > 1 else office
                session = last_session(run.state.all(ev.TurnStarted), name) or new_session()
                speaker = Speaker(name, session, role, post.agent, scope, office, ministry_of(office))
                turn = brief_for(run, node, role, office, post, scope, extra)
                contract, patience = contract_for(turn.schema), Patience(self._data[key], key, stall)
                replied = await converse(
                    run,
                    node.id,
                    speaker,
                    turn,
                    contract,
                    scratch,
                    patience,
                    repair if self._data["schemaRepair"] else None,
                )
        if role in ("bureau", "ministry") and replied.valid:
            named = replied.valid.get("evidence") or ()
            if missing := tuple(
                path for path in named if not os.path.exists(os.path.join(run.workspace, path))
            ):
                run.record(EvidenceMissing(node.id, missing))
        return replied

    def _broke_the_audit(self) -> bool:
        return any(audit.outside or audit.error for audit in self._attempt.all(ev.Audited))
