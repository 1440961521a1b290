"""Putting a question to an office or a role, also while its run is going.

A run has one writer, so each question keeps a small journal of its own, in the run's `questions` folder.
"""

import asyncio
import os
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from runner.agents.protocol import Turn
from runner.agents.spec import HOW_TO_NAME
from runner.audit.changes import Snapshot, compare
from runner.audit.scanner import Incomplete, Scanner
from runner.court.facts import Charter
from runner.engine.conversation import Contract, converse, handle_of, last_session, new_session
from runner.engine.rendering import render
from runner.engine.run import Run
from runner.engine.setting import Setting
from runner.engine.turn import Patience, Speaker
from runner.formation.facts import Policy
from runner.model import events as ev
from runner.model.budget import RUN, Budget
from runner.model.clock import timestamp
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.globs import Scope
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.faults import system_errors
from runner.service.loading import load_again
from runner.service.papers import ALL, Paper, owner, papers, resolve_scope
from runner.store.files import read_json, write_json
from runner.store.folder import RunFolder
from runner.store.journal import Journal

TIME_LIMIT = 300.0
PAPER_SHOWN, PAPERS_SHOWN = 6_000, 40_000
_SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}
_CONTRACT = Contract(
    lambda reply: [] if isinstance(reply.get("answer"), str) else ['"answer" must be a text']
)


class Question:
    """Making one can refuse it. Cancelling `ask` ends the agent, and records that no answer came."""

    def __init__(self, caller: Caller, run: str, office: str, text: str) -> None:
        self._caller, self._text = caller, text
        self._folder = caller.run(run)
        self._state = self._folder.state()
        self._office = resolve_scope(self._state, office)
        if not text.strip():
            raise Refused("the question is empty")
        self._procedure = load_again(caller, self._state.started.origin).procedure
        cast = self._procedure.cast
        stand_in = cast.get("state-affairs") or next(iter(cast.values()), None)
        own = cast.get("adversarial" if self._office.startswith("adversarial") else self._office)
        if not (agent := stand_in if self._office == ALL else own):
            raise Refused(f"no agent plays {self._office} in this run, so nobody can answer. {HOW_TO_NAME}")
        self._agent = agent
        self._setting = Setting(self._procedure, caller.environ, caller.home.path)

    async def ask(self) -> Json:
        """The question's record. If no answer came, `answer` is None and `error` says why."""
        folder = RunFolder(self._folder.path / "questions" / f"{time.time_ns()}-{os.urandom(2).hex()}")
        first = replace(self._state.started, plan=Plan((Node(self._office, "question"),)), budget=Budget())
        with system_errors(), ExitStack() as stack:
            folder.path.mkdir(parents=True)
            journal = stack.enter_context(
                closing(Journal(folder.journal, self._setting.masker or None, first))
            )
            run = Run(
                self._procedure,
                self._setting,
                self._caller.home,
                folder,
                journal,
                self._caller.listener,
                False,
            )
            stack.callback(run.close)
            changed: list[str] = []
            stack.callback(
                lambda: write_json(folder.path / "question.json", self._record(run.state, changed))
            )
            scanner = self._scanner()
            before = await asyncio.to_thread(_look, scanner)
            await self._converse(run)
            changed += (change.path for change in compare(before, await asyncio.to_thread(_look, scanner)))
            return self._record(run.state, changed)

    async def _converse(self, run: Run) -> None:
        state, office = self._state, self._office
        nodes = [node for node in state.nodes.values() if owner(node) == office]
        at_work = any(node.id in state.current and not state.outcome(node.id) for node in nodes)
        session = None if at_work else last_session(state.all(ev.TurnStarted), office)
        if session and (handle := handle_of(state, session)):
            run.record(ev.SessionNamed(office, session, handle))
        # Not every agent remembers a session, so the papers always go along.
        facts = {"question": self._text, "papers": [vars(each) for each in _abridged(papers(state, office))]}
        brief = render(
            "runner.engine",
            "question.md.j2",
            **facts,
            office=office,
            started=state.started,
            task=_task(state),
        )
        role = nodes[-1].role if nodes else "question"
        in_court = office if state.started.kind == "court" else None
        speaker = Speaker(office, session or new_session(), role, self._agent, Scope(()), in_court)
        turn = Turn("question", brief, _SCHEMA, (), facts)
        with run.scratch() as scratch, suppress(TimeoutError):
            async with asyncio.timeout(TIME_LIMIT):
                await converse(
                    run, office, speaker, turn, _CONTRACT, scratch, Patience(0, ""), Patience(0, "")
                )

    def _scanner(self) -> Scanner | None:
        """None while the run is going: its own audit then sees any write."""
        if self._state.status is Status.RUNNING or not self._procedure.watch:
            return None
        workspace, caller = self._procedure.document.workspace, self._caller
        return Scanner(workspace, self._procedure.watch, caller.environ, caller.home.path)

    def _record(self, own: State, changed: list[str]) -> Json:
        replied = own.last(ev.Replied)
        answer = (replied.valid or {}).get("answer") if replied else None
        why = replied and (replied.error or "; ".join(replied.faults))
        return {
            "run": own.started.id,
            "office": self._office,
            "at": timestamp(own.events[-1].at),
            "question": self._setting.masker(self._text),
            "answer": answer,
            "error": None if answer is not None else why or "it was stopped, or took more than five minutes",
            "tokens": own.spent.get(RUN),
            "changed": list(map(self._setting.masker, changed)),
        }


def questions(folder: RunFolder) -> list[Json]:
    """The records of all that has been asked about a run, oldest first."""
    return [read_json(path) for path in sorted(folder.path.glob("questions/*/question.json"))]


def _look(scanner: Scanner | None) -> Snapshot:
    try:
        return scanner.scan() if scanner else {}
    except Incomplete as error:
        raise Refused(f"the workspace cannot be audited: {error}") from error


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
