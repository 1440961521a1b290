"""A run's result at a size that suits a model's context. The whole of it stays in the run's folder."""

from collections.abc import Iterator

from runner.model.codec import Json
from runner.model.status import Status
from runner.service.runs.results import Result

_OUTPUT_OF_A_FAILURE, _OTHER_OUTPUT = 4_000, 400


def answer(result: Result, limit: int | None = None) -> Json:
    """`limit` is the most characters of a court's report."""
    data = result.data
    shared = {key: data[key] for key in ("id", "kind", "status", "reason", "title", "durationMs")}
    shared |= {"ok": result.ok, "folder": str(result.folder), "next": _next(result)}
    if result.kind == "court":
        return shared | _court(result, limit)
    return shared | (
        _formation(data) if result.kind == "formation" else {"steps": list(map(_step, data["steps"]))}
    )


def _next(result: Result) -> str | None:
    status, is_court = result.status, result.kind == "court"
    if status is Status.RUNNING:
        return f"It goes on in the background. Ask again with {'court' if is_court else 'arch'}_status."
    if status is Status.AWAITING_APPROVAL:
        return f"The user rules on the orders, in the panel or with: runner approve {result.id} [--reject]"
    if is_court:
        return "court_control can resume it." if status.paused or status is Status.PARTIAL else None
    return None if result.ok else "Once the cause is mended, resumeFlowId carries it on."


def _step(step: Json) -> Json:
    kept = _OUTPUT_OF_A_FAILURE if step["status"] in ("failed", "warn") else _OTHER_OUTPUT
    facts = {key: step[key] for key in ("index", "name", "status", "exitCode", "reason")}
    return facts | {"output": step["output"][-kept:]} | ({"cut": True} if len(step["output"]) > kept else {})


def _formation(gate: Json) -> Json:
    stages = (stage for stage in gate["stages"] if not stage["superseded"])
    audits = gate["snapshot"]["changes"]
    changed = {path for each in audits for path in (*each["added"], *each["removed"], *each["changed"])}
    return {
        "verdict": gate["verdict"],
        "score": gate["verify"]["score"],
        "failures": [{key: each[key] for key in ("rule", "node", "message")} for each in gate["failures"]],
        "warnings": gate["warnings"],
        "stages": [{key: each[key] for key in ("node", "status", "verdict", "findings")} for each in stages],
        "failedSteps": [_step(step) for step in gate["terminals"] if step["status"] == "failed"],
        "changed": sorted(changed),
        "tokens": gate["usage"]["used"],
    }


def _court(result: Result, limit: int | None) -> Json:
    court = result.data
    charges = [
        each for each in (court["censorate"] or {}).get("impeachments", ()) if each["ruling"] != "dismissed"
    ]
    report = "\n\n".join(filter(None, _report(result, charges)))
    standing = {
        "phase": court["phase"],
        "ministries": {name: each["status"] for name, each in court["ministries"].items()},
        "charges": len(charges),
        "tokens": court["treasury"]["used"],
        "tokenBudget": court["treasury"]["budget"],
        "report": report[:limit],
    }
    if limit is not None and len(report) > limit:
        standing["cut"] = (
            f"The report is cut at {limit:,} of {len(report):,} characters; `detail: full` has all."
        )
    return standing


def _report(result: Result, charges: list[Json]) -> Iterator[str | None]:
    """What speaks against the work comes first, so that no cut drops it and keeps the praise."""
    court = result.data
    for charge in charges:
        yield f"Charge against {charge['ministry']} ({charge['ruling']}): {charge['charge']}"
    for step in court["failedSteps"]:
        yield f"Failed step of {step['office']}: {step['name']}: {step['reason']}"
    if result.status is Status.DECLINED:
        yield court["triage"].get("reply")
    if result.status is Status.REJECTED and court["reviews"]:
        yield from court["reviews"][-1]["opinions"]
    for order in court["orders"] if result.status is Status.AWAITING_APPROVAL else ():
        yield f"Order for {order['ministry']}: {order['task']}\nDone when: {order['acceptance']}"
    yield court["memorial"]
    yield from (f"For the user to decide: {decision}" for decision in court["decisions"])
