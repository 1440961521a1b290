"""The ministries' and bureaus' reports, as later offices and the memorial see them."""

from runner.court.events import EvidenceMissing
from runner.court.state import CourtState
from runner.model.codec import Json
from runner.model.roster import MINISTRIES
from runner.model.status import Outcome, Status


def node_status(court: CourtState, node: str) -> str:
    """pending, running, done or failed."""
    attempt = court.state.current.get(node)
    if court.has_ended(node):
        return str(court.state.outcome(node))
    running = attempt and attempt.outcome is None and court.state.status is Status.RUNNING
    return "running" if running else "pending"


def text_given(court: CourtState, node: str, key: str) -> str | None:
    """The node's text under `key`; from one that failed, whatever it did say, unless it was rolled back."""
    replies = court.replies_since_stall(node)
    under_key = [(each.reply or {}).get(key) for each in reversed(replies)]
    # Of raw replies the first is the work itself, and a later one only a failed repair of it.
    texts = [*under_key, *(each.text.strip() for each in replies)]
    return next((text for text in texts if isinstance(text, str) and text.strip()), None)


def report_of(court: CourtState, office: str) -> Json:
    node = f"{office}/report" if office in MINISTRIES else office
    reply, text = court.reply(node), text_given(court, node, "report")
    missing = court.state.latest(node, EvidenceMissing)
    return {
        "status": node_status(court, node),
        "report": text,
        "incomplete": reply is None and text is not None,
        "error": court.failure(node),
        "evidence": (reply or {}).get("evidence") or [],
        "missingEvidence": list(missing.paths) if missing else [],
        "failedSteps": failed_steps(court, office),
    }


def failed_steps(court: CourtState, office: str) -> list[Json]:
    return [
        {"name": court.state.commands[step.index].name, "reason": step.reason, "log": step.log}
        for step in court.steps(office)
        if step.status in (Outcome.FAILED, Outcome.WARN)
    ]


def bureau_reports(court: CourtState, ministry: str) -> dict[str, Json]:
    tasks = court.tasks(ministry).by_bureau
    return {
        bureau.partition("/")[2]: report_of(court, bureau) | {"task": tasks[bureau]}
        for bureau in court.bureaus(ministry)
    }


def ministry_reports(court: CourtState) -> dict[str, Json]:
    reports = {}
    for name in court.ministries:
        report = report_of(court, name) | {"bureaus": bureau_reports(court, name)}
        begun = any(node.startswith(f"{name}/") and each.ran for node, each in court.state.current.items())
        if begun and report["status"] == "pending" and court.state.status is Status.RUNNING:
            report["status"] = "running"
        reports[name] = report
    return reports
