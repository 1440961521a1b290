"""The formation, as a registered kind."""

from __future__ import annotations

from typing import TYPE_CHECKING

from runner.engine.kind import Kind, Row, Summary, TokenUse, awaited_action
from runner.model.codec import Json
from runner.model.status import Status

if TYPE_CHECKING:
    from runner.document.load import Document
    from runner.engine.procedure import Procedure
    from runner.model.events import Origin
    from runner.model.report import JUnitCase, Report
    from runner.model.state import State
    from runner.store.evidence import Evidence


class FormationKind(Kind):
    name = "formation"
    identifying_key = "stages"
    result_file = "gate.json"
    approval_question = "Are these changes intended?"
    has_agents = True
    has_gate = True

    def compile(self, document: Document, origin: Origin) -> Procedure:
        from runner.formation.procedure import Formation

        return Formation(document, origin)

    def result(self, state: State, evidence: Evidence) -> Json:
        from runner.formation.report.gate_json import gate_json
        from runner.formation.report.gate_result import gate_result

        return gate_json(gate_result(state, evidence))

    def summary(self, result: Json) -> Summary:
        stages = (stage for stage in result["stages"] if not stage["superseded"])
        score = result["verify"]["score"]
        return Summary(
            rows=tuple(Row(stage["node"], stage["status"]) for stage in stages),
            verdict=result["verdict"],
            totals=() if score in (None, 1) else (f"score {score:.3g}",),
            tokens=TokenUse(result["usage"]["used"], result["usage"]["budget"]),
            next_action=awaited_action(Status(result["status"])),
        )

    def report(self, result: Json, state: State, evidence: Evidence) -> Report:
        from runner.formation.report.gate_result import gate_result
        from runner.formation.report.gate_review import review

        return review(gate_result(state, evidence))

    def junit_suites(self, result: Json, state: State, evidence: Evidence) -> dict[str, list[JUnitCase]]:
        from runner.formation.report.gate_result import gate_result
        from runner.formation.report.junit_cases import junit_suites

        return junit_suites(gate_result(state, evidence))

    def register_events(self) -> None:
        import runner.formation.events  # noqa: F401
