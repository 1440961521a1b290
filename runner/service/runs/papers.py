"""The documents of one office or role: what it was given to do, what it ran, and what it said."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from runner.court.state import CourtState
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.plan import Node
from runner.model.roster import OFFICES, office_id
from runner.model.state import Attempt, State
from runner.model.text import suggestion

ALL = "all"
_SPELLINGS = {
    "taizi": "triage",
    "zhongshu": "secretariat",
    "menxia": "chancellery",
    "shangshu": "state-affairs",
    "censor": "censorate",
}
_REPLY_NAMES = {
    "triage": "assessment",
    **dict.fromkeys(("draft", "merge"), "draft"),
    "review": "opinion",
    "assign": "assignment",
    **dict.fromkeys(("bureau", "ministry", "censor"), "report"),
    "memorial": "draft memorial",
    "reconcile": "final memorial",
    "escalate": "advice",
}


@dataclass(frozen=True)
class Paper:
    title: str
    text: str
    fields: Json | None = None  # of a reply, for a reader that can lay them out better than `text` does
    is_log: bool = False

    def as_json(self) -> Json:
        return {"title": self.title, "text": self.text}


def owner(node: Node) -> str:
    """The office or role that a node belongs to."""
    return node.office or node.id.removesuffix("/final" if node.role == "adversarial" else "")


def resolve_scope(state: State, name: str) -> str:
    """`all`, or an office or role of this run, from any of its spellings."""
    known = [ALL, *(OFFICES if KINDS[state.started.kind].has_offices else map(owner, state.nodes.values()))]
    ministry, *bureau = map(office_id, name.split(":")[1:] if name.startswith("si:") else [name])
    ours = "/".join([ministry, *(each.removeprefix(f"{ministry}/") for each in bureau)])
    for candidate in (name, _SPELLINGS.get(name), ours, f"verifier/{name}"):
        if candidate in known:
            return str(candidate)
    raise Refused(f"this run has no office or role '{name}'. {suggestion(name, dict.fromkeys(known))}")


def papers(state: State, scope: str) -> list[Paper]:
    found = list(_assignment(state, scope)) if KINDS[state.started.kind].has_offices else []
    for attempt in state.attempts:
        if scope in (ALL, owner(state.nodes[attempt.node])):
            found += _of_attempt(state, attempt)
    return found


def _assignment(state: State, scope: str) -> Iterator[Paper]:
    court, ministry = CourtState(state), scope.partition("/")[0]
    if scope in (ALL, "triage"):
        yield Paper("edict", court.charter.edict)
    for order in court.orders(None if scope in (ALL, "state-affairs", "censorate") else ministry):
        fields = {"task": order.task, "acceptance": order.acceptance}
        yield Paper(f"order for {order.ministry}", _as_text(fields), fields)
    if task := court.tasks(ministry).by_bureau.get(scope):
        yield Paper("task", task)


def _of_attempt(state: State, attempt: Attempt) -> Iterator[Paper]:
    name = attempt.node + (" (superseded)" if attempt.superseded else "")
    for step in attempt.all(ev.StepEnded):
        if step.log:
            text = f"$ {state.commands[step.index].cmd}\n{step.output}"
            yield Paper(f"{name}: {step.log} ({step.reason or step.status})", text, is_log=True)
    for replied in attempt.all(ev.Replied):
        title = f"{name}: {_REPLY_NAMES.get(replied.role, 'receipt')}"
        if replied.valid is not None:
            yield Paper(title, _as_text(replied.valid), replied.valid)
        else:
            yield Paper(
                f"{title}, not valid", f"{replied.error or '; '.join(replied.faults)}\n{replied.text}"
            )


def _as_text(value: object) -> str:
    """JSON laid out for reading: its texts keep their line breaks."""
    if isinstance(value, dict):
        return "\n".join(
            f"{key}:{_nested(each)}" for key, each in value.items() if each not in (None, [], "")
        )
    if isinstance(value, list):
        return "\n".join("- " + _as_text(each).replace("\n", "\n  ") for each in value)
    return value if isinstance(value, str) else json.dumps(value)


def _nested(value: object) -> str:
    text = _as_text(value)
    return f"\n{text}".replace("\n", "\n  ") if isinstance(value, dict | list) or "\n" in text else f" {text}"
