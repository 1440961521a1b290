"""A court's result as its reader sees it. Problems and charges come before the memorial."""

from collections.abc import Iterator

from runner.court.contracts import BLOCKING, REQUEST_CHANGES
from runner.engine.step_report import StepResult, step_finding
from runner.model.codec import Json
from runner.model.report import Fact, Finding, JUnitCase, Level, Report, code
from runner.model.status import Status
from runner.model.text import counted, one_line


def review(memorial: Json, steps: list[StepResult]) -> Report:
    succeeded = Status(memorial["status"]).succeeded
    serious = Level.WARNING if succeeded else Level.ERROR
    findings = [
        *_review_findings(memorial, serious),
        *_failed_steps(steps, serious),
        *(Finding("audit", serious, "The audit failed", text) for text in memorial["violations"]),
        *_charges(memorial, serious),
    ]
    findings.sort(key=lambda finding: list(Level).index(finding.level))
    return Report(
        why=memorial["reason"],
        next_steps=tuple(f"For you to decide: {decision}" for decision in memorial["decisions"]),
        facts=tuple(_facts(memorial)),
        findings=tuple(findings),
        text="\n\n".join(filter(None, _texts(memorial))),
    )


def junit_suites(memorial: Json) -> dict[str, list[JUnitCase]]:
    turns = [
        JUnitCase("court", row["node"], row["status"], row["status"], seconds=row["durationMs"] / 1000)
        for row in memorial["timeline"]
        if not row["superseded"]
    ]
    return {"sittings": turns, "review": list(_review_cases(memorial))}


def _review_cases(memorial: Json) -> Iterator[JUnitCase]:
    if verdict := memorial["verdict"]:
        status = "failed" if verdict == REQUEST_CHANGES else "done"
        yield JUnitCase("review", "verdict", status, _verdict_text(verdict))
    for finding in memorial["findings"]:
        status = "failed" if finding["severity"] == BLOCKING else "warn"
        name = one_line(f"{_severity_text(finding)}: {finding['text']}", 120)
        file, line = finding["file"] or "", finding["line"] or 0
        yield JUnitCase("review", name, status, finding["text"], finding["text"], file=file, line=line)


def _facts(memorial: Json) -> Iterator[Fact]:
    if verdict := memorial["verdict"]:
        yield Fact(
            "Verdict", f"{_verdict_text(verdict)}, with {counted(len(memorial['findings']), 'finding')}"
        )
    if change := memorial["reviewed"]:
        yield Fact("Change", change)
    if branch := memorial.get("branch"):
        yield Fact("Branch", code(branch))


def _verdict_text(verdict: str) -> str:
    return verdict.replace("_", " ")


def _severity_text(finding: Json) -> str:
    return str(finding["severity"]).replace("_", " ").capitalize()


def _review_findings(memorial: Json, serious: Level) -> Iterator[Finding]:
    levels = {BLOCKING: Level.ERROR, "should_fix": Level.WARNING, "minor": Level.NOTE}
    for finding in memorial["findings"]:
        title = _severity_text(finding)
        file, line = finding["file"] or "", finding["line"] or 0
        yield Finding(
            "review", levels[finding["severity"]], title, f"{title}: {finding['text']}", file=file, line=line
        )
    blocks = any(finding["severity"] == BLOCKING for finding in memorial["findings"])
    if memorial["verdict"] == REQUEST_CHANGES and not blocks:
        yield Finding("review", serious, "Changes requested", "The review requests changes.")


def _failed_steps(steps: list[StepResult], serious: Level) -> Iterator[Finding]:
    for step in steps:
        if step.status in ("failed", "warn"):
            level = serious if step.status == "failed" else Level.WARNING
            text = f"A step of {step.node.removesuffix('/steps')} failed: {step.problem}"
            yield step_finding(step, "step", level, text)


def _charges(memorial: Json, serious: Level) -> Iterator[Finding]:
    for charge in (memorial["censorate"] or {}).get("impeachments", ()):
        title = f"Charge against {charge['ministry']} ({charge['ruling']})"
        level = serious if charge["stands"] else Level.NOTE
        yield Finding("charge", level, title, f"{title}: {charge['charge']}")


def _texts(memorial: Json) -> Iterator[str | None]:
    status = Status(memorial["status"])
    if status is Status.DECLINED:
        yield memorial["triage"].get("reply")
    if status is Status.REJECTED and memorial["reviews"]:
        yield from memorial["reviews"][-1]["opinions"]
    if status is Status.AWAITING_APPROVAL:
        for order in memorial["orders"]:
            yield f"Order for {order['ministry']}: {order['task']}\nDone when: {order['acceptance']}"
    yield memorial["memorial"]
