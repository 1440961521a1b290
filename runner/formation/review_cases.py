"""A gate's rules and findings as JUnit cases."""

from collections.abc import Iterator

from runner.formation import review_tests
from runner.formation.rules import current_revisions
from runner.model.codec import Json
from runner.model.report import JUnitCase, Level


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
            yield JUnitCase("gate", rule, "skipped", "the document turns it off")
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
