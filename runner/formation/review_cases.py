"""A gate's tests, rules and findings as JUnit cases."""

from collections.abc import Iterator

from runner.formation import review_tests, test_results
from runner.formation.gate_facts import GateFacts
from runner.formation.rules import current_revisions
from runner.model.codec import Json
from runner.model.report import JUnitCase, Level
from runner.suites.cases import Case, Result

_STATUSES = {
    Result.PASSED: "done",
    Result.FAILED: "failed",
    Result.UNLOADED: "failed",
    Result.SKIPPED: "skipped",
}


def project_suites(facts: GateFacts) -> dict[str, list[JUnitCase]]:
    """The project's own tests, in one suite for each verifier or cell of a matrix."""
    return {node: list(map(_project_case, cases)) for node, cases in test_results.ordinary_cases(facts)}


def _project_case(case: Case) -> JUnitCase:
    name, status = case.name or case.suite, _STATUSES[case.result]
    summary = case.message.strip().partition("\n")[0]
    return JUnitCase(case.suite, name, status, summary, case.message, case.seconds, case.file, case.line)


def rule_cases(gate: Json) -> Iterator[JUnitCase]:
    for rule in (name for name in current_revisions() if name in gate["guards"]):
        broken = [f"{each['node']}: {each['message']}" for each in gate["failures"] if each["rule"] == rule]
        if broken:
            yield JUnitCase("gate", rule, "failed", broken[0], "\n".join(broken))
        elif gate["verdict"] not in ("PASS", "HOLD"):
            yield JUnitCase(
                "gate", rule, "skipped", "not broken, but the run ended before it was judged in full"
            )
        elif not gate["guards"][rule]:
            yield JUnitCase("gate", rule, "skipped", "this run does not use it")
        else:
            yield JUnitCase("gate", rule, "done")


def finding_cases(gate: Json) -> Iterator[JUnitCase]:
    """A finding that waits for approval is a failure, since JUnit has nothing else that stops a reader."""
    for finding in review_tests.findings(gate):
        status = "failed" if finding.level is Level.HOLD else "warn"
        name = finding.text.partition(". ")[0].replace("`", "")
        yield JUnitCase(
            finding.rule, name, status, finding.text, finding.details, 0, finding.file, finding.line
        )
