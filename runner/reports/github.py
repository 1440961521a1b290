"""GitHub Actions: workflow commands, the step's summary and its outputs."""

import os
import re
from collections.abc import Iterator, Mapping

from runner.kinds import KINDS
from runner.model.report import Level
from runner.model.text import one_line, printable
from runner.reports.length_limit import fitted
from runner.reports.located_findings import findings_of
from runner.service.runs.results import Result

SUMMARY_LIMIT = 1 << 20  # GitHub drops a larger summary whole
_MAX_ANNOTATIONS = 10  # of each level, which is all that GitHub shows for a step
_COMMANDS = {"error": (Level.ERROR,), "warning": (Level.HOLD, Level.WARNING), "notice": (Level.NOTE,)}
# The runner obeys `::name` after leading white space, and `##[name]` anywhere in a line.
_MODERN = re.compile(r"(?<!\S)::(?=[^\W\d])")


def escape_commands(text: str) -> str:
    """`text` with a space put into whatever could be read as a workflow command."""
    return _MODERN.sub(": :", text).replace("##[", "## [")


def escape_commands_in_json(text: str) -> str:
    """The same for JSON, where an escape leaves the value as it was."""
    return _MODERN.sub(r":\\u003a", text).replace("##[", "##\\u005b")


def group(title: str, body: str) -> str:
    return f"{_command('group', title)}{escape_commands(body)}::endgroup::\n"


def annotations(result: Result) -> Iterator[str]:
    findings = findings_of(result)
    for name, levels in _COMMANDS.items():
        at_level = [each for each in findings if each.level in levels]
        # Every finding once, before any of them takes a second place.
        marks = [(each, each.places[0] if each.places else None) for each in at_level]
        marks += [(each, place) for each in at_level for place in each.places[1:]]
        for finding, place in marks[:_MAX_ANNOTATIONS]:
            where = {"file": place.path, "line": place.line} if place else {}
            yield _command(name, finding.text[:8000], **where, title=one_line(finding.title))


def write_files(result: Result, environ: Mapping[str, str]) -> None:
    if path := environ.get("GITHUB_OUTPUT"):
        with open(path, "a", encoding="utf-8") as file:
            file.writelines(f"{name}={value}\n" for name, value in _outputs(result).items())
    if path := environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as summary, (result.folder / "memorial.md").open("rb") as memorial:
            used = summary.seek(0, os.SEEK_END)
            report = memorial.read(SUMMARY_LIMIT)
            if used:
                report = b"\n" + report
            summary.write(fitted(report, SUMMARY_LIMIT - 1 - used))


def _outputs(result: Result) -> dict[str, str]:
    outputs = {"verdict": _verdict(result), "run": result.id, "status": result.status.value}
    if hold := result.data.get("hold"):
        outputs["digest"] = hold["digest"]
    return outputs


def _verdict(result: Result) -> str:
    if result.summary.verdict:
        return result.summary.verdict
    if not result.ok:
        return "FAIL"
    # One part of a gate can succeed, but only the merged run can pass.
    return "" if KINDS[result.kind].has_gate else "PASS"


def _command(name: str, message: str, **properties: object) -> str:
    given = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value is not None
    )
    head = f"{name} {given}".rstrip(" ")
    return f"::{head}::{_escaped(message)}\n"


def _escaped(text: str) -> str:
    return escape_commands(printable(text)).replace("%", "%25").replace("\n", "%0A")
