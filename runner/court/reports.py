"""The ministries' and bureaus' reports, as later offices and the memorial see them."""

from runner.court.docket import Docket
from runner.court.facts import EvidenceMissing
from runner.model.codec import Json
from runner.model.roster import MINISTRIES
from runner.model.status import Outcome, Status


def standing(docket: Docket, node: str) -> str:
    """pending, running, done or failed."""
    attempt = docket.state.current.get(node)
    if docket.has_ended(node):
        return str(docket.state.outcome(node))
    at_work = attempt and attempt.outcome is None and docket.state.status is Status.RUNNING
    return "running" if at_work else "pending"


def text_given(docket: Docket, node: str, key: str) -> str | None:
    """The node's text under `key`; from one that failed, whatever it did say, unless it was rolled back."""
    replies = docket.standing_replies(node)
    under_key = [(each.reply or {}).get(key) for each in reversed(replies)]
    # Of raw replies the first is the work itself, and a later one only a failed repair of it.
    texts = [*under_key, *(each.text.strip() for each in replies)]
    return next((text for text in texts if isinstance(text, str) and text.strip()), None)


def report_of(docket: Docket, office: str) -> Json:
    node = f"{office}/report" if office in MINISTRIES else office
    reply, text = docket.reply(node), text_given(docket, node, "report")
    missing = docket.state.latest(node, EvidenceMissing)
    return {
        "status": standing(docket, node),
        "report": text,
        "incomplete": reply is None and text is not None,
        "error": docket.failure(node),
        "evidence": (reply or {}).get("evidence") or [],
        "missingEvidence": list(missing.paths) if missing else [],
        "failedSteps": failed_steps(docket, office),
    }


def failed_steps(docket: Docket, office: str) -> list[Json]:
    return [
        {"name": docket.state.commands[step.index].name, "reason": step.reason, "log": step.log}
        for step in docket.steps(office)
        if step.status in (Outcome.FAILED, Outcome.WARN)
    ]


def bureau_reports(docket: Docket, ministry: str) -> dict[str, Json]:
    tasks = docket.tasks(ministry).by_bureau
    return {
        bureau.partition("/")[2]: report_of(docket, bureau) | {"task": tasks[bureau]}
        for bureau in docket.bureaus(ministry)
    }


def ministry_reports(docket: Docket) -> dict[str, Json]:
    reports = {}
    for name in docket.ministries:
        report = report_of(docket, name) | {"bureaus": bureau_reports(docket, name)}
        begun = any(node.startswith(f"{name}/") and each.ran for node, each in docket.state.current.items())
        if begun and report["status"] == "pending" and docket.state.status is Status.RUNNING:
            report["status"] = "running"
        reports[name] = report
    return reports
