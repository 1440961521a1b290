"""Putting a question to an office or a role, also while its run is going.

A run has one writer, so each question keeps a small journal of its own, in the run's `questions` folder.
"""

import asyncio
import os
import signal
import time
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from runner.agents.protocol import Turn
from runner.agents.spec import AgentSpec
from runner.audit.changes import Snapshot, compare
from runner.audit.scanner import Incomplete, Scanner
from runner.court.events import Charter
from runner.engine.context import RunContext
from runner.engine.conversation import ReplyContract, handle_of, last_session, new_session
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.runtime import Runtime
from runner.engine.text_templates import render
from runner.engine.turn import AgentRole, Timeouts
from runner.formation.events import Policy
from runner.formation.roles import ADVERSARY
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.budget import RUN, Budget
from runner.model.cancellation import in_thread, run_to_completion
from runner.model.clock import timestamp
from runner.model.codec import Json
from runner.model.duration import format_duration
from runner.model.errors import Refused
from runner.model.globs import Scope
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import power
from runner.service.runs.loader import load_again
from runner.service.runs.office_documents import ALL, OfficeDocument, documents_of, owner, resolve_scope
from runner.store.files import read_json, write_json
from runner.store.folder import RunFolder
from runner.store.journal import Journal
from runner.store.temporary import TemporaryFolders
from runner.trees.copies import ProjectCopy
from runner.trees.files import TreeError
from runner.trees.worktree import FOR_QUESTION, Worktree

TIME_LIMIT = 300.0
LONGEST_QUESTION = 20_000
_DOCUMENT_LIMIT, _ALL_DOCUMENTS_LIMIT = 6_000, 40_000  # characters
_RESUME_POLL_SECONDS = 0.05
_KILLED = "the process that asked was killed, so the agent may still be running"
_SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}


def _faults(reply: Json) -> list[str]:
    answer = reply.get("answer")
    if isinstance(answer, str) and answer.strip():
        return []
    return ['"answer" must be a text, and not empty']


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
        self._agent = _agent_of(self.office, self._procedure.agents)
        self._runtime = self._procedure.prepare(caller.environ, caller.home.path)
        # The audit of a run would blame its own roles for what the question wrote. A sandbox lets it
        # write nothing.
        is_audited = self._state.status is Status.RUNNING and not self._runtime.strict_sandbox
        # A private worktree is removed once its work is on a branch, and the checkout lacks that work.
        is_removed = not os.path.isdir(self._state.workspace)
        self._branch = self._state.last(ev.BranchMade) if is_removed else None
        self._in_copy = is_audited or self._branch is not None
        self.why_stopped = "it was stopped"  # whoever cancels `ask` may know more
        self._failure: str | None = None
        self._changed: list[str] = []

    async def ask(self) -> Json:
        """The question's record. If no answer came, `answer` is None and `error` says why."""
        folder = RunFolder(self._folder.path / "questions" / f"{time.time_ns()}-{os.urandom(2).hex()}")
        first = replace(self._state.started, plan=Plan((Node(self.office, "question"),)), budget=Budget())
        caller, masker = self._caller, self._runtime.masker
        with system_errors(), ExitStack() as stack:
            folder.path.mkdir(parents=True)
            stack.enter_context(folder.locked())
            journal = stack.enter_context(closing(Journal(folder.journal, masker or None, first)))
            write_json(folder.path / "question.json", self._record(journal.state) | {"error": _KILLED})
            stack.callback(lambda: write_json(folder.path / "question.json", self._record(journal.state)))
            try:
                runtime = await in_thread(self._prepare_workspace, stack)
            except TreeError as error:
                self._failure = str(error)
                raise Refused(self._failure) from error
            processes = stack.enter_context(closing(Processes(first.id, runtime, caller.home, False)))
            await self._under_audit(
                RunContext(Recorder(folder, journal, masker, caller.listener), processes, None)
            )
            return self._record(journal.state)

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

    def _prepare_workspace(self, stack: ExitStack) -> Runtime:
        """The runtime for the folder in which the agent answers."""
        procedure, environ, home = self._procedure, self._caller.environ, self._caller.home.path
        workspace = Path(self._state.workspace)
        if not workspace.is_dir():
            workspace = procedure.document.workspace
        if self._branch:
            worktree = Worktree(self._caller.home, f"{self._folder.id}{FOR_QUESTION}{os.urandom(2).hex()}")
            stack.callback(worktree.remove)
            worktree.create(workspace, self._branch.commit, environ)
            environ = {**environ, **worktree.variables(workspace, environ)}
            workspace = worktree.top / workspace.relative_to(worktree.record.checkout)
        elif self._in_copy:
            temporary = TemporaryFolders.new(self._caller.home)
            stack.callback(temporary.remove)
            folder = temporary.in_system() / "copy"
            tree = stack.enter_context(ProjectCopy(workspace, folder, environ, self._caller.home)).prepare()
            workspace, environ = tree.workspace, {**environ, **tree.variables}
        if workspace == procedure.document.workspace:
            return self._runtime
        document = replace(procedure.document, workspace=workspace)
        return Runtime(document, procedure.agents, procedure.steps, environ, home)

    async def _under_audit(self, run: RunContext) -> None:
        scanner = self._scanner(run)
        before = await asyncio.to_thread(self._scan, scanner)
        try:
            async with asyncio.timeout(TIME_LIMIT) as limit:
                watcher = asyncio.create_task(self._end_on_resume(limit))
                try:
                    await self._converse(run)
                finally:
                    watcher.cancel()
        except TimeoutError:
            self._failure = self._failure or f"it took longer than the limit of {format_duration(TIME_LIMIT)}"
        finally:
            await run_to_completion(self._close_audit(run, scanner, before))

    async def _end_on_resume(self, limit: asyncio.Timeout) -> None:
        """An agent that could write in the workspace must not stay there once the run goes on."""
        if self._in_copy or self._runtime.strict_sandbox:
            return
        while not (self._folder.published_status() == Status.RUNNING and self._folder.is_live()):
            await asyncio.sleep(_RESUME_POLL_SECONDS)
        self._failure = "the run was resumed, so ask again"
        limit.reschedule(0)

    async def _close_audit(self, run: RunContext, scanner: Scanner | None, before: Snapshot) -> None:
        """Also after a stop: an agent that was cut short may have written all the same."""
        await run.processes.supervisor.end_all()
        was_resumed = self._folder.state().all(ev.Launched) != self._state.all(ev.Launched)
        if scanner and (self._in_copy or not was_resumed):
            after = await asyncio.to_thread(self._scan, scanner)
            self._changed = [change.path for change in compare(before, after)]

    def _scanner(self, run: RunContext) -> Scanner | None:
        """None in a sandbox, where whatever changes is somebody else's work."""
        watch = self._procedure.watch
        if self._runtime.strict_sandbox or not watch:
            return None
        if self._in_copy:
            watch = replace(watch, roots=(".",), pinned=())  # nothing outside the project was copied
        return Scanner(run.workspace, watch, run.environ, self._caller.home.path)

    def _scan(self, scanner: Scanner | None) -> Snapshot:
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
        # Not every agent remembers a session, so the documents are always sent. `papers` is their
        # name in the `command` protocol.
        documents = _latest_that_fit(documents_of(state, office))
        facts = {"question": self._text, "papers": [each.as_json() for each in documents]}
        brief = render(
            "runner.engine",
            "question.md.j2",
            **facts,
            office=office,
            started=state.started,
            task=_task(state),
            copy=str(run.workspace) if self._in_copy else None,
        )
        role = nodes[-1].role if nodes else "question"
        in_court = office if KINDS[state.started.kind].has_offices else None
        speaker = AgentRole(office, session or new_session(), role, self._agent, Scope(()), in_court)
        turn = Turn("question", brief, _SCHEMA, (), facts)
        with run.processes.scratch() as scratch:
            no_limit = Timeouts(0, "")  # the question as a whole has one
            await run.agents.ask(office, speaker, turn, ReplyContract(_faults), scratch, no_limit, no_limit)

    def _record(self, own: State) -> Json:
        answer, error = None, self.why_stopped
        if replied := own.last(ev.Replied):
            answer = (replied.valid or {}).get("answer")
            error = replied.error or "; ".join(replied.faults) or error
        return {
            "run": own.started.id,
            "office": self.office,
            "at": timestamp(own.events[-1].at),
            "question": self._runtime.masker(self._text),
            "answer": answer,
            "error": self._failure or (error if answer is None else None),
            "tokens": own.spent.get(RUN),
            "changed": list(map(self._runtime.masker, self._changed)),
            "inCopy": self._in_copy,
        }


def describe_changes(record: Json) -> str | None:
    """What changed during a question. Only in a copy is it known who made the change."""
    if not record["changed"]:
        return None
    files = listing(record["changed"])
    if record.get("inCopy"):
        return f"The agent changed these files, but only in a copy of the workspace that is now gone: {files}"
    return f"The agent, you or another program changed these files during the question: {files}"


def questions(folder: RunFolder) -> list[Json]:
    """The records of the questions about a run that have ended, oldest first."""
    paths = sorted(folder.path.resolve().glob("questions/*/question.json"))
    inside = [path for path in paths if path.resolve() == path]  # no link leads out of the folder
    return [read_json(path) for path in inside if not RunFolder(path.parent).is_live()]


def _agent_of(office: str, agents: dict[str, AgentSpec]) -> AgentSpec:
    if office == ALL:
        agent = agents.get("state-affairs") or next(iter(agents.values()), None)
    elif office.startswith(ADVERSARY):
        agent = agents.get(ADVERSARY)
    else:
        agent = agents.get(office)
    if agent is None:
        raise Refused(f"no agent plays {office} in this run, so nobody can answer.")
    return agent


def _task(state: State) -> str:
    if charter := state.last(Charter):
        return charter.edict
    if policy := state.last(Policy):
        return policy.task
    return state.started.title


def _latest_that_fit(documents: list[OfficeDocument]) -> list[OfficeDocument]:
    kept, room = list[OfficeDocument](), _ALL_DOCUMENTS_LIMIT
    for document in reversed(documents):
        if room <= 0:
            break
        text = document.text[: min(room, _DOCUMENT_LIMIT)]
        title = document.title if text == document.text else f"{document.title} (cut)"
        kept.append(OfficeDocument(title, text))
        room -= len(text)
    return kept[::-1]
