"""Which of a court's nodes a resume runs again, and when there may be none."""

from runner.court.docket import CLOSING, Docket
from runner.court.facts import Rescript
from runner.court.moves import is_legal
from runner.engine.procedure import Redo, Resume
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.plan import Node
from runner.model.roster import ministry_of
from runner.model.status import Outcome, Status


def nodes_to_redo(docket: Docket, request: Resume) -> Redo:
    state = docket.state
    status, run = state.status, state.started.id
    if request.approved is None and status is Status.AWAITING_APPROVAL:
        raise Refused(f"the orders are waiting for a ruling: runner approve {run} [--reject]")
    if not is_legal(status, Status.RUNNING):
        raise Refused(f"a court that ended {status} cannot be resumed. To start over: runner reopen {run}")
    if request.start or (request.note and request.approved is None):
        raise Refused("a court takes no --from or --note: its approved orders stand")
    nodes = {node.id for node in state.nodes.values() if not _stands(docket, node)}
    return Redo(nodes, [] if request.approved is None else [Rescript(request.approved, request.note)])


def _stands(docket: Docket, node: Node) -> bool:
    attempt = docket.state.current.get(node.id)
    if attempt and any(audit.outside for audit in attempt.all(ev.Audited)):
        return True  # a forbidden write fails the run, and a stop that came first must not hide it
    if attempt is None or attempt.outcome not in (Outcome.DONE, Outcome.FAILED):
        return False
    if node.role in CLOSING or node.id == "censorate/steps":
        return False
    if (ministry := ministry_of(node.office)) is None or node.role in ("bureau", "ministry"):
        return ministry is None or attempt.outcome is Outcome.DONE  # a failed review has used its round
    # An assignment or steps that failed are tried again if the report that they lead to is.
    report = f"{ministry}/report" if node.office == ministry else str(node.office)
    return attempt.outcome is Outcome.DONE or docket.state.outcome(report) is Outcome.DONE
