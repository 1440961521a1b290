"""The questions that are being answered. They belong to the server, so a page can be reloaded meanwhile."""

import asyncio

from msgspec import Struct

from runner.engine.kind import Kind
from runner.model.cancellation import run_to_completion
from runner.model.errors import Refused, RunnerError
from runner.service.caller import Caller
from runner.service.errors import describe
from runner.service.runs import power
from runner.service.runs.ask import Question

_SWITCH_POLL_SECONDS = 0.25


class PendingQuestion(Struct):
    question: str
    asked: Question
    task: "asyncio.Task[object]"
    error: str | None = None  # why it ended without a record of its own


class PendingQuestions:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._asked: dict[tuple[str, str], PendingQuestion] = {}
        self._watchers: set[asyncio.Task[None]] = set()

    def pending(self, run: str, office: str) -> PendingQuestion | None:
        return self._asked.get((run, office))

    async def ask(self, run: str, kind: Kind, office: str, text: str) -> None:
        """Returns once the question has been accepted."""
        question = await asyncio.to_thread(Question, self._caller, run, office, text)
        if (earlier := self.pending(run, office)) and not earlier.task.done():
            raise Refused(f"{office} is still answering. Wait for that, or stop it")
        pending = PendingQuestion(text, question, asyncio.create_task(question.ask()))
        self._asked[run, office] = pending
        watcher = asyncio.create_task(self._watch(pending, (run, office), kind))
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watchers.discard)

    async def stop(self, run: str, office: str, why: str | None = None) -> None:
        """Returns once the agent has ended."""
        if pending := self.pending(run, office):
            if why:
                pending.asked.why_stopped = why
            pending.task.cancel()
            await asyncio.wait([pending.task])

    async def close(self) -> None:
        for run, office in list(self._asked):
            await run_to_completion(self.stop(run, office, "the panel was closed"))

    async def _watch(self, pending: PendingQuestion, key: tuple[str, str], kind: Kind) -> None:
        while not (await asyncio.wait([pending.task], timeout=_SWITCH_POLL_SECONDS))[0]:
            if kind.has_offices and not power.is_on(self._caller.home):
                await self.stop(*key, power.TURNED_OFF)
        error = None if pending.task.cancelled() else pending.task.exception()
        if isinstance(error, Exception):
            home = self._caller.home.path
            pending.error = str(error) if isinstance(error, RunnerError) else describe(error, home)
        elif self._asked[key] is pending:
            del self._asked[key]
