"""The documents of one office or role: what it was given to do, what it ran, and what it said."""

import json
from collections.abc import Iterator

from msgspec import Struct

from runner.court.events import EvidenceMissing
from runner.court.state import CourtState
from runner.formation.events import EvidenceChecked
from runner.formation.roles import ADVERSARY
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.plan import Node
from runner.model.roster import OFFICES, office_id
from runner.model.state import Attempt, State
from runner.model.status import Outcome
from runner.model.text import listing, suggestion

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


class OfficeDocument(Struct, frozen=True):
    title: str
    text: str
    fields: Json | None = None  # of a reply, for a reader that can lay them out better than `text` does
    log: str | None = None  # the file whose end `text` is
    failed: bool = False
    superseded: bool = False
    missing_evidence: tuple[str, ...] = ()  # the cited files that do not exist

    def as_json(self) -> Json:
        return {"title": self.title, "text": self.text}


def owner(node: Node) -> str:
    """The office or role that a node belongs to."""
    if node.role == ADVERSARY:
        return ADVERSARY  # also of its final ruling
    return node.office or node.id


def resolve_scope(state: State, name: str) -> str:
    """`all`, or an office or role of this run, from any of its spellings."""
    known = [ALL, *map(owner, state.nodes.values())]
    if KINDS[state.started.kind].has_offices:
        known = [ALL, *OFFICES]
    parts = name.split(":")[1:] if name.startswith("si:") else [name]
    ministry, *bureau = map(office_id, parts)
    office = "/".join([ministry, *(each.removeprefix(f"{ministry}/") for each in bureau)])
    for candidate in (name, _SPELLINGS.get(name), office, f"verifier/{name}"):
        if candidate in known:
            return str(candidate)
    raise Refused(f"this run has no office or role '{name}'. {suggestion(name, dict.fromkeys(known))}")


def documents_of(state: State, scope: str) -> list[OfficeDocument]:
    found: list[OfficeDocument] = []
    if KINDS[state.started.kind].has_offices:
        found += _assignment(state, scope)
    for attempt in state.attempts:
        if scope in (ALL, owner(state.nodes[attempt.node])):
            found += _of_attempt(state, attempt)
    return found


def _assignment(state: State, scope: str) -> Iterator[OfficeDocument]:
    court, ministry = CourtState(state), scope.partition("/")[0]
    if scope in (ALL, "triage"):
        yield OfficeDocument("edict", court.charter.edict)
    sees_all_orders = scope in (ALL, "state-affairs", "censorate")
    for order in court.orders(None if sees_all_orders else ministry):
        fields = {"task": order.task, "acceptance": order.acceptance}
        yield OfficeDocument(f"order for {order.ministry}", _as_text(fields), fields)
    if task := court.tasks(ministry).by_bureau.get(scope):
        yield OfficeDocument("task", task)


def _of_attempt(state: State, attempt: Attempt) -> Iterator[OfficeDocument]:
    name = f"{attempt.node} (superseded)" if attempt.superseded else attempt.node
    for step in attempt.all(ev.StepEnded):
        if step.log:
            yield OfficeDocument(
                f"{name}: {step.log} ({step.reason or step.status})",
                f"$ {state.commands[step.index].cmd}\n{step.output}",
                log=step.log,
                failed=step.status is Outcome.FAILED,
                superseded=attempt.superseded,
            )
    for replied in attempt.all(ev.Replied):
        title = f"{name}: {_REPLY_NAMES.get(replied.role, 'receipt')}"
        if replied.valid is None:
            why = replied.error or "; ".join(replied.faults)
            yield OfficeDocument(f"{title}, not valid", f"{why}\n{replied.text}")
            continue
        text, missing = _as_text(replied.valid), _missing_evidence(attempt, replied.valid)
        if missing:
            text += f"\nWarning: this cited evidence does not exist: {listing(missing)}"
        yield OfficeDocument(title, text, replied.valid, missing_evidence=missing)


def _missing_evidence(attempt: Attempt, reply: Json) -> tuple[str, ...]:
    if not reply.get("evidence"):
        return ()
    in_court = [path for each in attempt.all(EvidenceMissing) for path in each.paths]
    in_formation = [path for each in attempt.all(EvidenceChecked) for path in each.missing]
    return (*in_court, *in_formation)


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
    if isinstance(value, dict | list) or "\n" in text:
        return f"\n{text}".replace("\n", "\n  ")
    return f" {text}"
