"""`runner hook`: the check as a Stop hook for Claude Code and Codex.

The engine is imported only when something must run, since the hook is called at every stop.
"""

import contextlib
import json
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from runner.model.codec import Json
from runner.model.errors import Refused, RunnerError
from runner.model.events import Approval
from runner.model.listener import Listener
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.errors import describe
from runner.service.tasks import hook_session
from runner.service.tasks.hook_answers import Verdict, block, message, read_verdict
from runner.service.tasks.hook_session import LastCheck, Memory, Session, Start
from runner.service.tasks.moved_policies import later_folder
from runner.store.folder import RunFolder
from runner.trees.checkout import find_checkout

if TYPE_CHECKING:
    from runner.model.state import State

MOST_BLOCKS = 3


class HookEvent(Struct, frozen=True):
    name: str = "Stop"
    session: str = ""
    directory: str = "."
    transcript: str | None = None
    follows_block: bool = False


def answer_hook(caller: Caller, received: bytes, timeout: float) -> Json:
    """It raises nothing: both programs ignore a hook that crashes, and would let failed work through."""
    if caller.environ.get("FORMATION_ROLE"):
        return {}  # the run around that role has a gate of its own
    event, memory, session = HookEvent(), None, Session()
    try:
        try:
            event = _read_event(received)
        finally:
            caller = replace(caller, directory=(caller.directory / event.directory).resolve())
            memory = hook_session.memory_of_session(
                caller.home, event.session, caller.directory, caller.environ
            )
            session = memory.read(Session)
        session.start = session.start or _note_start(caller, event)
        memory.write(session)
        if event.name == "SessionStart":
            return {}
        answer = _answer_stop(caller, event, session, session.start, timeout)
        memory.write(session)
        return answer
    except Exception as error:
        if event.name == "SessionStart":
            return {}  # the first stop meets the same error, and reports it
        cause = str(error) if isinstance(error, RunnerError) else describe(error, caller.home.path)
        return _answer_error(cause, event, memory, session)


def _read_event(received: bytes) -> HookEvent:
    try:
        event = json.loads(received)
        return HookEvent(
            str(event.get("hook_event_name", "Stop")),
            str(event.get("session_id", "")),
            os.fspath(event.get("cwd") or "."),
            event.get("transcript_path"),
            event.get("stop_hook_active") is True,
        )
    except (ValueError, AttributeError, TypeError):
        raise Refused("standard input is not a hook's JSON event. A person runs: runner check") from None


def _note_start(caller: Caller, event: HookEvent) -> Start:
    from runner.service.runs.kept_documents import discard_document
    from runner.service.tasks.check import CheckRequest, find_target

    target = find_target(caller, CheckRequest())
    discard_document(caller, target.origin.source)
    earlier = None
    if event.name != "SessionStart":
        earlier = hook_session.base_at_first_message(
            target.base, event.transcript, target.top, caller.environ
        )
    detected = Path(target.origin.source).is_relative_to(caller.home.path)
    return Start(target.origin.directory, target.base, earlier or target.base_commit, detected)


def _answer_stop(caller: Caller, event: HookEvent, session: Session, start: Start, timeout: float) -> Json:
    top, head = find_checkout(Path(start.project), caller.environ)
    start = replace(start, commit=hook_session.base_now(start, top, caller.environ))
    if not os.path.isdir(start.project):
        renamed = later_folder(Path(start.project), top, start.commit, caller.environ)
        if renamed is None:
            raise Refused(f"the project's folder {start.project} is gone")
        start = replace(start, project=str(renamed))
    tree, verdict = _judge(caller, start, top, head, timeout)
    session.told_of_error = False
    if verdict is None or verdict.reason is None:
        session.blocks = 0
        notes = [verdict.for_person] if verdict and (verdict.name != "PASS" or verdict.has_gaps) else []
        if lost := hook_session.tests_lost_by_rewriting(start, top, head, caller.home, caller.environ):
            notes.append(
                f"Not checked: commits of {start.base} were rewritten in this session, and tests that they "
                f"held have changed: {listing(lost, 5)}. To see how: git diff {start.commit[:12]}"
            )
        return message(" ".join(notes)) if notes else {}
    # Once it has been let go, an agent is blocked again only for new work after a new prompt.
    if (
        session.blocks >= MOST_BLOCKS
        and session.let_go
        and not event.follows_block
        and tree != session.let_go
    ):
        session.blocks, session.let_go = 0, None
    if session.blocks >= MOST_BLOCKS:
        session.let_go = tree
        return message(f"The agent stopped after {MOST_BLOCKS} blocks in a row. {verdict.for_person}")
    session.blocks, session.let_go = session.blocks + 1, None
    return block(verdict.reason)


def _judge(caller: Caller, start: Start, top: Path, head: str, timeout: float) -> tuple[str, Verdict | None]:
    """The tree's key, and its verdict. There is none if there is no change."""
    home, base = caller.home, start.commit
    tree = hook_session.tree_key(top, head, base, home, caller.environ)
    memory = Memory(home, "check", start.project, *(["detected"] if start.detected else []))
    last = memory.read(LastCheck)
    # Since it was judged, the run may have been approved, pruned, or resumed on other files.
    earlier = read_verdict(home.runs / last.run) if last.run else None
    if last.tree == tree and (last.run is None or (earlier and not earlier.ran_again)):
        return tree, earlier
    approval = (earlier and earlier.approval) or last.approval
    run = _run_check(caller, start, approval, timeout)
    verdict = read_verdict(home.runs / run) if run else None
    is_unchanged = hook_session.tree_key(top, head, base, home, caller.environ) == tree
    memory.write(LastCheck(tree if is_unchanged else None, run, approval))
    if last.run and not (earlier and (earlier.approval or earlier.ran_again)):
        _remove_superseded(caller, last.run)
    return tree, verdict


def _remove_superseded(caller: Caller, run: str) -> None:
    """A run stays if it waits for a person."""
    from runner.service.runs.prune import remove_runs

    with contextlib.suppress(OSError):  # the verdict stands, and `prune` tries again
        remove_runs(caller, [run])


def _run_check(caller: Caller, session: Start, approval: Approval | None, timeout: float) -> str | None:
    from runner.service.runs.start import start
    from runner.service.tasks.check import CheckRequest, prepare_check

    environ = {**caller.environ, "FORMATION_HOME": str(caller.home.path)}
    with contextlib.closing(_Deadline(timeout)) as deadline:
        caller = replace(caller, directory=Path(session.project), environ=environ, listener=deadline)
        request = CheckRequest(base=session.commit, approval=approval, detect=session.detected)
        _, loaded = prepare_check(caller, request)
        if loaded is None:
            return None
        result = start(caller, loaded)
    if read_verdict(result.folder) is None:
        raise RunnerError(f"run {result.id} ended without a verdict: {result.data['reason']}")
    return result.id


class _Deadline(Listener):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timer: threading.Timer | None = None

    def launched(self, state: "State", folder: Path) -> None:
        request = {"action": "stop", "reason": f"it took longer than {self._seconds:g} seconds"}
        self._timer = threading.Timer(self._seconds, RunFolder(folder).request, [request])
        self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()


def _answer_error(cause: str, event: HookEvent, memory: Memory | None, session: Session) -> Json:
    already_told, session.told_of_error = session.told_of_error, True
    try:
        if memory:
            memory.write(session)
    except (OSError, RunnerError):
        memory = None
    if already_told or (memory is None and event.follows_block):
        return message(f"The work was not checked: {cause}")
    return block(
        f"The gate could not check your work: {cause}\nTell the user, unless your own change caused it."
    )
