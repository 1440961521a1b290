"""The replies of offices that no model plays. They follow from the steps alone."""

from runner.court.reports import ministry_reports
from runner.court.state import CourtState
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.status import Outcome


def derived_reply(court: CourtState, node: Node) -> ev.Replied:
    steps = court.steps(str(node.office))
    failed = [_line(court, step) for step in steps if step.status is Outcome.FAILED]
    if node.role == "review":
        return ev.Replied(node.id, node.role, ev.Ending.REPLIED, {"accept": not failed, "opinions": failed})
    if node.role == "ministry":
        reply: Json = {"report": "\n".join(_line(court, step) for step in steps)}
    else:
        reply = _closing(court, node.role)
    if failed:
        return ev.Replied(node.id, node.role, ev.Ending.CRASHED, reply, error=f"its step {failed[0]}")
    return ev.Replied(node.id, node.role, ev.Ending.REPLIED, reply)


def _line(court: CourtState, step: ev.StepEnded) -> str:
    why = f" ({step.reason})" if step.reason else ""
    return f"{court.state.commands[step.index].name}: {step.status}{why}"


def _closing(court: CourtState, role: str) -> Json:
    reports = ministry_reports(court)
    failed = {name: report["error"] for name, report in reports.items() if report["status"] != "done"}
    if role == "censor":
        return {
            "impeachments": [{"ministry": name, "charge": why} for name, why in failed.items()],
            "summary": "No agent checked the reports: the charges are the ministries that failed.",
            "cleared": [name for name in reports if name not in failed],
        }
    summary = f"{len(reports) - len(failed)} of {len(reports)} ministries carried out their orders."
    return {"memorial": "\n".join([summary, *(f"{name}: {why}" for name, why in failed.items())])}
