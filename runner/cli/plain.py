"""A run as plain lines, for a pipe or a CI log."""

from pathlib import Path

from runner.cli.printer import Printer, style_of
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.duration import format_duration
from runner.model.listener import Listener
from runner.model.plan import Node
from runner.model.state import State
from runner.model.status import Outcome
from runner.model.text import counted, last_lines, one_line


def has_roles(state: State) -> bool:
    return KINDS[state.started.kind].has_agents


def is_bookkeeping(node: Node) -> bool:
    """Whether it runs built-in checks and nothing else."""
    only_checks = bool(node.commands) and all(command.check for command in node.commands)
    return only_checks and node.agent in (None, "checks")


def announce(printer: Printer, state: State) -> None:
    run = state.started
    verb = "resumed" if state.all(ev.Resumed) else "run"
    printer.line(
        printer.paint(one_line(run.title), "strong"), printer.paint(f"  {run.kind}, {verb} {run.id}", "dim")
    )
    if run.origin.worktree:
        notice = f"Working in a private worktree, so you can keep editing: {state.workspace}"
        printer.line(printer.paint(notice, "dim"))
    elif has_roles(state):
        notice = f"Do not edit {state.workspace} until it ends: the audit cannot tell you from a role."
        printer.line(printer.paint(notice, "dim"))
    elif verb == "resumed":
        printer.line(printer.paint(f"In {state.workspace}", "dim"))


def next_round(state: State) -> str:
    number = sum(isinstance(event, ev.Superseded) for event in state.events) + 1
    return f"{number}: the work did not pass, and goes back to modify"


class PlainView(Listener):
    lines_shown = 30

    def __init__(self, printer: Printer) -> None:
        self.printer = printer
        self._clean_checks = 0
        self._speaking: dict[str, str] = {}  # by node, the line that its agent has begun

    def launched(self, state: State, folder: Path) -> None:
        announce(self.printer, state)

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.TurnStarted) and state.started.origin.task:
            self._speaking[event.node] = ""
        elif isinstance(event, ev.TurnEnded):
            self._speaking.pop(event.node, None)
        if self._is_about_a_clean_check(event, state):
            return
        in_roles = has_roles(state)
        match event:
            case ev.NodeStarted() if in_roles:
                self._say("start", event.node)
            case ev.NodeEnded() if in_roles and (attempt := state.current[event.node]).ran:
                tokens = f", {counted(attempt.usage.total, 'token')}" if attempt.usage else ""
                self._say(event.outcome, f"{event.node} ({format_duration(attempt.seconds)}{tokens})")
            case ev.Waiting():
                self._say("wait", f"{event.node} {event.text}")
            case ev.StepStarted():
                self._say("step", step_label(state, event.node, event.index))
            case ev.StepEnded():
                self._step_ended(event, step_label(state, event.node, event.index))
            case ev.TurnStarted() if event.turn == "repair":
                self._say("repair", event.node)
            case ev.TurnEnded() if event.error:
                self._say(event.ending, f"{event.node}: {one_line(event.error, 600)}")
            case ev.Superseded():
                self._say("round", next_round(state))
            case ev.Warned() | ev.Alerted():
                self._say("warn", one_line(event.text, 600))
            case ev.RunEnded() if self._clean_checks:
                self._say("done", f"{counted(self._clean_checks, 'built-in check')} found nothing")

    def output(self, node: str, text: str) -> None:
        """What a task's agent is doing. A step's output follows when the step has ended."""
        if node in self._speaking:
            *lines, self._speaking[node] = (self._speaking[node] + text).split("\n")
            self._speaking[node] = self._speaking[node][-1000:]
            for line in filter(str.strip, lines):
                self._say("agent", f"{node}: {one_line(line)}")

    def _is_about_a_clean_check(self, event: ev.Event, state: State) -> bool:
        """Built-in checks that find nothing are only counted, and so are the roles that run nothing else."""
        match event:
            case ev.NodeStarted() | ev.NodeEnded():
                quiet = isinstance(event, ev.NodeStarted) or event.outcome.succeeded
                return quiet and is_bookkeeping(state.nodes[event.node])
            case ev.StepStarted():
                return bool(state.commands[event.index].check)
            case ev.StepEnded() if state.commands[event.index].check:
                if event.status is Outcome.DONE:
                    self._clean_checks += 1
                return event.status in (Outcome.DONE, Outcome.SKIPPED)
        return False

    def show_output(self, step: ev.StepEnded, ending: str, output: str) -> None:
        self.printer.write(output)
        self._say(step.status, ending)

    def _step_ended(self, step: ev.StepEnded, label: str) -> None:
        took = "" if step.status is Outcome.SKIPPED else f" ({format_duration(step.duration_ms / 1000)})"
        ending = label + took + (f": {one_line(step.reason, 600)}" if step.reason else "")
        lines = last_lines(step.output, self.lines_shown + 1)
        if len(lines) > self.lines_shown:
            lines[0] = f"… (all of it is in {step.log})"
        if lines:
            self.show_output(step, ending, "".join(f"        | {line[:1000]}\n" for line in lines))
        else:
            self._say(step.status, ending)

    def _say(self, word: str, text: str) -> None:
        self.printer.line(self.printer.paint(f"{word:7}", style_of(word)), " ", one_line(text, 2000))


def step_label(state: State, node: str, index: int) -> str:
    name = one_line(state.commands[index].name, 100)
    return f"{node}: {name}" if has_roles(state) else name
