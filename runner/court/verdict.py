"""The verdict and the located findings that a memorial carries when the court is a review."""

import re

from msgspec import Struct

from runner.court.contracts import BLOCKING, REQUEST_CHANGES, SEVERITIES
from runner.court.state import CourtState
from runner.model.codec import Json

_REQUEST = re.compile(r"request(s|ed|ing)?[ _-]changes|changes[ _-]requested", re.IGNORECASE)


class ReviewFinding(Struct, frozen=True):
    severity: str
    text: str
    file: str | None
    line: int | None


def verdict(court: CourtState) -> str | None:
    """A blocking finding requests changes, whatever word the memorial chose."""
    if any(finding.severity == BLOCKING for finding in findings(court)):
        return REQUEST_CHANGES
    if _requested_in_prose(court):
        return REQUEST_CHANGES
    given: str | None = _latest(court, "verdict").get("verdict")
    return given


def findings(court: CourtState) -> list[ReviewFinding]:
    """The most severe come first."""
    found = [
        ReviewFinding(each["severity"], each["text"], each.get("file"), int(each.get("line") or 0) or None)
        for each in _latest(court, "findings").get("findings") or ()
    ]
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def _requested_in_prose(court: CourtState) -> bool:
    """A final memorial that asked for changes, but not in JSON, cannot take that back in its repair turn."""
    replies = court.replies_since_stall("reconcile") if court.charter.verdict else []
    return any(each.reply is None and _REQUEST.search(each.text) for each in replies)


def _latest(court: CourtState, key: str) -> Json:
    """The final memorial if it gives `key`, and otherwise the draft."""
    if not court.charter.verdict:
        return {}
    final = court.reply("reconcile") or {}
    return final if final.get(key) is not None else court.reply("memorial") or {}
