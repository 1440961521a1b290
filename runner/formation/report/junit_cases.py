"""A gate's tests, rules and findings as JUnit cases."""

from collections.abc import Iterator

from runner.engine.step_report import step_cases
from runner.formation.report.gate_result import GateResult
from runner.formation.report.gate_review import shown_finding
from runner.formation.rules import rules_in_use, suite_results
from runner.formation.rules.decision import Verdict
from runner.model.report import JUnitCase, Level
from runner.suites.cases import Case, Result
from runner.suites.causes import causes

_STATUSES = {
    Result.PASSED: "done",
    Result.FAILED: "failed",
    Result.UNLOADED: "failed",
    Result.SKIPPED: "skipped",
}


def junit_suites(gate: GateResult) -> dict[str, list[JUnitCase]]:
    """The project's own tests come first, in one suite for each verifier or cell of a matrix."""
    ordinary = suite_results.ordinary_cases(gate.facts)
    return {node: list(map(_project_case, cases)) for node, cases in ordinary} | {
        "steps": step_cases(gate.facts.state),
        "rules": list(_rule_cases(gate)),
        "findings": list(_finding_cases(gate)),
    }


def _project_case(case: Case) -> JUnitCase:
    name, status = case.name or case.suite, _STATUSES[case.result]
    summary = case.message.strip().partition("\n")[0]
    return JUnitCase(case.suite, name, status, summary, case.message, case.seconds, case.file, case.line)


def _rule_cases(gate: GateResult) -> Iterator[JUnitCase]:
    for rule, is_used in rules_in_use(gate.facts).items():
        broken = [f"{each.node}: {each.what} {each.advice}" for each in gate.failures if each.rule == rule]
        if broken:
            yield JUnitCase("gate", rule, "failed", broken[0], "\n".join(broken))
        elif gate.verdict not in (Verdict.PASS, Verdict.HOLD):
            yield JUnitCase(
                "gate", rule, "skipped", "not broken, but the run ended before it was judged in full"
            )
        elif not is_used:
            yield JUnitCase("gate", rule, "skipped", "this run does not use it")
        else:
            yield JUnitCase("gate", rule, "done")


def _finding_cases(gate: GateResult) -> Iterator[JUnitCase]:
    """A finding that waits for approval is a failure, since JUnit has nothing else that stops a reader."""
    for cause in causes(each for _, each in gate.tests.findings) if gate.tests else ():
        finding = shown_finding(cause, gate)
        status = "failed" if finding.level is Level.HOLD else "warn"
        name = cause.headline.replace("`", "")
        yield JUnitCase(
            finding.rule, name, status, finding.text, finding.details, 0, finding.file, finding.line
        )
