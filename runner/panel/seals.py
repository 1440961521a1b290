"""The stamp that shows a ruling or a verdict."""

from typing import NamedTuple

from runner.court.contracts import REQUEST_CHANGES
from runner.model.codec import Json
from runner.model.status import Status


class Seal(NamedTuple):
    glyph: str
    word: str
    tone: str


VERDICTS = {
    "PASS": Seal("准", "Pass", "good"),
    "HOLD": Seal("候", "Hold", "busy"),
    "FAIL": Seal("驳", "Fail", "bad"),
}


_OF_REVIEWS = {
    "approve": Seal("准", "Approved", "good"),
    "approve_with_remarks": Seal("准", "With remarks", "good"),
    REQUEST_CHANGES: Seal("驳", "Changes requested", "bad"),
}


def of_court(court: Json) -> Seal | None:
    """A reader takes a green seal for the court's result, so only a court that goes or went well has one."""
    status, verdict = Status(court["status"]), court["verdict"]
    if status is Status.REJECTED:
        return Seal("否", "Rejected", "bad") if court["approval"] else Seal("驳", "Vetoed", "bad")
    if verdict:
        is_final = status is Status.DONE or (verdict == REQUEST_CHANGES and status.finished)
        return _OF_REVIEWS[verdict] if is_final else None
    if court["integrity"]["decree"] and status in (Status.RUNNING, Status.DONE):
        return Seal("可" if court["approval"] else "准", "Orders approved", "good")
    return None
