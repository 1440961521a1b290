"""The legal moves of a court's status and of its phase. Any other move is a bug."""

from enum import StrEnum

from runner.model.status import Status


class Phase(StrEnum):
    TRIAGE = "triage"
    DRAFTING = "drafting"
    REVIEW = "review"
    APPROVAL = "approval"
    DISPATCH = "dispatch"
    WORKING = "working"
    AUDIT = "audit"
    MEMORIAL = "memorial"
    CLOSED = "closed"


MOVES: dict[Status | Phase | None, set[Status | Phase]] = {
    Status.RUNNING: {each for each in Status if each not in (Status.RUNNING, Status.WARN)},
    Status.AWAITING_APPROVAL: {Status.RUNNING, Status.REJECTED, Status.DISMISSED},
    Status.STOPPED: {Status.RUNNING, Status.DISMISSED},
    Status.INTERRUPTED: {Status.RUNNING, Status.DISMISSED},
    Status.PARTIAL: {Status.RUNNING},
    None: {Phase.TRIAGE, Phase.DRAFTING, Phase.REVIEW, Phase.CLOSED},
    Phase.TRIAGE: {Phase.DRAFTING, Phase.CLOSED},
    Phase.DRAFTING: {Phase.REVIEW, Phase.CLOSED},
    Phase.REVIEW: {Phase.DRAFTING, Phase.APPROVAL, Phase.DISPATCH, Phase.CLOSED},
    Phase.APPROVAL: {Phase.DISPATCH, Phase.CLOSED},
    Phase.DISPATCH: {Phase.WORKING},
    Phase.WORKING: {Phase.AUDIT, Phase.CLOSED},
    # Only a resume moves backwards: it finishes the work, which is then checked again.
    Phase.AUDIT: {Phase.MEMORIAL, Phase.WORKING, Phase.CLOSED},
    Phase.MEMORIAL: {Phase.CLOSED, Phase.WORKING, Phase.AUDIT},
}


class IllegalMove(Exception):
    pass


def is_legal(before: Status | Phase | None, after: Status | Phase) -> bool:
    return after in MOVES.get(before, ())


def require_legal(before: Status | Phase | None, after: Status | Phase) -> None:
    if not is_legal(before, after):
        raise IllegalMove(f"a court cannot move from {before} to {after}")
