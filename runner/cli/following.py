"""Staying with a run until it ends: showing it, asking for approval, and giving its result."""

import sys
from collections.abc import Callable

import click

from runner.cli import options
from runner.cli.plain import PlainView
from runner.cli.printing import Printer, is_terminal, out
from runner.cli.summary import print_orders, print_summary
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.results import Result


def follow(carry_out: Callable[[Caller], Result], as_json: bool) -> int:
    printer = Printer(sys.stderr if as_json else sys.stdout, essential=False)
    result = _shown(carry_out, printer)
    if result.status is Status.AWAITING_APPROVAL and is_terminal(sys.stdin) and is_terminal(printer.stream):
        result = _ask_for_approval(result, printer)
    print_summary(printer, result)
    if as_json:
        out().json(result.data)
    return result.exit_code


def _shown(carry_out: Callable[[Caller], Result], printer: Printer) -> Result:
    if not is_terminal(printer.stream):
        return carry_out(options.caller(PlainView(printer)))
    from runner.cli.live import LiveView

    with LiveView(printer) as view:
        return carry_out(options.caller(view))


def _ask_for_approval(waiting: Result, printer: Printer) -> Result:
    """The run is already paused on disk, so walking away from this prompt loses nothing."""
    from runner.engine.procedure import Resume
    from runner.service.resuming import resume

    print_orders(printer, waiting.data["orders"])
    try:
        choices = click.Choice(["yes", "no", "later"])
        answer = click.prompt(
            "Carry out these orders?", "later", type=choices, err=printer.stream is sys.stderr
        )
    except click.Abort:
        answer = "later"
    if answer == "later":
        return waiting
    return _shown(lambda caller: resume(caller, waiting.id, Resume(approved=answer == "yes")), printer)
