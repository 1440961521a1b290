"""`runner hook`: the check as a Stop hook for Claude Code and Codex."""

import json
import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.git.queries import common_folder, is_top, top_of
from runner.model.codec import Json
from runner.model.errors import Refused, RunnerError
from runner.model.text import one_line
from runner.service.caller import Caller
from runner.service.errors import describe
from runner.service.tasks import hook_check
from runner.service.tasks.hook_answers import Verdict, block, message, read_verdict
from runner.service.tasks.hook_session import Memory, Session, Start
from runner.suites.causes import names_test
from runner.suites.findings import hold_digest

MOST_BLOCKS = 3
_LONGEST_REASON = 600


class HookEvent(Struct, frozen=True):
    name: str = "Stop"
    session: str = ""
    directory: str = "."
    transcript: str | None = None
    follows_block: bool = False
    is_planning: bool = False
    background_tasks: dict[str, str] = {}  # the type of each, by its id
    last_message: str = ""
    is_resumed: bool = False


def answer_hook(caller: Caller, received: bytes, timeout: float) -> Json:
    """It raises nothing: both programs ignore a hook that crashes, and would let failed work through."""
    if caller.environ.get("FORMATION_ROLE"):
        return {}  # the run around that role has a gate of its own
    event, memory, session = HookEvent(), None, Session()
    try:
        try:
            event = _read_event(received)
        finally:
            environ = {**caller.environ, "FORMATION_HOME": str(caller.home.path)}
            caller = replace(
                caller, directory=(caller.directory / event.directory).resolve(), environ=environ
            )
            memory = Memory(caller.home, "session", event.session or str(top_of(caller.directory)))
            session = memory.read(Session)
        if event.name != "SessionStart" and event.is_planning:
            return {}
        if event.name != "SessionStart" and _waits_for_background_work(event, session):
            session.waited_for = list(event.background_tasks)
            memory.write(session)
            return message("Gate: not checked yet, since background work is still going.")
        if session.start is None or (event.is_resumed and _has_moved(session.start, caller)):
            session = Session(_find_start(caller, event))
            memory.write(session)
        if event.name == "SessionStart":
            return {}
        answer = _answer_stop(caller, event, session, timeout)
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
            event.get("permission_mode") == "plan",
            {str(each.get("id")): str(each.get("type")) for each in event.get("background_tasks") or ()},
            str(event.get("last_assistant_message") or ""),
            event.get("source") == "resume",
        )
    except (ValueError, AttributeError, TypeError):
        raise Refused("standard input is not a hook's JSON event. A person runs: runner check") from None


def _waits_for_background_work(event: HookEvent, session: Session) -> bool:
    """Another agent comes to an end. A command may be a server that never does, so it excuses one stop."""
    return any(
        kind in ("subagent", "workflow") or task not in session.waited_for
        for task, kind in event.background_tasks.items()
    )


def _has_moved(start: Start, caller: Caller) -> bool:
    """As when a person resumes a session in another project."""
    top = top_of(caller.directory)
    return is_top(top) and top != top_of(Path(start.policy.directory))


def _find_start(caller: Caller, event: HookEvent) -> Start:
    from runner.service.tasks.hook_start import guess_start, note_start

    if event.name == "SessionStart":
        return note_start(caller)
    # Claude Code names the folder that the session began in.
    began_in = Path(caller.environ.get("CLAUDE_PROJECT_DIR") or caller.directory).resolve()
    if is_top(top_of(began_in)) and top_of(began_in) != top_of(caller.directory):
        caller = replace(caller, directory=began_in)
    return guess_start(caller, event.transcript)


def _places(caller: Caller, start: Start) -> list[Start]:
    """The session's project. If the agent is in a linked worktree, the project there too."""
    project = Path(start.policy.directory)
    top, here = top_of(project), top_of(caller.directory)
    if here == top or not (is_top(top) and is_top(here)):
        return [start]
    if common_folder(here, caller.environ) != common_folder(top, caller.environ):
        return [start]
    policy = replace(start.policy, directory=str(here / project.relative_to(top)))
    return [start, replace(start, policy=policy, files=start.head)]


def _answer_stop(caller: Caller, event: HookEvent, session: Session, timeout: float) -> Json:
    assert session.start
    notes, deadline = [], hook_check.Deadline(timeout)
    for place in _places(caller, session.start):
        tree, verdict = hook_check.judge(caller, place, deadline)
        if verdict is None:
            continue
        verdict = _with_reasons(caller, event, session, verdict)
        if verdict.reason:
            session.told_of_error = False
            return _block_or_let_go(event, session, tree, verdict, verdict.reason)
        if verdict.name != "PASS" or verdict.has_gaps:
            notes.append(verdict.for_person)
    session.blocks, session.told_of_error = 0, False
    return message(" ".join(notes)) if notes else {}


def _with_reasons(caller: Caller, event: HookEvent, session: Session, verdict: Verdict) -> Verdict:
    """The agent may stand by a finding that it was blocked for, in a reply that names the test."""
    reasons = {}
    for cause in verdict.unexplained:
        digest = hold_digest(cause.findings)
        if digest in session.asked and session.asked[digest] is None:
            paragraphs = event.last_message.split("\n\n")
            said = " ".join(each for each in paragraphs if names_test(each, cause))
            session.asked[digest] = one_line(said, _LONGEST_REASON) or None
        if reason := session.asked.setdefault(digest, None):
            reasons[cause.first.test] = reason
    if not reasons:
        return verdict
    hook_check.record_reasons(caller, verdict, reasons)
    return read_verdict(caller.home.runs / verdict.run) or verdict


def _block_or_let_go(event: HookEvent, session: Session, tree: str, verdict: Verdict, reason: str) -> Json:
    # Once it has been let go, an agent is blocked again only for new work after a new prompt.
    if session.blocks >= MOST_BLOCKS and session.let_go not in (None, tree) and not event.follows_block:
        session.blocks = 0
    if session.blocks >= MOST_BLOCKS:
        session.let_go = tree
        return message(f"The agent stopped after {MOST_BLOCKS} blocks in a row. {verdict.for_person}")
    session.blocks, session.let_go = session.blocks + 1, None
    return block(reason)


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
