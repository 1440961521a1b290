"""One turn of an agent: timed, watched for stalls, metered and recorded."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from runner.agents.protocol import AgentError, Observer, Turn
from runner.agents.spec import AgentSpec
from runner.engine import budget
from runner.engine.recorder import Recorder
from runner.model import events as ev
from runner.model.budget import Usage
from runner.model.cancellation import run_to_completion
from runner.model.clock import running_time
from runner.model.duration import format_duration
from runner.model.globs import Scope
from runner.model.text import one_line
from runner.terminal.supervisor import CannotStart

_ERROR_PART = 600


class AgentRole(Struct, frozen=True):
    """The role or office that takes a turn."""

    name: str  # the role or office that owns the session
    session: str
    role: str
    agent: AgentSpec
    scope: Scope
    office: str | None = None
    account: str | None = None


class Timeouts(Struct, frozen=True):
    """Seconds; 0 is no limit."""

    timeout: float
    key: str  # the key that sets the timeout, for the message
    stall: float = 0.0


class TurnResult(Struct, frozen=True):
    ending: ev.Ending
    text: str  # not masked
    error: str | None = None


async def take_turn(
    recorder: Recorder,
    node: str,
    speaker: AgentRole,
    turn: Turn,
    timeouts: Timeouts,
    reply: Callable[[Turn, Observer], Awaitable[str]],
    judge: Callable[[TurnResult], ev.Replied],
) -> ev.Replied:
    brief = recorder.store(turn.brief)
    recorder.record(
        ev.TurnStarted(
            node, turn.kind, speaker.role, speaker.name, speaker.session, speaker.agent.name, brief
        )
    )
    observer = _TurnObserver(recorder, node, speaker)
    task = asyncio.ensure_future(reply(turn, observer))
    ending, error = ev.Ending.CANCELLED, None
    try:
        ending, error = await _await_ending(task, observer, timeouts)
    finally:
        try:
            if not task.done():
                task.cancel()
                await run_to_completion(asyncio.wait([task]))
        finally:
            text = observer.text
            if error:
                error = _shortened(recorder.masker(error))
            recorder.record(
                ev.TurnEnded(node, turn.kind, ending, recorder.store(text), observer.metered, error)
            )
            replied = judge(TurnResult(ending, text, error))
            # A refusal is recorded even after a stop, or a resume could ask again until it gets an approval.
            if ending is not ev.Ending.CANCELLED or replied.gist:
                replied = recorder.record(replied)
            if not observer.metered and ending is ev.Ending.REPLIED and _has_limits(recorder):
                recorder.warn(f"the agent '{speaker.agent.name}' reports no usage, so no budget can limit it")
    return replied


def _shortened(error: str) -> str:
    """Its start names the cause, and a program's own last lines are at its end."""
    if len(error) <= 2 * _ERROR_PART:
        return error
    return f"{error[:_ERROR_PART]} … {error[-_ERROR_PART:]}"


def _has_limits(recorder: Recorder) -> bool:
    return bool(recorder.state.budget.total or recorder.state.budget.quotas)


async def _await_ending(
    task: "asyncio.Future[str]", observer: "_TurnObserver", timeouts: Timeouts
) -> tuple[ev.Ending, str | None]:
    deadline = running_time() + (timeouts.timeout or math.inf)
    while True:
        wait = min(deadline - running_time(), (timeouts.stall or math.inf) - observer.quiet_for)
        # Wait first, so that output that has already arrived counts as activity.
        await asyncio.wait([task], timeout=None if wait == math.inf else wait)
        if task.done():
            break
        if running_time() >= deadline:
            error = f"the agent timed out after {format_duration(timeouts.timeout)}"
            return ev.Ending.TIMED_OUT, f"{error}; raise `{timeouts.key}` if it needs longer"
        if 0 < timeouts.stall <= observer.quiet_for:
            return ev.Ending.STALLED, f"the agent showed no activity for {format_duration(timeouts.stall)}"
    try:
        observer.text = task.result()
    except (AgentError, CannotStart) as crash:
        return ev.Ending.CRASHED, str(crash)
    return ev.Ending.REPLIED, None


class _TurnObserver:
    def __init__(self, recorder: Recorder, node: str, speaker: AgentRole) -> None:
        self._recorder, self._node, self._speaker = recorder, node, speaker
        self._active_at = running_time()
        self._tool_calls = 0
        self._held = ""
        self.text = ""
        self.metered = False

    @property
    def quiet_for(self) -> float:
        return 0.0 if self._tool_calls else running_time() - self._active_at

    def activity(self, text: str = "") -> None:
        self._active_at = running_time()
        if text:
            safe, self._held = self._recorder.masker.split(self._held + text)
            self._recorder.listener.output(self._node, safe)

    def said(self, text: str) -> None:
        self.activity()
        self.text = text

    def usage(self, usage: Usage) -> None:
        self.activity()
        self.metered = True
        budget.count(self._recorder, self._node, self._speaker.account, usage)

    def session_named(self, handle: str) -> None:
        self.activity()
        self._recorder.record(ev.SessionNamed(self._node, self._speaker.session, handle))

    @contextmanager
    def tool_call(self, description: str) -> Iterator[None]:
        self.activity(one_line(self._recorder.masker(description)) + "\n")
        self._tool_calls += 1
        try:
            yield
        finally:
            self._tool_calls -= 1
            self.activity()
