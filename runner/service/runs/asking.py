"""Putting a question to an office or a role, also while its run is going.

A run has one writer, so each question keeps a small journal of its own, in the run's `questions` folder.
"""

import asyncio
import os
import signal
import time
from contextlib import ExitStack, closing
from dataclasses import replace

from runner.agents.protocol import Turn
from runner.agents.spec import HOW_TO_NAME
from runner.audit.changes import Snapshot, compare
from runner.audit.scanner import Incomplete, Scanner
from runner.court.events import Charter
from runner.engine.context import RunContext
from runner.engine.conversation import ReplyContract, handle_of, last_session, new_session
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.rendering import render
from runner.engine.turn import AgentRole, Timeouts
from runner.formation.events import Policy
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.budget import RUN, Budget
from runner.model.clock import timestamp
from runner.model.codec import Json
from runner.model.duration import format_duration
from runner.model.errors import Refused
from runner.model.globs import Scope
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Status
from runner.model.waiting import run_to_completion
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import power
from runner.service.runs.loading import load_again
from runner.service.runs.papers import ALL, Paper, owner, papers, resolve_scope
from runner.store.files import read_json, write_json
from runner.store.folder import RunFolder
from runner.store.journal import Journal

TIME_LIMIT = 300.0
LONGEST_QUESTION = 20_000
PAPER_SHOWN, PAPERS_SHOWN = 6_000, 40_000
_SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}


def _faults(reply: Json) -> list[str]:
    answer = reply.get("answer")
    return [] if isinstance(answer, str) and answer.strip() else ['"answer" must be a text, and not empty']


class Question:
    """Making one can refuse it. Cancelling `ask` ends the agent, and records that no answer came."""

    def __init__(self, caller: Caller, run: str, office: str, text: str) -> None:
        self._caller, self._text = caller, text
        self._folder = caller.run(run)
        self._state = self._folder.state()
        power.admit(caller, self._state.started.kind)
        self.office = resolve_scope(self._state, office)
        if not text.strip():
            raise Refused("the question is empty")
        if len(text) > LONGEST_QUESTION:
            raise Refused(f"the question is longer than the limit of {LONGEST_QUESTION:,} characters")
        self._procedure = load_again(caller, self._state.started.origin).procedure
        cast = self._procedure.agents
        stand_in = cast.get("state-affairs") or next(iter(cast.values()), None)
        own = cast.get("adversarial" if self.office.startswith("adversarial") else self.office)
        if not (agent := stand_in if self.office == ALL else own):
            raise Refused(f"no agent plays {self.office} in this run, so nobody can answer. {HOW_TO_NAME}")
        self._agent = agent
        self._runtime = self._procedure.prepare(caller.environ, caller.home.path)
        self._failure: str | None = None
        self._changed: list[str] = []

    async def ask(self) -> Json:
        """The question's record. If no answer came, `answer` is None and `error` says why."""
        folder = RunFolder(self._folder.path / "questions" / f"{time.time_ns()}-{os.urandom(2).hex()}")
        first = replace(self._state.started, plan=Plan((Node(self.office, "question"),)), budget=Budget())
        with system_errors(), ExitStack() as stack:
            folder.path.mkdir(parents=True)
            journal = stack.enter_context(
                closing(Journal(folder.journal, self._runtime.masker or None, first))
            )
            caller = self._caller
            processes = stack.enter_context(closing(Processes(first.id, self._runtime, caller.home, False)))
            run = RunContext(
                Recorder(folder, journal, self._runtime.masker, caller.listener), processes, None
            )
            stack.callback(lambda: write_json(folder.path / "question.json", self._record(run.state)))
            await self._under_audit(run)
            return self._record(run.state)

    def wait(self) -> Json:
        """`ask`, for a process that does nothing else. A signal stops the answer, as Ctrl-C does."""

        async def until_signalled() -> Json:
            asking = asyncio.create_task(self.ask())
            for number in (signal.SIGTERM, signal.SIGHUP) if os.name == "posix" else ():
                asyncio.get_running_loop().add_signal_handler(number, asking.cancel)
            return await asking

        try:
            return asyncio.run(until_signalled())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None

    async def _under_audit(self, run: RunContext) -> None:
        scanner = self._scanner()
        before = await asyncio.to_thread(self._look, scanner)
        try:
            async with asyncio.timeout(TIME_LIMIT):
                await self._converse(run)
        except TimeoutError:
            self._failure = f"it took longer than the limit of {format_duration(TIME_LIMIT)}"
        finally:
            await run_to_completion(self._close_audit(run, scanner, before))

    async def _close_audit(self, run: RunContext, scanner: Scanner | None, before: Snapshot) -> None:
        """Also after a stop: an agent that was cut short may have written all the same."""
        await run.processes.supervisor.end_all()
        # If the run has been taken up again meanwhile, the changes may be its own.
        if scanner and self._folder.state().all(ev.Launched) == self._state.all(ev.Launched):
            after = await asyncio.to_thread(self._look, scanner)
            self._changed = [change.path for change in compare(before, after)]

    def _look(self, scanner: Scanner | None) -> Snapshot:
        try:
            return scanner.scan() if scanner else {}
        except Incomplete as error:
            self._failure = f"the workspace cannot be audited: {error}"
            raise Refused(self._failure) from error

    async def _converse(self, run: RunContext) -> None:
        state, office = self._state, self.office
        nodes = [node for node in state.nodes.values() if owner(node) == office]
        at_work = any(node.id in state.current and not state.outcome(node.id) for node in nodes)
        session = None if at_work else last_session(state.all(ev.TurnStarted), office)
        if session and (handle := handle_of(state, session)):
            run.recorder.record(ev.SessionNamed(office, session, handle))
        # Not every agent remembers a session, so the papers always go along.
        facts = {
            "question": self._text,
            "papers": [each.as_json() for each in _abridged(papers(state, office))],
        }
        brief = render(
            "runner.engine",
            "question.md.j2",
            **facts,
            office=office,
            started=state.started,
            task=_task(state),
        )
        role = nodes[-1].role if nodes else "question"
        in_court = office if KINDS[state.started.kind].has_offices else None
        speaker = AgentRole(office, session or new_session(), role, self._agent, Scope(()), in_court)
        turn = Turn("question", brief, _SCHEMA, (), facts)
        with run.processes.scratch() as scratch:
            endless = Timeouts(0, "")  # the question as a whole has a limit
            await run.agents.ask(office, speaker, turn, ReplyContract(_faults), scratch, endless, endless)

    def _scanner(self) -> Scanner | None:
        """None while the run is going: its own audit then sees any write."""
        if self._state.status is Status.RUNNING or not self._procedure.watch:
            return None
        workspace, caller = self._procedure.document.workspace, self._caller
        return Scanner(workspace, self._procedure.watch, caller.environ, caller.home.path)

    def _record(self, own: State) -> Json:
        replied = own.last(ev.Replied)
        answer = (replied.valid or {}).get("answer") if replied else None
        why = replied and (replied.error or "; ".join(replied.faults))
        return {
            "run": own.started.id,
            "office": self.office,
            "at": timestamp(own.events[-1].at),
            "question": self._runtime.masker(self._text),
            "answer": answer,
            "error": self._failure or (None if answer is not None else why or "it was stopped"),
            "tokens": own.spent.get(RUN),
            "changed": list(map(self._runtime.masker, self._changed)),
        }


def questions(folder: RunFolder) -> list[Json]:
    """The records of all that has been asked about a run, oldest first."""
    paths = sorted(folder.path.resolve().glob("questions/*/question.json"))
    return [read_json(path) for path in paths if path.resolve() == path]  # no link leads out of the folder


def _task(state: State) -> str:
    charter, policy = state.last(Charter), state.last(Policy)
    return charter.edict if charter else policy.task if policy else state.started.title


def _abridged(whole: list[Paper]) -> list[Paper]:
    """The latest papers that fit."""
    kept, room = list[Paper](), PAPERS_SHOWN
    for paper in reversed(whole):
        if room > 0:
            limit = min(room, PAPER_SHOWN)
            kept.append(Paper(paper.title + " (cut)" * (len(paper.text) > limit), paper.text[:limit]))
            room -= len(kept[-1].text)
    return kept[::-1]
