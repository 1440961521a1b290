"""What to do about a broken rule. A command always comes last, so that it can be copied."""

import json
import re

from runner.formation.case import Case, Played
from runner.formation.facts import Player
from runner.formation.roles import CAMP, VERIFIER
from runner.model import events as ev
from runner.model.globs import is_gits
from runner.model.text import listing


def again(case: Case) -> str:
    return f"runner resume {case.state.started.id}"


def send_back(case: Case, judge: Played | None) -> str:
    """The way on from a judgement against the work: by `judge`, or with None, by the score."""
    if judge is None or judge.node.role == VERIFIER:
        menders = ["modify", "work"]
    else:
        menders = (
            ["path"] if judge.node.role in CAMP else ["modify" if judge.node.id == "work" else judge.node.id]
        )
    for mender in filter(None, map(case.played, menders)):
        if mender.player is Player.AGENT:
            return f"Send it back with: {again(case)} --from {mender.node.id} --note 'what to change'"
    return _by_hand(case)


def step_advice(case: Case, role: Played, step: ev.StepEnded) -> str:
    # A step that runs before the edits would fail again before any agent could mend its cause.
    way_on = send_back(case, role) if role.node.role in ("work", VERIFIER) else _by_hand(case)
    return f"Its output is in {step.log}. {way_on}"


def _by_hand(case: Case) -> str:
    return f"Mend the cause, then: {again(case)}"


def ignore_hint(audit: ev.Audited) -> str:
    new = sorted(path for path in set(audit.outside) & set(audit.added) if not is_gits(path))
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
