"""Commands that only look at runs."""

import click

from runner.cli import options
from runner.cli.options import json_option, run_argument
from runner.cli.printer import Printer, complain, is_terminal, out, style_of
from runner.model.text import decode_escaped, listing, one_line, printable

_LISTED = 20
_LINE_STYLES = {"+": "good", "-": "bad", "d": "strong", "@": "dim"}  # by a patch line's first character


@click.command()
@click.argument("run", required=False)
@json_option
def status(run: str | None, as_json: bool) -> None:
    """List recent runs, or show one run's result so far."""
    printer = out()
    if run is None:
        _list_runs(printer, as_json)
        return
    from runner.cli.summary import print_summary
    from runner.service.runs import results

    result = results.status(options.caller(), run)
    if as_json:
        printer.json(result.data)
        return
    printer.line(
        printer.paint(one_line(result.data["title"]), "strong"), printer.paint(f"  {result.id}", "dim")
    )
    for row in result.summary.rows:
        printer.line(printer.paint(f"{row.status:8}", style_of(row.status)), one_line(row.name))
    print_summary(printer, result)


def _list_runs(printer: Printer, as_json: bool) -> None:
    from runner.service.runs.run_index import project_of, recent

    runs = recent(options.caller().home, _LISTED)
    if as_json:
        printer.json(runs)
        return
    if not runs:
        printer.text("No runs yet. Start one with: runner apply FILE")
    for run in runs:
        word = printer.paint(f"{run['status']:17}", style_of(run["status"]))
        title, where = one_line(run["title"], 60), printer.paint(one_line(project_of(run)), "dim")
        printer.line(printable(f"{run['id']}  {run['kind']:9}  "), word, "  ", title, "  ", where)


@click.command()
@run_argument
@click.argument("step", required=False)
@click.option("--tail", metavar="N", type=click.IntRange(0), help="Only the last N lines.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing until the run ends.")
def logs(run: str, step: str | None, tail: int | None, follow: bool) -> None:
    """Print a run's logs, or those of one step, by name or index."""
    from runner.service.runs.logs import ABOUT_AGENTS, read_logs

    printer, caller = out(), options.caller()
    if step is None and not caller.run(run).state().commands:
        complain(f"This run has no steps, and only steps have logs. {ABOUT_AGENTS}")
    for piece in read_logs(caller, run, step, tail, follow):
        printer.write(piece)
        if printer.gone:
            return


@click.command()
@run_argument
def diff(run: str) -> None:
    """Show what a formation or court changed in the workspace."""
    from runner.service.runs import diff_and_undo

    printer, patches = out(), diff_and_undo.diff(options.caller(), run)
    for patch in patches:
        if is_terminal(printer.stream):
            _print_in_colour(printer, patch)
        else:
            printer.write(patch.decode("latin-1"), "latin-1")  # which leaves every byte as it is
        if printer.gone:
            return
    if patches.masked:
        complain(
            f"runner: secrets are shown as ***, so the patch is not exact for: {listing(patches.masked)}"
        )


def _print_in_colour(printer: Printer, patch: bytes) -> None:
    lines = []
    for line in decode_escaped(patch).removesuffix("\n").split("\n"):
        text, style = line.rstrip("\r"), _LINE_STYLES.get(line[:1])
        lines.append(printer.paint(text, style) if style else printable(text))
    printer.line("\n".join(lines))


@click.command()
@run_argument
@click.argument("office")
@click.argument("question")
@json_option
def ask(run: str, office: str, question: str, as_json: bool) -> int:
    """Put a question to an office, a role, or `all`."""
    from runner.service.runs.ask import Question

    record = Question(options.caller(), run, office, question).wait()
    if as_json:
        out().json(record)
    elif record["answer"] is not None:
        out().text(record["answer"])
    if record["error"]:
        complain(f"runner: no answer came: {record['error']}")
    if record["changed"]:
        complain(f"runner: a question must change nothing, but this changed: {listing(record['changed'])}")
    return 1 if record["error"] or record["changed"] else 0
