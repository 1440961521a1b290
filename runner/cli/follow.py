"""Staying with a run until it ends: showing it, asking for approval, and giving its result."""

import os
import sys
from collections.abc import Callable

import click

from runner.cli import options
from runner.cli.hosted import GitHubPrinter, hosted_view, printer_for
from runner.cli.plain import PlainView
from runner.cli.printer import Printer, is_terminal
from runner.cli.summary import print_report, print_summary
from runner.kinds import KINDS
from runner.model.status import Status
from runner.reports import github
from runner.reports.report_files import ReportFiles
from runner.service.caller import Caller
from runner.service.runs.results import Result


def follow(
    execute: Callable[[Caller], Result], as_json: bool, reports: ReportFiles | None = None, pr: bool = False
) -> int:
    printer = printer_for(sys.stderr if as_json else sys.stdout, essential=False)
    result = _run_with_view(execute, printer)
    asked = result.status is Status.AWAITING_APPROVAL and _can_ask(printer) and not result.for_agent
    if asked:
        result = _ask_for_approval(result, printer)
    not_opened = None
    if pr:
        from runner.service.runs.pull_request import NotOpened, open_pull_request

        try:
            result = open_pull_request(options.caller(), result)
        except NotOpened as error:
            not_opened = error
    if isinstance(printer, GitHubPrinter):
        printer.command("".join(github.annotations(result)))
    print_summary(printer, result, already_seen=asked and result.status is Status.AWAITING_APPROVAL)
    if as_json:
        printer_for(sys.stdout).json(result.data)
    # Last, so that a file that cannot be written does not keep the verdict from being shown.
    if reports:
        reports.write(result)
    if isinstance(printer, GitHubPrinter):
        github.write_files(result, os.environ)
    if not_opened:
        raise not_opened
    return result.exit_code


def _can_ask(printer: Printer) -> bool:
    """Some CI services give a job a terminal, where a question would wait until the job's time is up."""
    return is_terminal(sys.stdin) and is_terminal(printer.stream) and not os.environ.get("CI")


def _run_with_view(execute: Callable[[Caller], Result], printer: Printer) -> Result:
    hosted = hosted_view(printer)
    if hosted or not is_terminal(printer.stream):
        return execute(options.caller(hosted or PlainView(printer)))
    from runner.cli.live import LiveView

    with LiveView(printer) as view:
        return execute(options.caller(view))


def _ask_for_approval(waiting: Result, printer: Printer) -> Result:
    """The run is already paused on disk, so nothing is lost if nobody answers."""
    from runner.engine.procedure import Resume
    from runner.service.runs.resume import resume

    print_report(printer, waiting, for_approval=True)
    try:
        question = f"{KINDS[waiting.kind].approval_question} (yes, no, later)"
        answer = click.prompt(question, "later", value_proc=_full_answer, err=printer.stream is sys.stderr)
    except click.Abort:
        answer = "later"
    if answer == "later":
        return waiting
    return _run_with_view(
        lambda caller: resume(caller, waiting.id, Resume(approved=answer == "yes")), printer
    )


def _full_answer(typed: str) -> str:
    for answer in ("yes", "no", "later"):
        if typed.strip().lower() in (answer, answer[0]):
            return answer
    raise click.BadParameter("answer yes, no or later")
