"""A run in the log of GitHub Actions or GitLab CI."""

import os
from typing import Any, TextIO

from runner.cli.plain import PlainView
from runner.cli.printer import Printer
from runner.model import events as ev
from runner.model.status import Outcome
from runner.reports import github, gitlab

_LINES_FOLDED = 2_000


class GitHubPrinter(Printer):
    """Nothing that it prints is a workflow command, except through `command`."""

    def write(self, text: str, encoding: str | None = None) -> None:
        super().write(github.escape_commands(text), encoding)

    def json(self, value: Any) -> None:
        from runner.store.files import as_json

        super().write(github.escape_commands_in_json(as_json(value)), "utf-8")

    def command(self, text: str) -> None:
        super().write(text)


def printer_for(stream: TextIO | None, essential: bool = True) -> Printer:
    on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    return (GitHubPrinter if on_github else Printer)(stream, essential)


def hosted_view(printer: Printer) -> PlainView | None:
    if isinstance(printer, GitHubPrinter):
        return _GitHubView(printer)
    return _GitLabView(printer) if os.environ.get("GITLAB_CI") == "true" else None


# A step's output is printed in one piece when it ends, so that parallel steps never share a group.


class _GitHubView(PlainView):
    lines_shown = _LINES_FOLDED
    printer: GitHubPrinter

    def show_output(self, step: ev.StepEnded, ending: str, output: str) -> None:
        self.printer.command(github.group(f"{step.status:7} {ending}", output))


class _GitLabView(PlainView):
    lines_shown = _LINES_FOLDED

    def show_output(self, step: ev.StepEnded, ending: str, output: str) -> None:
        began, folded = step.at - step.duration_ms / 1000, step.status is not Outcome.FAILED
        title = f"{step.status:7} {ending}"
        self.printer.write(gitlab.section(f"step_{step.index}", title, output, began, step.at, folded))
