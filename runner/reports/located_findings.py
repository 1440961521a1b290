"""A report's findings with their places in the repository, for SARIF and for annotations."""

from pathlib import Path

from msgspec import Struct

from runner.model.codec import Json
from runner.model.report import Finding, Level
from runner.model.text import last_lines, printable
from runner.reports.places import Place, Places
from runner.service.runs.results import Result
from runner.suites.runners import failed_tests

_LINES_SHOWN = 20
_LINES_SEARCHED = 5_000


class LocatedFinding(Struct, frozen=True):
    rule: str
    level: Level
    title: str
    text: str
    places: tuple[Place, ...] = ()


def ending_of(result: Result) -> str:
    why = result.report.why
    return f"The {result.kind} ended as {result.status}" + (f": {why}" if why else ".")


def findings_of(result: Result) -> list[LocatedFinding]:
    """Errors first. A run that did not succeed has at least one."""
    places, report = Places(Path(result.data["workspace"]), _recorded_files(result.data)), result.report
    # A test that is only named in a step's output is part of that step's finding.
    tests = [test for test in report.failed_tests if test.rule == "test"]
    found = [_located(finding, places) for finding in (*tests, *report.findings)]
    if not result.ok and all(each.level is not Level.ERROR for each in found):
        title = (
            f"Gate {result.summary.verdict}" if result.summary.verdict else f"{result.kind} {result.status}"
        )
        found.insert(0, LocatedFinding("run", Level.ERROR, title, ending_of(result)))
    return found


def _recorded_files(result: Json) -> list[str]:
    change, tests = result.get("change") or {}, result.get("tests") or {}
    changed = [file["path"] for file in change.get("files", ())]
    located = (*tests.get("findings", ()), *tests.get("failed", ()))
    return changed + [each["file"] for each in located if each["file"]]


def _located(finding: Finding, places: Places) -> LocatedFinding:
    output = [line[:300] for line in last_lines(finding.output, _LINES_SEARCHED)]
    paragraphs = [
        "\n".join([finding.text, *failed_tests(finding.output)]),
        finding.details,
        "\n".join(output[-_LINES_SHOWN:]),
    ]
    if finding.file:
        where = places.of_file(finding.file, finding.line)
    elif finding.log:
        where = places.in_output("\n".join(output))
    else:
        where = places.of_paths(finding.paths) or places.in_prose(finding.text)
    text = printable("\n\n".join(filter(None, paragraphs)))
    return LocatedFinding(finding.rule, finding.level, finding.title.replace("`", ""), text, where)
