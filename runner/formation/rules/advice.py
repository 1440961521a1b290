"""What to do about a broken rule."""

import json
import re

from runner.formation.events import Player
from runner.formation.roles import ADVERSARY_ROLES, VERIFIER
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.model import events as ev
from runner.model.globs import is_git_metadata
from runner.model.text import listing

# A test that lacks its snapshot passes whatever the code does, so such a file must never be ignored.
_SNAPSHOT = re.compile(r"(?:^|/)__snapshots__/|\.(?:snap|snapshot|golden)$")


def resume_command(facts: GateFacts) -> str:
    return f"runner resume {facts.state.started.id}"


def send_back(facts: GateFacts, objector: RoleAttempt | None) -> tuple[str, str]:
    """The fix and the command after `objector` ruled against the work. None stands for the gate itself."""
    for node in _responsible_roles(objector):
        role = facts.attempt(node)
        if role and role.player is Player.AGENT:
            return "Send it back with", f"{resume_command(facts)} --from {node} --note 'what to change'"
    return _fix_by_hand(facts)


def _responsible_roles(objector: RoleAttempt | None) -> list[str]:
    if objector is None or objector.node.role == VERIFIER:
        return ["modify", "work"]
    if objector.node.role in ADVERSARY_ROLES:
        return ["path"]
    if objector.node.id == "work":
        return ["modify"]
    return [objector.node.id]


def step_advice(facts: GateFacts, role: RoleAttempt) -> tuple[str, str]:
    """The fix and the command after a step of this role failed."""
    if role.node.role in ("work", VERIFIER):
        return send_back(facts, role)
    # A step that runs before the edits would fail again before any agent could fix its cause.
    return _fix_by_hand(facts)


def _fix_by_hand(facts: GateFacts) -> tuple[str, str]:
    return "Fix the error, then", resume_command(facts)


def ignore_hint(audit: ev.Audited) -> str:
    new = sorted(path for path in set(audit.outside) & set(audit.added) if not is_git_metadata(path))
    if not new:
        return ""
    if snapshots := [path for path in new if _SNAPSHOT.search(path)]:
        return (
            f"A test wrote {listing(snapshots)}, because it had no snapshot to compare with. "
            "Check what it holds, and commit it. "
        )
    line = f"ignore: {json.dumps(list(map(_glob_for, new[:5])), ensure_ascii=False)}"
    return f"If a tool leaves that behind, list it in .gitignore or add `{line}`, for a new run. "


def _glob_for(path: str) -> str:
    return "/" + re.sub(r"[\\*?[]| $", r"\\\g<0>", path).replace("\n", "?")


def restore_note(restore: ev.Restored | None) -> str:
    if restore is None:
        return "Nothing was put back. "
    note = ""
    if restore.restored:
        note += f"Put back: {listing(restore.restored)}. "
    if restore.saved:
        note += f"What that overwrote is saved in {restore.saved}. "
    if restore.failed:
        note += f"Could not be put back: {listing(restore.failed)}. "
    if restore.created:
        note += f"Left for you to remove: {listing(restore.created)}. "
    return note
