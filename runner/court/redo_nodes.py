"""Which of a court's nodes a resume runs again, and when there may be none."""

from runner.audit.drift import Drift
from runner.court.events import Rescript
from runner.court.routes import undelivered
from runner.court.state import CourtState
from runner.court.transitions import is_legal
from runner.engine import budget
from runner.engine.procedure import Redo, Resume
from runner.model.errors import Refused
from runner.model.events import Audited
from runner.model.plan import Node
from runner.model.roster import ministry_of
from runner.model.status import Outcome, Status


def nodes_to_redo(court: CourtState, request: Resume, drift: Drift) -> Redo:
    state = court.state
    status, run = state.status, state.started.id
    if request.approved is None and status is Status.AWAITING_APPROVAL:
        raise Refused(f"the orders are waiting for a ruling: runner approve {run} [--reject]")
    if not is_legal(status, Status.RUNNING):
        raise Refused(f"a court that ended {status} cannot be resumed. To start over: runner reopen {run}")
    if request.start or (request.note and request.approved is None):
        raise Refused("a court takes no --from or --note: its approved orders stand")
    if quota := blocking_quota(court):
        raise Refused(f"{quota}. Raise it first: runner budget {run} --quota MINISTRY=N")
    undone = {name for name in court.ministries if _is_undone(court, name, drift)}
    nodes = {node.id for node in state.nodes.values() if not _is_kept(court, node, undone)}
    return Redo(nodes, [] if request.approved is None else [Rescript(request.approved, request.note)])


def blocking_quota(court: CourtState) -> str | None:
    """The spent quota, if a resume would only pay for the censorate and the memorial again."""
    state = court.state
    spent = [budget.over_quota(state, ministry_of(state.nodes[node].office)) for node in undelivered(court)]
    return spent[0] if state.status is Status.PARTIAL and spent and all(spent) else None


def _is_undone(court: CourtState, ministry: str, drift: Drift) -> bool:
    """Whether all that it changed has been put back, so that its report is of work that is gone."""
    state = court.state
    attempts = [
        each for node, each in state.current.items() if ministry_of(state.nodes[node].office) == ministry
    ]
    written = {path for each in attempts for audit in each.all(Audited) for path in audit.paths}
    remaining = written.intersection(court.changed)
    return bool(remaining) and remaining <= drift.taken_back


def _is_kept(court: CourtState, node: Node, undone: set[str]) -> bool:
    if any(audit.outside for audit in court.failed_audits(node.id)):
        return True  # a forbidden write fails the run, and a stop that came first must not hide it
    if not court.has_ended(node.id) or node.office in ("censorate", "state-affairs"):
        return False
    if ministry_of(node.office) in undone:
        return False
    if ministry_of(node.office) is None:
        return True  # even a failure: a review without a ruling has used up its round
    return Outcome.DONE in (court.state.outcome(node.id), court.state.outcome(_report_after(node)))


def _report_after(node: Node) -> str:
    """A failed assignment or step is not worth another try once its office has reported."""
    is_bureau = node.office != ministry_of(node.office)
    return str(node.office) if is_bureau else f"{node.office}/report"
