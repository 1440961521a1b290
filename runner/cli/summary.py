"""A run's report on a terminal: how it ended, what to do, and what was found."""

from runner.cli.branch_summary import print_branch
from runner.cli.printer import Printer, style_of
from runner.engine.kind import Action
from runner.model.duration import format_duration
from runner.model.report import Finding, Level, Report
from runner.model.text import counted, first_lines, last_lines, one_line
from runner.service.runs.results import Result

_LABEL_WIDTH = 9
_OUTPUT_LINES = 15
_MESSAGE_LINES = 6
_MAX_LISTED = 10
_STYLES = {Level.ERROR: "bad", Level.HOLD: "busy", Level.WARNING: "busy", Level.NOTE: "dim"}
_SHOWN_WITH_THE_BRANCH = ("Branch", "Change", "Proven")
_DIFF_STYLES = {"-": "bad", "+": "good"}


def print_summary(printer: Printer, result: Result, already_seen: bool = False) -> None:
    """The verdict is the last line, and for a gate also the first."""
    if already_seen:
        _print_next_steps(printer, result)
    else:
        print_report(printer, result)
    print_branch(printer, result)
    report = result.folder / "memorial.md" if result.data["endedAt"] else result.folder
    printer.line(printer.paint(f"Report: {report}", "dim"))
    verdict = result.summary.verdict
    headline = f"GATE {verdict}" if verdict else f"{result.kind.upper()} {result.status.upper()}"
    took = printer.paint(f"  in {format_duration(result.data['durationMs'] / 1000)}{_totals(result)}", "dim")
    printer.line(printer.paint(headline, _style_of_result(result)), took)


def print_report(printer: Printer, result: Result, for_approval: bool = False) -> None:
    """Before a person approves, nothing that they approve is left out."""
    report, verdict = result.report, result.summary.verdict
    printer.line()
    if report.why:
        _print_labelled(printer, verdict or "Why", report.why, _style_of_result(result))
    if not for_approval:
        _print_next_steps(printer, result)
    for fact in report.facts:
        if not (result.data.get("branch") and fact.label in _SHOWN_WITH_THE_BRANCH):
            _print_labelled(printer, fact.label, _plain(fact.text), "dim")
    _print_failed_tests(printer, report)
    _print_findings(printer, result, limit=None if for_approval else _MAX_LISTED)
    for warning in report.warnings:
        _print_labelled(printer, "Warning", warning, "busy")
    for note in report.notes:
        _print_labelled(printer, "Note", note, "dim")
    if report.text:
        printer.line()
        _print_block(printer, last_lines(report.text, 10_000))


def _style_of_result(result: Result) -> str:
    return style_of(result.summary.verdict or result.status)


def _print_next_steps(printer: Printer, result: Result) -> None:
    for step in result.report.next_steps[:_MAX_LISTED]:
        _print_labelled(printer, "Next", _plain(step), "strong")
    summary = result.summary
    if summary.next_action is None or summary.verdict:  # a gate's own steps name the command
        return
    if summary.next_action is Action.APPROVE and result.for_agent:
        return
    command = f"runner resume {result.id}"
    if summary.next_action is Action.APPROVE:
        command = f"runner approve {result.id} [--reject]"
    elif summary.tokens and summary.tokens.is_spent:
        command += " --budget N"
    _print_labelled(printer, "Next", command, "strong")


def _print_failed_tests(printer: Printer, report: Report) -> None:
    if not report.failed_tests:
        return
    printer.line("\n", printer.paint("Failed tests", "bad"))
    for test in report.failed_tests[:_MAX_LISTED]:
        printer.text("  " + one_line(f"{_plain(test.text)} {test.place}", 1000))
        _print_block(printer, [line[:300] for line in first_lines(test.output, _MESSAGE_LINES)])
    _print_rest(printer, len(report.failed_tests) - _MAX_LISTED, "failed test")


def _print_findings(printer: Printer, result: Result, limit: int | None) -> None:
    report = result.report
    if report.findings:
        printer.line()
    # Messages of failed tests say more than the end of the suite's output does.
    with_output = not any(test.output for test in report.failed_tests)
    previous = None
    for finding in report.findings[:limit]:
        place = "" if finding.place in finding.text else f" At {finding.place}"
        label = "Attack" if finding.rule == "attack" else finding.level.capitalize()
        label = "Gap" if finding.is_gap else label
        if finding.text != report.why:
            _print_labelled(printer, label, finding.text + place, _STYLES[finding.level])
        elif finding.output and with_output:
            printer.line(printer.paint("Output", "bad"))
        _print_comparison(printer, finding, previous)
        previous = finding
        if finding.log and finding.level is Level.ERROR:
            if with_output:
                _print_block(printer, last_lines(finding.output, _OUTPUT_LINES))
            printer.line(printer.paint(f"  Log: {result.folder / finding.log}", "dim"))
    if limit:
        _print_rest(printer, len(report.findings) - limit, "finding")


def _print_comparison(printer: Printer, finding: Finding, previous: Finding | None) -> None:
    if finding.has_same_edit(previous):
        printer.text("  The edit is the same as above.")
    else:
        for line in finding.diff:
            printer.line("  | ", printer.paint(line[:1000], _DIFF_STYLES.get(line[:1], "dim")))
    if finding.old_failure:
        printer.text(f"  {finding.failure_label}:")
        _print_block(printer, [line[:300] for line in first_lines(finding.old_failure, _MESSAGE_LINES)])


def _print_labelled(printer: Printer, label: str, text: str, style: str) -> None:
    printer.line(printer.paint(f"{label + ':':{_LABEL_WIDTH}}", style), " ", one_line(text, 2000))


def _print_block(printer: Printer, lines: list[str]) -> None:
    for line in lines:
        printer.text(f"  | {line}")


def _print_rest(printer: Printer, number: int, noun: str) -> None:
    if number > 0:
        printer.text(f"  and {counted(number, f'more {noun}')}, which the report lists")


def _plain(text: str) -> str:
    return text.replace("`", "")


def _totals(result: Result) -> str:
    summary = result.summary
    totals = list(summary.totals)
    if summary.tokens and summary.tokens.used is not None:
        totals.append(counted(summary.tokens.used, "token"))
    return "".join(f", {total}" for total in totals)
