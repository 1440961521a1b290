"""How a run ended, what went wrong, and what to do about it."""

from runner.cli.printing import Printer, style_of
from runner.engine.kind import Action
from runner.model.codec import Json
from runner.model.duration import format_duration
from runner.model.status import Status
from runner.model.text import counted, last_lines, one_line
from runner.service.runs.results import Result

_FAILURE_LINES = 15


def print_summary(printer: Printer, result: Result) -> None:
    """The verdict is the last line."""
    data = result.data
    printer.line()
    {"pipeline": _pipeline, "formation": _formation, "court": _court}[result.kind](printer, result)
    if data["reason"]:
        printer.text(one_line(f"Why: {data['reason']}", 2000))
    if step := _next_step(result):
        printer.text(f"Next: {step}")
    report = result.folder / "memorial.md" if data["endedAt"] else result.folder
    printer.line(printer.paint(f"Report: {report}", "dim"))
    verdict = data.get("verdict")
    headline = f"GATE {verdict}" if verdict else f"{result.kind.upper()} {result.status.upper()}"
    took = printer.paint(f"  in {format_duration(data['durationMs'] / 1000)}{_tally(result)}", "dim")
    printer.line(printer.paint(headline, style_of(verdict or result.status)), took)


def print_orders(printer: Printer, orders: list[Json]) -> None:
    for order in orders:
        printer.line(printer.paint(order["ministry"], "strong"))
        _indented(printer, f"{order['task']}\nDone when: {order['acceptance']}")


def _indented(printer: Printer, text: str, lines: int = 10_000) -> None:
    for line in last_lines(text, lines):
        printer.text(f"  | {line}")


def _pipeline(printer: Printer, result: Result) -> None:
    for step in result.data["steps"]:
        if step["status"] in ("failed", "warn", "running"):
            what = one_line(f"{one_line(step['name'], 100)}: {step['reason'] or 'still going'}", 1000)
            printer.line(printer.paint(step["status"], style_of(step["status"])), " ", what)
            if step["status"] == "failed":
                _indented(printer, step["output"], _FAILURE_LINES)
            printer.line(printer.paint(f"  Log: {result.folder / step['log']}", "dim"))


def _formation(printer: Printer, result: Result) -> None:
    gate = result.data
    for warning in gate["warnings"]:
        printer.line(printer.paint("warning", "busy"), " ", one_line(warning, 1000))
    for failure in gate["failures"]:
        what = one_line(f"at {failure['node']}: {failure['what']}", 2000)
        printer.line(printer.paint(f"rule {failure['rule']}", "bad"), " broken ", what)
        for step in gate["terminals"] if failure["rule"] == "terminal" else ():
            if step["node"] == failure["node"] and step["status"] == "failed":
                _indented(printer, step["output"], _FAILURE_LINES)
        printer.text(f"  {one_line(failure['advice'], 2000)}")


def _court(printer: Printer, result: Result) -> None:
    court = result.data
    if result.status is Status.AWAITING_APPROVAL:
        print_orders(printer, court["orders"])
    elif result.status is Status.REJECTED and court["reviews"]:
        _indented(printer, "\n".join(court["reviews"][-1]["opinions"]))
    elif result.status is Status.DECLINED:
        _indented(printer, court["triage"].get("reply") or "")
    _indented(printer, court["memorial"] or "")
    for charge in court["censorate"]["impeachments"] if court["censorate"] else ():
        if charge["ruling"] != "dismissed":
            what = one_line(f"against {charge['ministry']} ({charge['ruling']}): {charge['charge']}", 1000)
            printer.line(printer.paint("charge", "bad"), " ", what)
    for step in court["failedSteps"]:
        what = one_line(f"{step['office']}: {step['name']}: {step['reason']}", 1000)
        printer.line(printer.paint("failed step", "bad"), " ", what)
    for decision in court["decisions"]:
        printer.line(printer.paint("for you to decide", "busy"), " ", one_line(decision, 1000))


def _next_step(result: Result) -> str | None:
    summary = result.summary
    if summary.next_action is Action.APPROVE:
        return f"runner approve {result.id} [--reject]"
    if summary.next_action is None:
        return None
    if summary.tokens and summary.tokens.is_spent:
        return f"runner resume {result.id} --budget N"
    return f"runner resume {result.id}"


def _tally(result: Result) -> str:
    summary = result.summary
    totals = list(summary.totals)
    if summary.tokens and summary.tokens.used is not None:
        totals.append(counted(summary.tokens.used, "token"))
    return "".join(f", {total}" for total in totals)
