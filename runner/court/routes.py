"""Which nodes of a court's plan run, and how the court ends."""

from runner.court.charges import charges
from runner.court.contracts import REQUEST_CHANGES
from runner.court.deliberation import Deliberation, round_of
from runner.court.state import CourtState
from runner.court.verdict import verdict
from runner.model.plan import Node
from runner.model.roster import ministry_of
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import listing


def first_turn(state: State, steps: Node) -> Node:
    """The node that an office's steps prepare for."""
    return next(each for each in state.nodes.values() if steps.id in each.after)


def is_chosen(court: CourtState, node: Node) -> bool:
    """To be asked once the nodes before it have ended."""
    deliberation, ministry = Deliberation(court), ministry_of(node.office)
    match node.role:
        case "triage":
            return True
        case "steps":
            return is_chosen(court, first_turn(court.state, node))
        case "draft":
            return deliberation.is_drafted_in(round_of(node))
        case "merge":
            return len(deliberation.drafts(round_of(node))) > 1
        case "review":
            return deliberation.is_reviewed_in(round_of(node))
        case "approval":
            return bool(deliberation.accepted)
        case "dispatch":
            return deliberation.is_approved
        case "bureau":
            return node.id in court.tasks(str(ministry)).by_bureau
    return bool(court.orders(ministry))


def undelivered(court: CourtState) -> list[str]:
    """The best-effort nodes that were chosen, and gave no valid reply."""
    nodes = court.nodes("bureau", "ministry", "censor", "memorial", "reconcile")
    return [node.id for node in nodes if court.reply(node.id) is None and is_chosen(court, node)]


def conclusion(court: CourtState) -> tuple[Status, str | None]:
    """The status of a court whose plan has run to its end, and why, unless it is `done`."""
    if violations := court.violations:
        return Status.FAILED, "; ".join(violations)
    if not court.orders():
        return _without_orders(court)
    accused = dict.fromkeys(each.ministry for each in charges(court) if each.stands)
    if accused and court.charter.fail_on_impeachment:
        return Status.FAILED, f"charges stand against {listing(accused)}"
    if court.charter.fail_on_verdict and verdict(court) == REQUEST_CHANGES:
        return Status.FAILED, "the review requests changes"
    if lacking := [f"{node} did not deliver: {court.failure(node)}" for node in undelivered(court)]:
        return Status.PARTIAL, "; ".join(lacking)
    return Status.DONE, None


def _without_orders(court: CourtState) -> tuple[Status, str]:
    deliberation = Deliberation(court)
    if why := court.failure("triage"):
        return Status.FAILED, f"triage gave no valid reply: {why}"
    if not deliberation.is_edict:
        return Status.DECLINED, "triage found no task in the edict"
    if deliberation.accepted:
        return Status.REJECTED, "a person rejected the orders"
    for round_ in map(round_of, court.nodes("review")):
        if deliberation.is_drafted_in(round_) and not deliberation.orders_under_review(round_):
            failures = map(court.failure, deliberation.in_round(round_, "draft", "merge"))
            why = "; ".join(dict.fromkeys(filter(None, failures)))
            return Status.FAILED, f"drafting gave no valid orders: {why}"
    if any(review.accept is False for review in deliberation.reviews):
        return Status.REJECTED, "no round of review approved the orders"
    return Status.FAILED, f"no review gave a ruling: {court.failure('review/1')}"
