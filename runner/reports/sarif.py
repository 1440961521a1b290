"""SARIF 2.1.0: the findings of a run, at their files and lines."""

from pathlib import Path
from urllib.parse import quote

from runner.model.codec import Json
from runner.model.report import Level
from runner.model.text import printable
from runner.reports.located_findings import LocatedFinding, findings_of
from runner.reports.places import Place, Places
from runner.service.runs.results import Result
from runner.store.files import as_json
from runner.store.folder import RunFolder

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_MESSAGE = 8_000
_LEVELS = {Level.ERROR: "error", Level.HOLD: "warning", Level.WARNING: "warning", Level.NOTE: "note"}
_DESCRIPTIONS = {
    "test": "A test failed",
    "reservation": "An agent let the work pass, with a reservation",
    "review": "A finding of the code review",
    "step": "A step failed",
    "attack": "The adversary named a way in which the change fails",
    "charge": "The censorate brought a charge",
    "audit": "An office wrote where it may not, or the audit was incomplete",
    "run": "The run did not succeed",
}


def sarif(result: Result) -> str:
    findings, data = findings_of(result), result.data
    descriptions = {each.rule: _describe(each) for each in findings}
    rules = list(descriptions)
    document = _document(result)
    run = {
        "tool": {
            "driver": {
                "name": "formation-runner",
                "version": data["runnerVersion"],
                "rules": [{"id": rule, "shortDescription": {"text": descriptions[rule]}} for rule in rules],
            }
        },
        # Whether the tool ran to its end, whatever its verdict was.
        "invocations": [
            {
                "executionSuccessful": result.status.finished or bool(result.summary.verdict),
                "exitCode": result.exit_code,
            }
        ],
        "results": [_result(each, rules.index(each.rule), document) for each in findings],
        "properties": {
            "run": result.id,
            "kind": result.kind,
            "status": result.status.value,
            "verdict": result.summary.verdict,
        },
    }
    return as_json({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _describe(finding: LocatedFinding) -> str:
    if finding.rule in _DESCRIPTIONS:
        return _DESCRIPTIONS[finding.rule]
    return f"The gate's rule '{finding.rule}' was broken" if finding.level is Level.ERROR else finding.title


def _document(result: Result) -> Place:
    """For findings with no place of their own: GitHub rejects a whole file over one without a location."""
    started = RunFolder(result.folder).state().started
    path = Path(started.origin.directory, started.origin.source)
    inside = Places(Path(started.workspace)).of_paths([str(path)])
    return inside[0] if inside else Place(path.name)


def _result(finding: LocatedFinding, rule_index: int, document: Place) -> Json:
    first, *others = finding.places or (document,)
    related = [_location(place) | {"id": number} for number, place in enumerate(others, 1)]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.level],
        "message": {"text": _literal(finding.text[:_LONGEST_MESSAGE])},
        "locations": [_location(first)],
    } | ({"relatedLocations": related} if related else {})


def _location(place: Place) -> Json:
    artifact = {"uri": quote(place.path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    region = {"region": {"startLine": place.line}} if place.line else {}
    return {"physicalLocation": {"artifactLocation": artifact, **region}}


def _literal(text: str) -> str:
    """Even a plain message has syntax: `{0}` is a placeholder (3.11.5), and `[a](b)` a link (3.11.6)."""
    return printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")
