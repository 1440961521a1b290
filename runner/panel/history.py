"""What has happened in a run, of whatever kind: its nodes in time and in order, and its latest events."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from runner.court.contracts import REQUEST_CHANGES
from runner.court.events import Rescript, Stalled
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import listing, one_line
from runner.panel.budget import current_alerts
from runner.panel.context import LoadedRun

_ACTIVITY_SHOWN = 40


class Line(NamedTuple):
    at: float
    who: str
    text: str
    bad: bool


def timeline(run: LoadedRun) -> list[Json]:
    """Each attempt that ran, up to this moment.

    `offsetMs` counts only time in which some node was at work: a night's wait for approval would
    otherwise leave no room for the work itself.
    """
    state, last_alive = run.state, run.last_alive
    rows, busy_until, idle = [], state.started.at, 0.0
    for attempt in (each for each in state.attempts if each.ran):
        began, seconds = attempt.events[0].at, attempt.seconds
        status: str = attempt.outcome or Outcome.STOPPED
        if not (attempt.outcome or attempt.superseded or state.ended):
            status, seconds = state.status, last_alive - began  # running or interrupted
        idle += max(0.0, began - busy_until)
        busy_until = max(busy_until, began + seconds)
        rows.append(
            {
                "node": attempt.node,
                "office": state.nodes[attempt.node].office,
                "status": str(status),
                "offsetMs": round((began - idle - state.started.at) * 1000),
                "durationMs": round(seconds * 1000),
                "tokens": attempt.usage.total if attempt.usage else None,
                "superseded": attempt.superseded,
            }
        )
    return rows


def layers(state: State) -> list[list[Node]]:
    """The plan's nodes by their distance from the start."""
    depths: dict[str, int] = {}
    found: dict[int, list[Node]] = defaultdict(list)
    for node in state.nodes.values():
        depths[node.id] = 1 + max((depths[before] for before in node.after), default=0)
        found[depths[node.id]].append(node)
    return list(found.values())


def activity(state: State) -> list[Line]:
    """Newest first."""

    def lines() -> Iterator[Line]:
        for event in reversed(state.events):
            if described := _describe(state, event):
                text, bad = described
                who = event.node if isinstance(event, ev.NodeEvent) else state.started.kind
                yield Line(event.at, who, one_line(text, 240), bad)

    return list(itertools.islice(lines(), _ACTIVITY_SHOWN))


def _describe(state: State, event: ev.Event) -> tuple[str, bool] | None:
    """The event in words, and whether it is bad news; None for one that is of no interest."""
    match event:
        case ev.Launched():
            where = {"panel": " from the panel", "mcp": " over MCP"}.get(event.door or "", "")
            verb = "started" if event is state.all(ev.Launched)[0] else "resumed"
            return verb + where, False
        case ev.Resumed(note=str(note)):
            return f"a person wrote: {note}", False
        case ev.RunEnded():
            word = event.status.replace("_", " ")
            is_bad = event is state.ended and event.status is Status.FAILED
            return (f"{word}: {event.reason}" if event.reason else word), is_bad
        case ev.TurnStarted():
            return ("asked to correct its reply" if event.turn == "repair" else "began its turn"), False
        case ev.Replied(ending=ev.Ending.CANCELLED):
            return (f"had no turn: {event.error}" if event.error else "was stopped during its turn"), False
        case ev.Replied(valid=None):
            return f"gave no valid reply: {event.error or '; '.join(event.faults)}", True
        case ev.Replied(valid={"accept": bool(accept)}):
            return ("approved the orders" if accept else "vetoed the orders"), not accept
        case ev.Replied(valid={"verdict": str(verdict)}):
            return f"said {verdict}", verdict in ("fail", REQUEST_CHANGES)
        case ev.Replied():
            return "replied", False
        case ev.StepEnded(log=str()):
            return (
                f"{state.commands[event.index].name}: {event.reason or event.status}",
                event.status is Outcome.FAILED,
            )
        case ev.Audited() if event.outside:
            return f"forbidden writes: {listing(event.outside, 5)}", True
        case ev.Audited() if event.paths:
            return f"{', '.join(event.nodes)} changed {listing(event.paths, 5)}", False
        case Stalled():
            remedy = {"retry": "trying again", "escalate": f"asked {event.office} for advice"}
            return f"stalled; {remedy.get(event.action, 'rolled back')}", True
        case Rescript():
            return f"a person {'approved' if event.approved else 'rejected'} the orders", not event.approved
        case ev.Alerted():
            if event in current_alerts(state):
                return event.text, True
            return f"{event.text} (the limit has changed since)", False
        case ev.Warned() | ev.NodeWarned() | ev.Waiting():
            return event.text, False
    return None
