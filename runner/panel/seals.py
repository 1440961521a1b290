"""The stamp that shows a ruling or a verdict."""

from typing import NamedTuple

from runner.model.codec import Json


class Seal(NamedTuple):
    glyph: str
    word: str
    tone: str


VERDICTS = {
    "PASS": Seal("准", "Pass", "good"),
    "HOLD": Seal("候", "Hold", "busy"),
    "FAIL": Seal("驳", "Fail", "bad"),
}


def of_court(court: Json) -> Seal | None:
    """The final ruling on the orders. The chancellery's approval is final only once they are dispatched."""
    if court["approval"] and court["approval"]["approved"]:
        return Seal("可", "Approved", "good")
    if court["approval"]:
        return Seal("否", "Rejected", "bad")
    if court["integrity"]["decree"]:
        return Seal("准", "Approved", "good")
    rulings = [each["accept"] for each in court["reviews"] if each["accept"] is not None]
    if rulings and not rulings[-1]:
        return Seal("驳", "Vetoed", "bad")
    return None
