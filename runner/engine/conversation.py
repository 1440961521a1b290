"""Asking an agent for a reply that meets a contract, with one repair."""

import asyncio
import os
import uuid
from collections.abc import Iterable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.agents.backends import backend, credential_variables
from runner.agents.protocol import AgentContext, Observer, Session, Turn
from runner.engine import budget
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.reply_contract import ReplyContract, read_reply
from runner.engine.structure import mask_brief
from runner.engine.text_templates import render
from runner.engine.turn import AgentRole, Timeouts, TurnResult, take_turn
from runner.model import events as ev
from runner.model.codec import encode
from runner.model.state import History
from runner.terminal.supervisor import Launch

__all__ = ["AgentRunner", "ReplyContract", "handle_of", "last_session", "new_session"]

_TEXT_KEPT = 20_000


def new_session() -> str:
    return str(uuid.uuid4())


def last_session(turns: Iterable[ev.TurnStarted], speaker: str) -> str | None:
    return next((turn.session for turn in reversed(list(turns)) if turn.speaker == speaker), None)


def handle_of(history: History, session: str) -> str | None:
    named = reversed(history.all(ev.SessionNamed))
    return next((each.handle for each in named if each.session == session), None)


class AgentRunner:
    def __init__(self, recorder: Recorder, processes: Processes) -> None:
        self._recorder, self._processes = recorder, processes
        self._session_locks: dict[str, asyncio.Lock] = {}  # a session takes one turn at a time

    async def ask(
        self,
        node: str,
        speaker: AgentRole,
        turn: Turn,
        contract: ReplyContract,
        scratch: Path,
        timeouts: Timeouts,
        repair: Timeouts | None,
    ) -> ev.Replied:
        """Records and returns the reply. A crash, timeout or stall gets no repair."""
        recorder = self._recorder
        brief = mask_brief(turn.brief, turn.schema, turn.citations, recorder.masker)
        turn = replace(turn, brief=brief, facts=encode(turn.facts, recorder.masker))
        async with self._session_locks.setdefault(speaker.session, asyncio.Lock()), AsyncExitStack() as stack:
            sessions: list[Session] = []

            async def reply(asked: Turn, observer: Observer) -> str:
                # Connecting is part of the first turn, so that its timeout and its errors cover that too.
                if not sessions:
                    context = _agent_context(recorder, self._processes, node, speaker, scratch)
                    connection = backend(speaker.agent).connect(speaker.agent, context)
                    sessions.append(await stack.enter_async_context(connection))
                return await sessions[0].reply(asked, observer)

            judge = partial(_judge, recorder, node, speaker, turn, contract)
            first = await take_turn(recorder, node, speaker, turn, timeouts, reply, partial(judge, None))
            if not (repair and first.faults) or budget.over_quota(recorder.state, speaker.account):
                return first
            brief = render("runner.engine", "repair.md.j2", faults=first.faults, turn=turn, said=first.text)
            again = replace(turn, kind="repair", brief=brief, facts=turn.facts | {"errors": first.faults})
            return await take_turn(recorder, node, speaker, again, repair, reply, partial(judge, first))


def _judge(
    recorder: Recorder,
    node: str,
    speaker: AgentRole,
    turn: Turn,
    contract: ReplyContract,
    first: ev.Replied | None,
    result: TurnResult,
) -> ev.Replied:
    def is_path(text: str) -> bool:
        return text in turn.citations or os.path.isfile(os.path.join(recorder.state.workspace, text))

    earlier = first.gist if first else None
    reading = read_reply(result.text, turn.schema, contract, recorder.masker, earlier, is_path)
    if reading.refusal_inferred:
        recorder.warn(f"a reply of {node} counts as a refusal, because it may have meant one")
    faults = reading.faults if result.ending is ev.Ending.REPLIED else ()
    text = ""
    if faults or result.error:
        text = recorder.masker(result.text)[-_TEXT_KEPT:]
    return ev.Replied(
        node=node,
        role=speaker.role,
        ending=result.ending,
        reply=reading.reply,
        faults=faults,
        repaired=first is not None,
        error=result.error,
        text=text,
        legible=reading.legible,
    )


def _agent_context(
    recorder: Recorder, processes: Processes, node: str, speaker: AgentRole, scratch: Path
) -> AgentContext:
    runtime, sandbox = processes.runtime, processes.runtime.sandbox
    allowed = sandbox.for_agent(speaker.agent, scratch, speaker.scope.read_only) if sandbox else None
    folders, writable = processes.scratch_access(scratch, allowed)
    launch = Launch(
        argv=(),
        cwd=runtime.workspace,
        env=runtime.environment.for_agent(speaker.agent, speaker.role, folders),
        writable=writable,
        announce=lambda pid, born: recorder.record(ev.Spawned(node, pid, born)),
    )
    hidden_variables = credential_variables(runtime.agents.values(), launch.env)
    if not speaker.scope.read_only:
        # A role that writes gets what the document gives to steps, so that it can run the same tests.
        hidden_variables = hidden_variables.difference(runtime.environment.for_steps)
    return AgentContext(
        run=recorder.run_id,
        node=node,
        role=speaker.role,
        office=speaker.office,
        session=speaker.session,
        handle=handle_of(recorder.state, speaker.session),
        workspace=runtime.workspace,
        scope=speaker.scope,
        scratch=scratch,
        session_dir=processes.home.make(processes.private / "sessions" / speaker.session),
        launch=launch,
        supervisor=processes.supervisor,
        strict_sandbox=runtime.strict_sandbox,
        unsandboxed_fallback=runtime.agent_settings.unsandboxed_fallback,
        hidden_variables=hidden_variables,
        masker=recorder.masker,
    )
