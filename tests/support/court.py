"""What the tests of courts share."""

import asyncio
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

from runner.agents.protocol import AgentError
from runner.model import events as ev
from runner.model.budget import Usage
from runner.service.runs import control

from support import actor
from support.project import wait_until

ALL = ["personnel", "revenue", "rites", "war", "justice", "works"]
VETO = {"set": {"accept": False, "opinions": ["order 1 cannot be checked"]}}
CRASH = {"print": "", "exit": 1}
GARBAGE = {"print": "I would rather talk"}
HANG = {"hang": True}
CHARGE = {"ministry": "war", "charge": "The tests were never run"}
IMPEACH = {"set": {"impeachments": [CHARGE]}}


class Understudy:
    """A back end that plays actor.py's part inside the runner's own process.

    It answers within one turn of the event loop unless it is cued to hang. So a stall threshold of a few
    milliseconds catches only what hangs, however loaded the machine is. Its own cues, which come before
    `hang`: `say`, a text that it has given so far, and `busy`, seconds spent in a quiet tool call.
    """

    def __init__(self, project):
        self._project = project

    def cue_for(self, request):
        return actor.take_cue(self._project.root, request)

    @asynccontextmanager
    async def connect(self, spec, seat):
        yield _Session(self, seat)


class _Session:
    def __init__(self, understudy, seat):
        self._understudy, self._seat = understudy, seat

    async def reply(self, turn, observer):
        seat = self._seat
        request = {key: getattr(seat, key) for key in ("node", "role", "office", "session")}
        request |= {"turn": turn.kind, "brief": turn.brief, "input": turn.facts}
        cue = self._understudy.cue_for(request)
        if "tokens" in cue:
            observer.usage(Usage(cue["tokens"]))
        if "run" in cue:
            subprocess.run(cue["run"], shell=True, cwd=seat.workspace, check=True)
        observer.said(cue.get("say", ""))
        if "busy" in cue:
            with observer.tool_call("a long build"):
                await asyncio.sleep(cue["busy"])
        if cue.get("hang"):
            await asyncio.Event().wait()
        reply = actor.proper_reply(request) | cue.get("set", {})
        text = cue.get("print", json.dumps({k: v for k, v in reply.items() if k not in cue.get("omit", ())}))
        observer.said(text)
        if cue.get("exit"):
            raise AgentError(f"exit code {cue['exit']}")
        return text


def order(ministry, *steps):
    return {"ministry": ministry, "task": f"the task of {ministry}", "acceptance": "it works"} | (
        {"steps": list(steps)} if steps else {}
    )


def asked(project, **wanted):
    """The nodes whose agents were given work, in order."""
    return [request["node"] for request in project.requests(turn="work", **wanted)]


def brief(project, node, number=-1):
    return project.requests(node=node, turn="work")[number]["brief"]


def state_of(project, run="last"):
    return project.caller.run(run).state()


def report(result):
    return (result.folder / "memorial.md").read_text()


def most_at_once(project, *roles, count=lambda node: node):
    """The most nodes of these roles, or the most of what `count` makes of them, that ever overlapped."""
    state, running, most = state_of(project), set(), 0
    for event in state.events:
        if isinstance(event, ev.NodeStarted) and state.nodes[event.node].role in roles:
            running.add(event.node)
        elif isinstance(event, ev.NodeEnded):
            running.discard(event.node)
        most = max(most, len(set(map(count, running))))
    return most


@contextmanager
def sitting(project, document, until):
    """A court in another thread, from when the node `until` has been asked. Yields its future result."""
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(project.apply, document)
        try:
            wait_until(lambda: future.done() or asked(project, node=until))
            assert not future.done(), future.result().data["reason"]
            yield future
        finally:
            if not future.done():
                control.stop(project.caller, "last")


def stopped_at(project, document, node):
    """The result of a court that was stopped while `node` was at work, which must be cued to hang."""
    with sitting(project, document, node) as future:
        pass
    return future.result()
