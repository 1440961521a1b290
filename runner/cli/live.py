"""A run as a live view on a terminal: its roles or offices, their steps, and the latest output."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from runner.cli.plain import announce, has_roles, is_bookkeeping, next_round
from runner.cli.printer import Printer, style_of
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.budget import RUN
from runner.model.duration import format_duration
from runner.model.listener import Listener
from runner.model.plan import Node
from runner.model.roster import OFFICES, ministry_of
from runner.model.state import Attempt, State
from runner.model.status import Outcome, Status
from runner.model.text import counted, last_lines, one_line

_LINES = 5
_QUIET = (Outcome.DONE, Outcome.SKIPPED, Outcome.BLOCKED)
_COLOURS = {"good": "green", "bad": "bold red", "busy": "yellow", "dim": "dim"}
_MARKS = {"done": "✓", "warn": "!", "failed": "✗", "running": "●", "stopped": "■"}


class Row(NamedTuple):
    depth: int
    label: str
    status: str  # empty for a line of output
    seconds: float | None = None
    tokens: int | None = None


class LiveView(Listener):
    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._state: State | None = None
        self._tails: dict[str, str] = {}
        self._console = Console(file=printer.stream, color_system="standard" if printer.colour else None)
        self._live = Live(
            console=self._console,
            get_renderable=self._table,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(OSError):  # the terminal was closed
            self._live.stop()

    def launched(self, state: State, folder: Path) -> None:
        announce(self._printer, state)
        self._state = state
        self._live.start()
        self._console.show_cursor(True)  # Ctrl-Z or KILL would leave a hidden cursor at the user's prompt

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.StepStarted | ev.TurnStarted | ev.NodeEnded):
            self._tails.pop(event.node, None)
        elif isinstance(event, ev.Warned | ev.Alerted):
            self._print_notice(f"warning: {one_line(event.text, 600)}")
        elif isinstance(event, ev.Superseded):
            self._print_notice(f"round {next_round(state)}")

    def _print_notice(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._console.print(Text(text, "yellow"))

    def output(self, node: str, text: str) -> None:
        self._tails[node] = (self._tails.get(node, "") + text[-4000:])[-4000:]

    def _table(self) -> Table:
        table = Table.grid(padding=(0, 1), expand=False)
        room = self._console.width - (36 if self._state and self._state.spent else 20)
        table.add_column(no_wrap=True, overflow="ellipsis", max_width=max(20, min(90, room)))
        for justify in ("left", "right", "right"):
            table.add_column(justify=justify, no_wrap=True)
        for row in self._visible_rows(list(self._rows())):
            style = _COLOURS[style_of(row.status)]
            mark = _MARKS.get(row.status, "·") if row.status else "│"
            plain = "" if row.status in _MARKS else "dim"
            table.add_row(
                Text.assemble("  " * row.depth, (f"{mark} ", style), (row.label.expandtabs(4), plain)),
                Text(row.status, style),
                Text("" if row.seconds is None else format_duration(row.seconds), "dim"),
                Text("" if row.tokens is None else f"{row.tokens:,} tokens", "dim"),
            )
        return table

    def _visible_rows(self, rows: list[Row]) -> list[Row]:
        """While the run goes, the part of a long list where the work is."""
        room = max(5, self._console.height - 4)
        if len(rows) <= room or (self._state and self._state.status is not Status.RUNNING):
            return rows
        last = max((number for number, row in enumerate(rows) if row.status in ("running", "")), default=0)
        end = min(len(rows), max(room, last + 3))
        return rows[end - room : end]

    def _rows(self) -> Iterator[Row]:
        if (state := self._state) is None:
            return
        shown = None
        for node in state.nodes.values():
            attempt = state.current.get(node.id)
            if not has_roles(state):
                yield from self._steps(state, node, attempt, 0)
            elif _is_shown(state, node, attempt) and not _is_folded(state, node, attempt):
                if (ministry := ministry_of(node.office)) and ministry != shown:
                    yield _ministry_row(state, ministry)
                shown, depth = ministry, int(ministry is not None)
                yield Row(depth, _label(node), _status(attempt), _elapsed(attempt), _tokens(attempt))
                if attempt:
                    yield from self._steps(state, node, attempt, depth + 1)
        if state.started.origin.task:
            yield _folded_checks(state)
        if RUN in state.spent:
            budget = f" of {state.budget.total:,}" if state.budget.total else ""
            yield Row(0, f"{state.spent[RUN]:,}{budget} tokens spent", " ")

    def _steps(self, state: State, node: Node, attempt: Attempt | None, depth: int) -> Iterator[Row]:
        began = {step.index: step.at for step in attempt.all(ev.StepStarted)} if attempt else {}
        ended = {step.index: step for step in attempt.all(ev.StepEnded)} if attempt else {}
        for command in node.commands:
            label = one_line(command.name, 120)
            step = ended.get(command.index)
            if command.check and state.started.origin.task and (step is None or step.status in _QUIET):
                continue
            if step:
                yield Row(depth, label, step.status, step.duration_ms / 1000 if step.log else None)
            elif command.index in began:
                yield Row(depth, label, "running", time.time() - began[command.index])
            else:
                yield Row(depth, label, "skipped" if attempt and attempt.outcome else "waiting")
        if state.started.origin.task and is_bookkeeping(node):
            return
        for line in last_lines(self._tails.get(node.id, ""), _LINES):
            yield Row(depth + bool(node.commands), line, "")


def _is_shown(state: State, node: Node, attempt: Attempt | None) -> bool:
    """Most of a court's nodes, and the sub-adversaries, are never chosen."""
    if attempt:
        return attempt.ran or (attempt.outcome is Outcome.BLOCKED and _always_runs(state, node))
    return _always_runs(state, node)


def _is_folded(state: State, node: Node, attempt: Attempt | None) -> bool:
    """In a task, the runner's own roles get a row only when they find something."""
    is_quiet = attempt is None or attempt.outcome is None or attempt.outcome in _QUIET
    return state.started.origin.task is not None and is_bookkeeping(node) and is_quiet


def _folded_checks(state: State) -> Row:
    steps = (step for attempt in state.current.values() for step in attempt.all(ev.StepEnded))
    clean = sum(step.status is Outcome.DONE for step in steps if state.commands[step.index].check)
    return Row(0, f"{counted(clean, 'built-in check')} found nothing", "done" if state.ended else " ")


def _always_runs(state: State, node: Node) -> bool:
    optional = node.role == "adversarial-sub" or node.id == "adversarial/final"
    return KINDS[state.started.kind].has_gate and not optional


def _label(node: Node) -> str:
    if node.office is None:
        return one_line(node.id)
    office = OFFICES[node.office]
    if node.role == "bureau":
        return f"{office.name} {office.chinese}"
    if ministry_of(node.office):
        return node.id.rpartition("/")[2]
    return f"{office.name} {office.chinese}: {node.id}"


def _ministry_row(state: State, ministry: str) -> Row:
    outcome = state.outcome(f"{ministry}/report")
    status = outcome or ("running" if state.status is Status.RUNNING else "stopped")
    return Row(
        0, f"{OFFICES[ministry].name} {OFFICES[ministry].chinese}", status, None, state.spent.get(ministry)
    )


def _status(attempt: Attempt | None) -> str:
    return "waiting" if attempt is None else attempt.outcome or "running"


def _elapsed(attempt: Attempt | None) -> float | None:
    if attempt is None or not attempt.ran:
        return None
    return attempt.seconds if attempt.outcome else time.time() - attempt.events[0].at


def _tokens(attempt: Attempt | None) -> int | None:
    return attempt.usage.total if attempt and attempt.usage else None
