"""JUnit XML: the cases that a run's kind gives, such as its steps, its rules and the project's own tests."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from runner.kinds import KINDS
from runner.model.report import JUnitCase
from runner.model.text import last_lines, one_line, printable
from runner.reports.located_findings import ending_of
from runner.service.runs.results import Result
from runner.store.folder import RunFolder

# The element that marks a case with each status. Any other case passed.
_TAGS = {"failed": "failure", "stopped": "error", "skipped": "skipped"}
_LINES_KEPT = 500


def junit(result: Result) -> str:
    folder = RunFolder(result.folder)
    suites = KINDS[result.kind].junit_suites(result.data, folder.state(), folder.evidence)
    suites = {name: cases for name, cases in suites.items() if cases or name == "steps"}
    cases = [case for suite in suites.values() for case in suite]
    if not result.ok and not any(case.status in ("failed", "stopped") for case in cases):
        # Readers of this format take the absence of a failure for success.
        suites["run"] = [JUnitCase("run", result.kind, "stopped", ending_of(result))]
        cases += suites["run"]

    root = ElementTree.Element("testsuites", _totals(cases), name=_text(one_line(result.data["title"])))
    for name, suite in suites.items():
        skipped = str(sum(case.status == "skipped" for case in suite))
        element = ElementTree.SubElement(root, "testsuite", _totals(suite), name=_text(name), skipped=skipped)
        element.extend(map(_element, suite, _distinct_names(suite)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _distinct_names(cases: list[JUnitCase]) -> Iterator[str]:
    """GitLab keeps one case of each name, and it might be the one that passed."""
    seen: Counter[tuple[str, str]] = Counter()
    for case in cases:
        seen[case.group, case.name] += 1
        number = seen[case.group, case.name]
        yield case.name if number == 1 else f"{case.name} ({number})"


def _element(case: JUnitCase, name: str) -> ElementTree.Element:
    element = ElementTree.Element(
        "testcase", classname=_text(case.group), name=_text(name), time=f"{case.seconds:.3f}"
    )
    if case.file:
        element.set("file", _text(case.file))
    if case.line:
        element.set("line", str(case.line))
    output = _text("\n".join(last_lines(case.output, _LINES_KEPT)))
    if tag := _TAGS.get(case.status):
        ElementTree.SubElement(element, tag, message=_text(one_line(case.message, 2000))).text = output
    elif output:
        ElementTree.SubElement(element, "system-out").text = output
    return element


def _totals(cases: list[JUnitCase]) -> dict[str, str]:
    statuses = Counter(case.status for case in cases)
    return {
        "tests": str(len(cases)),
        "failures": str(statuses["failed"]),
        "errors": str(statuses["stopped"]),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }


def _text(text: str) -> str:
    """Only characters that XML 1.0 has, and no `[[ATTACHMENT|path]]`, which Jenkins and GitLab obey."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text)).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
