"""What a run has to report, in one shape for SARIF and for annotations."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from runner.model.codec import Json
from runner.model.text import last_lines, one_line, printable
from runner.reports.failed_tests import failed_tests
from runner.reports.places import Place, Places
from runner.service.runs.results import Result
from runner.store.files import read_json

_LINES_SHOWN = 20
_LINES_SEARCHED = 5_000


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    rule: str
    level: Level
    title: str
    text: str
    places: tuple[Place, ...] = ()


def steps_of(result: Result) -> list[Json]:
    steps: list[Json] = read_json(result.folder / "receipt.json")["steps"]
    return steps


def ending_of(result: Result) -> str:
    reason = result.data["reason"]
    return f"The {result.kind} ended as {result.status}" + (f": {reason}" if reason else ".")


def findings_of(result: Result) -> list[Finding]:
    """Errors first. There is one if, and only if, the run did not succeed."""
    places, steps = Places(Path(result.data["workspace"])), steps_of(result)
    found = list(_of_steps(result, steps, places))
    if result.kind == "formation":
        found += _of_gate(result.data, steps, places)
    elif result.kind == "court":
        found += _of_court(result, places)
    if not result.ok and all(each.level is not Level.ERROR for each in found):
        found.append(Finding("run", Level.ERROR, f"{result.kind} {result.status}", ending_of(result)))
    return sorted(found, key=lambda each: list(Level).index(each.level))


def _of_steps(result: Result, steps: list[Json], places: Places) -> Iterator[Finding]:
    for step in steps:
        # In a formation, a failed step is a broken rule.
        if step["status"] == "warn" or (step["status"] == "failed" and result.kind != "formation"):
            level = Level.WARNING if result.ok or step["status"] == "warn" else Level.ERROR
            title = f"step failed: {one_line(step['name'], 100)}"
            yield _with_output("step", level, title, f"The {title}: {step['reason']}.", step, places)


def _of_gate(gate: Json, steps: list[Json], places: Places) -> Iterator[Finding]:
    failed = {step["node"]: step for step in steps if step["status"] == "failed"}
    for failure in gate["failures"]:
        rule, message = failure["rule"], f"{failure['node']}: {failure['message']}"
        title = f"rule {rule} broken at {failure['node']}"
        if rule == "terminal" and failure["node"] in failed:
            yield _with_output(rule, Level.ERROR, title, message, failed[failure["node"]], places)
        else:
            where = places.of_paths(failure["paths"]) or places.in_prose(failure["what"])
            yield Finding(rule, Level.ERROR, title, message, where)
    # A probe that hit is a broken rule, and one that did not has nothing to report.
    for attack in (each for each in gate["adversarial"]["attacks"] if not each["probe"]):
        text = f"{attack['target']}: {attack['failure_mode']}"
        yield Finding("attack", Level.NOTE, "the adversary's attack", text, places.in_prose(text))


def _of_court(result: Result, places: Places) -> Iterator[Finding]:
    court, standing = result.data, Level.WARNING if result.ok else Level.ERROR
    for violation in court["violations"]:
        yield Finding("audit", standing, "the audit failed", violation, places.in_prose(violation))
    for charge in court["censorate"]["impeachments"] if court["censorate"] else ():
        title = f"charge against {charge['ministry']} ({charge['ruling']})"
        level = Level.NOTE if charge["ruling"] == "dismissed" else standing
        text = f"A {title}: {charge['charge']}"
        yield Finding("charge", level, title, text, places.in_prose(charge["charge"]))


def _with_output(rule: str, level: Level, title: str, text: str, step: Json, places: Places) -> Finding:
    lines = [line[:300] for line in last_lines(step["output"], _LINES_SEARCHED)]
    shown = "\n".join([printable(text), *failed_tests(step["output"]), "", *lines[-_LINES_SHOWN:]]).rstrip()
    return Finding(rule, level, title, shown, places.in_output("\n".join(lines)))
