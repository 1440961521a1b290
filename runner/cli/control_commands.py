"""Commands that change a run, or the workspace, without carrying the run out."""

import click

from runner.cli import options
from runner.cli.options import json_option, run_argument
from runner.cli.printer import complain, out
from runner.model.errors import Refused
from runner.model.text import counted


@click.command()
@click.argument("run", required=False)
@click.option("--all", "everything", is_flag=True, help="Every run that is going.")
def stop(run: str | None, everything: bool) -> None:
    """Stop a run, and return once it has stopped. It can be resumed."""
    from runner.service.runs import control

    options.one_or_all("stop", run, everything)
    caller = options.caller()
    names = control.running(caller) if run is None else [run]
    for name in names:
        result = control.stop(caller, name)
        out().text(f"{result.id} {result.status}")


@click.command()
@click.argument("run", required=False)
@click.option("--all", "everything", is_flag=True, help="Every court that has not finished.")
def dismiss(run: str | None, everything: bool) -> None:
    """End a court for good."""
    from runner.service.runs import control

    options.one_or_all("dismiss", run, everything)
    caller = options.caller()
    names = control.open_courts(caller) if run is None else [run]
    for name in names:
        result = control.dismiss(caller, name)
        out().text(f"{result.id} {result.status}")


@click.command()
@run_argument
@click.option("--total", metavar="N", type=click.IntRange(0), help="The budget of the whole run.")
@click.option("--quota", "quotas", metavar="M=N", multiple=True, help="A ministry's quota.")
@click.option("--redline", "redlines", metavar="M=N", multiple=True, help="For a ministry, _default or _run.")
@json_option
def budget(
    run: str, total: int | None, quotas: tuple[str, ...], redlines: tuple[str, ...], as_json: bool
) -> None:
    """Show or change a run's token limits, also while it runs. 0 removes one."""
    from runner.model.budget import BudgetChange
    from runner.service.runs import control

    change = BudgetChange(total, _amounts("--quota", quotas), _amounts("--redline", redlines))
    data = control.set_budget(options.caller(), run, change).data
    tokens, printer = data.get("treasury") or data["usage"], out()
    if as_json:
        printer.json(tokens)
        return
    used = "unreported" if tokens["used"] is None else f"{tokens['used']:,}"
    printer.text(f"used {used}, budget {tokens['budget'] or 'none'}")
    for label, key in (("quota", "quotas"), ("red line", "redlines")):
        for name, amount in tokens.get(key, {}).items():
            printer.text(f"{label} of {name}: {amount or 'none'}")


def _amounts(option: str, given: tuple[str, ...]) -> dict[str, int]:
    from runner.model.roster import office_id

    amounts = options.pairs(option, given)
    for value in amounts.values():
        if not value.isdecimal():
            raise Refused(f"{option} takes a whole number of tokens, not '{value}'")
    return {office_id(name): int(value) for name, value in amounts.items()}


@click.command()
@run_argument
def undo(run: str) -> None:
    """Take back a run's changes, except in files edited since."""
    from runner.service.runs import diff_and_undo

    result, printer = diff_and_undo.undo(options.caller(), run), out()
    for path in result.undone:
        printer.text(f"undone      {path}")
    for path, why in result.left.items():
        printer.text(f"left alone  {path}: {why}")
    if not (result.undone or result.left):
        printer.text("Nothing to undo.")
    if result.saved:
        complain(f"The run's versions of those files are saved in {result.saved}")


@click.command()
@click.option(
    "--keep", metavar="N", type=click.IntRange(0), default=50, show_default=True, help="How many stay."
)
@click.option("--force", is_flag=True, help="Save nothing, even where a run has the only copy of a file.")
def prune(keep: int, force: bool) -> None:
    """Remove finished runs and their worktrees, but not the newest."""
    from rich.filesize import decimal

    from runner.service.runs.prune import prune as prune_run

    printer = out()
    caller = options.caller()
    pruned = prune_run(caller, keep, force, printer.text)
    printer.text(f"Removed {counted(len(pruned.removed), 'run')}.")
    printer.text(f"Freed {decimal(pruned.freed_bytes)}.")
    waiting = f", and {pruned.unfinished:,} that can still go on" if pruned.unfinished else ""
    printer.text(f"Kept {counted(pruned.finished, 'finished run')}{waiting}.")
    if pruned.rescued_bytes:
        printer.text(
            f"Kept {decimal(pruned.rescued_bytes)} of rescued files, for you to remove: {caller.home.rescued}"
        )
