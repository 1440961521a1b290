"""The court, as a registered kind."""

from __future__ import annotations

from typing import TYPE_CHECKING

from runner.court.transitions import is_legal
from runner.engine.kind import Action, Kind, Row, Summary, TokenUse, awaited_action
from runner.model.codec import Json
from runner.model.status import Status

if TYPE_CHECKING:
    from runner.document.load import Document
    from runner.engine.procedure import Procedure
    from runner.model.events import Origin
    from runner.model.report import JUnitCase, Report
    from runner.model.state import State
    from runner.store.evidence import Evidence


class CourtKind(Kind):
    name = "court"
    identifying_key = "edict"
    result_file = "memorial.json"
    approval_question = "Carry out these orders?"
    has_agents = True
    has_offices = True

    def compile(self, document: Document, origin: Origin) -> Procedure:
        from runner.court.procedure import Court

        return Court(document, origin.agent)

    def result(self, state: State, evidence: Evidence) -> Json:
        from runner.court.memorial import memorial

        return memorial(state)

    def summary(self, result: Json) -> Summary:
        return Summary(
            rows=tuple(
                Row(row["node"], row["status"]) for row in result["timeline"] if not row["superseded"]
            ),
            tokens=TokenUse(result["treasury"]["used"], result["treasury"]["budget"]),
            next_action=awaited_action(Status(result["status"])),
        )

    def report(self, result: Json, state: State, evidence: Evidence) -> Report:
        from runner.court.review import review
        from runner.engine.step_report import step_results

        return review(result, step_results(state))

    def junit_suites(self, result: Json, state: State, evidence: Evidence) -> dict[str, list[JUnitCase]]:
        from runner.court.review import junit_suites
        from runner.engine.step_report import step_cases

        return {"steps": step_cases(state)} | junit_suites(result)

    def register_events(self) -> None:
        import runner.court.events  # noqa: F401

    def actions(self, status: Status) -> set[Action]:
        running, waiting = status is Status.RUNNING, status is Status.AWAITING_APPROVAL
        can_continue = is_legal(status, Status.RUNNING)
        allowed = {
            Action.STOP: running,
            Action.APPROVE: waiting,
            Action.RESUME: can_continue and not waiting,
            Action.DISMISS: not status.finished,
            Action.REOPEN: status.finished or status is Status.INTERRUPTED,
            Action.BUDGET: can_continue or running,
        }
        return {action for action, possible in allowed.items() if possible}
