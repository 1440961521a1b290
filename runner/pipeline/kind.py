"""The pipeline, as a registered kind."""

from __future__ import annotations

from typing import TYPE_CHECKING

from runner.engine.kind import Action, Kind, Row, Summary, awaited_action
from runner.model.codec import Json
from runner.model.status import Status

if TYPE_CHECKING:
    from runner.document.load import Document
    from runner.engine.procedure import Procedure
    from runner.model.events import Origin
    from runner.model.report import JUnitCase, Report
    from runner.model.state import State
    from runner.store.evidence import Evidence


class PipelineKind(Kind):
    name = "pipeline"
    identifying_key = "steps"
    result_file = "receipt.json"

    def compile(self, document: Document, origin: Origin) -> Procedure:
        from runner.pipeline.procedure import Pipeline

        return Pipeline(document, origin.only)

    def result(self, state: State, evidence: Evidence) -> Json:
        from runner.engine.receipt import receipt

        return receipt(state)

    def summary(self, result: Json) -> Summary:
        status = Status(result["status"])
        rows = tuple(Row(step["name"], step["status"]) for step in result["steps"])
        statuses = [row.status for row in rows]
        return Summary(
            rows,
            totals=tuple(f"{statuses.count(each)} {each}" for each in dict.fromkeys(statuses)),
            next_action=Action.RESUME if status is Status.FAILED else awaited_action(status),
        )

    def report(self, result: Json, state: State, evidence: Evidence) -> Report:
        from runner.engine.step_report import allowed_failure, step_finding, step_results, tests_named_in
        from runner.model.report import Level, Report

        steps = step_results(state)
        level = Level.WARNING if Status(result["status"]).succeeded else Level.ERROR
        findings = [
            step_finding(step, "step", level, step.problem) for step in steps if step.status == "failed"
        ]
        findings += [allowed_failure(step) for step in steps if step.status == "warn"]
        return Report(why=result["reason"], failed_tests=tests_named_in(steps), findings=tuple(findings))

    def junit_suites(self, result: Json, state: State, evidence: Evidence) -> dict[str, list[JUnitCase]]:
        from runner.engine.step_report import step_cases

        return {"steps": step_cases(state, group="steps")}
