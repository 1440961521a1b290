"""A run's result at a size that suits a model's context. The whole of it stays in the run's folder."""

from runner.engine.kind import Action
from runner.formation.report.overview import written_paths
from runner.kinds import KINDS
from runner.model.codec import Json
from runner.model.report import Finding, Level
from runner.model.status import Status
from runner.service.runs.results import Result
from runner.service.tasks.list_progress import ListResult

_FAILED_OUTPUT = 4_000
_OTHER_OUTPUT = 400
_MAX_FINDINGS = 20


def answer(result: Result, limit: int | None = None) -> Json:
    """`limit` is the most characters of a court's report."""
    data, kind = result.data, KINDS[result.kind]
    shared = {key: data[key] for key in ("id", "kind", "status", "reason", "title", "durationMs")}
    shared |= {"ok": result.ok, "folder": str(result.folder), "next": _next(result)}
    if branch := data.get("branch"):
        shared["branch"] = branch
    if kind.has_offices:
        return shared | _court(result, limit)
    if kind.has_gate:
        return shared | _gate(result)
    return shared | {"steps": list(map(_step, data["steps"]))}


def list_answer(result: ListResult, is_going: bool) -> Json:
    """Read afterwards, every task with a branch looks skipped, so that field is left out."""
    tasks = [{key: value for key, value in each.items() if key != "skipped"} for each in result.data["tasks"]]
    next_step = "It goes on in the background. Ask again with arch_status and `list`." if is_going else None
    return {"tasks": tasks, "ok": result.ok and not is_going, "next": next_step}


def _next(result: Result) -> str | None:
    is_court = KINDS[result.kind].has_offices
    if result.status is Status.RUNNING:
        tool = "court_status" if is_court else "arch_status"
        return f"It goes on in the background. Ask again with {tool}."
    if Action.APPROVE in result.actions:
        what = "the orders" if is_court else "the findings"
        return (
            f"Show the user {what}. Only they may approve or reject, in the panel or in their own terminal."
        )
    if branch := result.data.get("branch"):
        return f"The work is on the branch {branch}. Nothing was merged or pushed."
    if Action.RESUME not in result.actions:
        return None
    return "court_control can resume it." if is_court else "Fix the error, then continue with resumeFlowId."


def _step(step: Json) -> Json:
    kept = _FAILED_OUTPUT if step["status"] in ("failed", "warn") else _OTHER_OUTPUT
    facts = {key: step[key] for key in ("index", "name", "status", "exitCode", "reason")}
    facts["output"] = step["output"][-kept:]
    if len(step["output"]) > kept:
        facts["cut"] = True
    return facts


def _gate(result: Result) -> Json:
    gate, report = result.data, result.report
    stages = (stage for stage in gate["stages"] if not stage["superseded"])
    # Errors are in `failures`, and allowed failures in `warnings`.
    findings = [each for each in report.findings if each.level is not Level.ERROR and each.rule != "step"]
    return {
        "verdict": gate["verdict"],
        "why": report.why,
        "facts": {fact.label.lower(): fact.text for fact in report.facts},
        "failedTests": list(map(_finding, report.failed_tests[:_MAX_FINDINGS])),
        "findings": list(map(_finding, findings[:_MAX_FINDINGS])),
        "moreFindings": max(0, len(findings) - _MAX_FINDINGS),
        "score": gate["verify"]["score"],
        "failures": [{key: each[key] for key in ("rule", "node", "message")} for each in gate["failures"]],
        "warnings": gate["warnings"],
        "notes": list(report.notes),
        "stages": [{key: each[key] for key in ("node", "status", "verdict", "findings")} for each in stages],
        "failedSteps": [_step(step) for step in gate["terminals"] if step["status"] == "failed"],
        "changed": written_paths(result.state),
        "tokens": gate["usage"]["used"],
    }


def _finding(finding: Finding) -> Json:
    fields = {
        "kind": finding.rule,
        "text": finding.text,
        "place": finding.place,
        "details": (finding.details or finding.output)[:_FAILED_OUTPUT],
        "needsApproval": finding.level is Level.HOLD,
    }
    return {key: value for key, value in fields.items() if value}


def _court(result: Result, limit: int | None) -> Json:
    court, text = result.data, _court_report(result)
    charges = (court["censorate"] or {}).get("impeachments", ())
    facts = {
        "phase": court["phase"],
        "verdict": court["verdict"],
        "ministries": {name: each["status"] for name, each in court["ministries"].items()},
        "charges": sum(charge["stands"] for charge in charges),
        "tokens": court["treasury"]["used"],
        "tokenBudget": court["treasury"]["budget"],
        "report": text[:limit],
    }
    if limit is not None and len(text) > limit:
        facts["cut"] = f"The report is cut at {limit:,} of {len(text):,} characters; `detail: full` has all."
    return facts


def _court_report(result: Result) -> str:
    """The problems come first, so that no cut drops them and keeps the praise."""
    report = result.report
    findings = [each for each in report.findings if each.level is not Level.NOTE or each.rule == "review"]
    paragraphs = [f"{each.text} ({each.place})" if each.place else each.text for each in findings]
    return "\n\n".join(filter(None, [*paragraphs, report.text, *report.next_steps]))
