"""A list of tasks on a terminal: its progress, and the table that it ends with."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from runner.cli import options
from runner.cli.printer import Printer, complain, is_terminal, out, style_of
from runner.model.status import Status
from runner.model.task_text import first_line
from runner.model.text import counted, one_line, printable
from runner.service.tasks.backlog import Backlog, ListRequest, detach_list
from runner.service.tasks.list_progress import ListResult, TaskRow

Show = Callable[[list[TaskRow]], None]


def follow_list(request: ListRequest, detach: bool, as_json: bool) -> int:
    printer = Printer(sys.stderr if as_json else sys.stdout, essential=False)
    if detach:
        result = detach_list(options.caller(), request)
        printer.text("The list goes on in the background. `runner status` shows its runs.")
    else:
        backlog = Backlog(options.caller(), request)
        for note in backlog.notes:
            complain(note)
        with _progress(printer) as show:
            result = backlog.run(show)
        _print_table(printer, result, request.budget)
    if as_json:
        out().json(result.data)
    return 0 if detach else result.exit_code


@contextlib.contextmanager
def _progress(printer: Printer) -> Iterator[Show]:
    """A line for each task that starts or ends. On a terminal, what the running ones are doing follows."""
    console = Console(file=printer.stream, color_system=None)
    live = Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    )
    told: dict[int, str] = {}

    def show(rows: list[TaskRow]) -> None:
        for number, row in enumerate(rows, 1):
            word = "skipped" if row.skipped else _standing(row)
            if told.setdefault(number, "waiting") != word:
                told[number] = word
                line = f"{word:8} {number}/{len(rows)} {_title(row)}"
                if live.is_started:
                    with contextlib.suppress(OSError):  # the terminal was closed
                        console.print(Text(line))
                else:
                    printer.text(line)
        if live.is_started:
            running = (f"● {_title(row)}: {row.working_on}" for row in rows if row.status is Status.RUNNING)
            with contextlib.suppress(OSError):
                live.update(Text("\n".join(running), no_wrap=True, overflow="ellipsis"), refresh=True)

    if is_terminal(printer.stream):
        live.start()
        console.show_cursor(True)  # Ctrl-Z or KILL would leave a hidden cursor at the user's prompt
    try:
        yield show
    finally:
        with contextlib.suppress(OSError):
            live.stop()


def _print_table(printer: Printer, result: ListResult, budget: int | None) -> None:
    table = [("Result", "Task", "Branch", "Run or pull request")]
    for row in result.tasks:
        branch = (row.branch or "") + (" (skipped)" if row.skipped else "")
        table.append((_standing(row), _title(row), branch, row.pull_request or row.id or ""))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    printer.line()
    for standing, *cells in table:
        rest = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths[1:], strict=True))
        printer.line(
            printer.paint(standing.ljust(widths[0]), style_of(standing)), "  ", printable(rest.rstrip())
        )
    printer.line()
    for row in result.tasks:
        if why := row.error or (row.verdict != "PASS" and row.cause and one_line(row.cause, 300)):
            printer.text(f"{_title(row)}: {why}")
    if tokens := sum(row.tokens for row in result.tasks):
        printer.text(f"{counted(tokens, 'token')}" + (f", of a budget of {budget:,}" if budget else ""))
    if any(row.verdict in ("FAIL", "HOLD") for row in result.tasks):
        printer.text("For a task's report: runner status RUN")
    if any(row.verdict is None and not row.error for row in result.tasks):
        printer.text("To go on with the unfinished tasks, run the list again.")


def _standing(row: TaskRow) -> str:
    return row.verdict or row.status or ("failed" if row.error else "waiting")


def _title(row: TaskRow) -> str:
    return one_line(first_line(row.task), 50)
