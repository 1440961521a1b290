"""The replies of offices that no model plays. They follow from the steps alone."""

from runner.court.docket import Docket
from runner.court.reports import ministry_reports
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.status import Outcome


def derived_reply(docket: Docket, node: Node) -> ev.Replied:
    steps = docket.state.current.get(f"{node.office}/steps")
    results = steps.all(ev.StepEnded) if steps else []
    lines = {
        each: f"{docket.state.commands[each.index].name}: {each.status}"
        + (f" ({each.reason})" if each.reason else "")
        for each in results
    }
    failed = [line for step, line in lines.items() if step.status is Outcome.FAILED]
    if node.role == "review":
        return ev.Replied(node.id, node.role, ev.Ending.REPLIED, {"accept": not failed, "opinions": failed})
    reply = {"report": "\n".join(lines.values())} if node.role == "ministry" else _closing(docket, node.role)
    if failed:
        return ev.Replied(node.id, node.role, ev.Ending.CRASHED, reply, error=f"a step failed. {failed[0]}")
    return ev.Replied(node.id, node.role, ev.Ending.REPLIED, reply)


def _closing(docket: Docket, role: str) -> Json:
    reports = ministry_reports(docket)
    failed = {name: report["error"] for name, report in reports.items() if report["status"] != "done"}
    summary = f"{len(reports) - len(failed)} of {len(reports)} ministries carried out their orders."
    if role != "censor":
        return {"memorial": "\n".join([summary, *(f"{name}: {why}" for name, why in failed.items())])}
    charges = [{"ministry": name, "charge": why} for name, why in failed.items()]
    return {
        "impeachments": charges,
        "summary": summary,
        "cleared": [name for name in reports if name not in failed],
    }
