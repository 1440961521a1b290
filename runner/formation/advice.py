"""What to do about a broken rule. A command always comes last, so that it can be copied."""

import json
import re

from runner.formation.events import Player
from runner.formation.gate_facts import GateFacts, RoleAttempt
from runner.formation.roles import ADVERSARY_ROLES, VERIFIER
from runner.model import events as ev
from runner.model.globs import is_git_metadata
from runner.model.text import listing


def again(facts: GateFacts) -> str:
    return f"runner resume {facts.state.started.id}"


def send_back(facts: GateFacts, judge: RoleAttempt | None) -> str:
    """The way on from a judgement against the work: by `judge`, or with None, by the score."""
    if judge is None or judge.node.role == VERIFIER:
        menders = ["modify", "work"]
    else:
        menders = (
            ["path"]
            if judge.node.role in ADVERSARY_ROLES
            else ["modify" if judge.node.id == "work" else judge.node.id]
        )
    for mender in filter(None, map(facts.attempt, menders)):
        if mender.player is Player.AGENT:
            return f"Send it back with: {again(facts)} --from {mender.node.id} --note 'what to change'"
    return _by_hand(facts)


def step_advice(facts: GateFacts, role: RoleAttempt, step: ev.StepEnded) -> str:
    # A step that runs before the edits would fail again before any agent could mend its cause.
    way_on = send_back(facts, role) if role.node.role in ("work", VERIFIER) else _by_hand(facts)
    return f"Its output is in {step.log}. {way_on}"


def _by_hand(facts: GateFacts) -> str:
    return f"Mend the cause, then: {again(facts)}"


def ignore_hint(audit: ev.Audited) -> str:
    new = sorted(path for path in set(audit.outside) & set(audit.added) if not is_git_metadata(path))
    if not new:
        return ""
    line = f"ignore: {json.dumps(list(map(_glob_for, new[:5])), ensure_ascii=False)}"
    return f"If a tool leaves that behind, list it in .gitignore or add `{line}`, for a new run. "


def _glob_for(path: str) -> str:
    return "/" + re.sub(r"[\\*?[]| $", r"\\\g<0>", path).replace("\n", "?")


def restore_note(restore: ev.Restored | None) -> str:
    if restore is None:
        return "Nothing was put back. "
    parts = (
        (restore.restored, f"Put back: {listing(restore.restored)}. "),
        (restore.saved, f"What that overwrote is saved in {restore.saved}. "),
        (restore.failed, f"Could not be put back: {listing(restore.failed)}. "),
        (restore.created, f"Left for you to remove: {listing(restore.created)}. "),
    )
    return "".join(sentence for present, sentence in parts if present)
