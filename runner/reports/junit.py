"""JUnit XML: a case for each step, each of a gate's rules and each of a court's sittings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from runner.model.codec import Json
from runner.model.text import last_lines, one_line, printable
from runner.reports.failed_tests import failed_tests
from runner.reports.findings import ending_of, steps_of
from runner.service.runs.results import Result

Mark = Literal["failure", "error", "skipped"]

_MARKS: dict[str, Mark] = {"failed": "failure", "stopped": "error", "skipped": "skipped"}
_LINES_KEPT = 500


@dataclass(frozen=True)
class _Case:
    group: str
    name: str
    mark: Mark | None = None  # None is a pass
    message: str = ""
    output: str = ""
    milliseconds: int = 0


def junit(result: Result) -> str:
    suites = {"steps": [_step(result, step) for step in steps_of(result)]}
    if result.kind == "formation":
        suites["rules"] = list(_rules(result.data))
    elif result.kind == "court":
        suites["sittings"] = list(_sittings(result.data))
    cases = [case for suite in suites.values() for case in suite]
    if not result.ok and not any(case.mark in ("failure", "error") for case in cases):
        # Readers of this format take the absence of a failure for success.
        suites["run"] = [_Case("run", result.kind, "error", ending_of(result))]
        cases += suites["run"]

    root = ElementTree.Element("testsuites", _totals(cases), name=_text(one_line(result.data["title"])))
    for name, suite in suites.items():
        skipped = str(sum(case.mark == "skipped" for case in suite))
        element = ElementTree.SubElement(root, "testsuite", _totals(suite), name=name, skipped=skipped)
        element.extend(map(_element, suite, _distinct_names(suite)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _step(result: Result, step: Json) -> _Case:
    lines = last_lines(step["output"], _LINES_KEPT)
    if step["status"] == "warn":
        lines.append(f"The step failed, which it is allowed to: {step['reason']}")
    group = "steps" if result.kind == "pipeline" else step["node"]
    mark, output = _MARKS.get(step["status"]), "\n".join(lines)
    message = "; ".join([step["reason"] or "", *failed_tests(step["output"])])
    return _Case(group, one_line(step["name"]), mark, message, output, step["durationMs"])


def _rules(gate: Json) -> Iterator[_Case]:
    from runner.formation.rules import current_revisions

    for rule in (name for name in current_revisions() if name in gate["guards"]):
        if broken := [
            f"{each['node']}: {each['message']}" for each in gate["failures"] if each["rule"] == rule
        ]:
            yield _Case("gate", rule, "failure", broken[0], "\n".join(broken))
        elif gate["verdict"] != "PASS":
            yield _Case("gate", rule, "skipped", "not broken, but the run ended before it was judged in full")
        elif not gate["guards"][rule]:
            yield _Case("gate", rule, "skipped", "the document turns it off")
        else:
            yield _Case("gate", rule)


def _sittings(court: Json) -> Iterator[_Case]:
    for row in court["timeline"]:
        if not row["superseded"]:
            yield _Case("court", row["node"], _MARKS.get(row["status"]), row["status"], "", row["durationMs"])


def _distinct_names(cases: list[_Case]) -> Iterator[str]:
    """GitLab keeps one case of each name, and it might be the one that passed."""
    seen: dict[tuple[str, str], int] = {}
    for case in cases:
        number = seen[case.group, case.name] = seen.get((case.group, case.name), 0) + 1
        yield case.name if number == 1 else f"{case.name} ({number})"


def _element(case: _Case, name: str) -> ElementTree.Element:
    element = ElementTree.Element(
        "testcase", classname=_text(case.group), name=_text(name), time=f"{case.milliseconds / 1000:.3f}"
    )
    if case.mark:
        detail = ElementTree.SubElement(element, case.mark, message=_text(one_line(case.message, 2000)))
        detail.text = _text(case.output)
    elif case.output:
        ElementTree.SubElement(element, "system-out").text = _text(case.output)
    return element


def _totals(cases: list[_Case]) -> dict[str, str]:
    marks = [case.mark for case in cases]
    return {
        "tests": str(len(cases)),
        "failures": str(marks.count("failure")),
        "errors": str(marks.count("error")),
        "time": f"{sum(case.milliseconds for case in cases) / 1000:.3f}",
    }


def _text(text: str) -> str:
    """Only characters that XML 1.0 has, and no `[[ATTACHMENT|path]]`, which Jenkins and GitLab obey."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text)).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
