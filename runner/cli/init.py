"""The command that sets a project up."""

from typing import TYPE_CHECKING

import click

from runner.cli import options
from runner.cli.printer import Printer, out
from runner.model.errors import Refused
from runner.model.text import one_line

if TYPE_CHECKING:
    from runner.service.setup.scaffold import Scaffold

_GATE = "pull-request"


@click.command()
@click.option(
    "--template",
    metavar="NAME",
    default=_GATE,
    help="pull-request (the default), pipeline, formation, court, or one of `runner templates`.",
)
@click.option("--ci", type=click.Choice(["github", "gitlab"]), help="Also write a workflow for this host.")
@click.option("--split", is_flag=True, help="With --ci: run each verifier in a job of its own.")
@click.option(
    "--hook",
    type=click.Choice(["claude", "codex", "pre-push"]),
    help="Also run the gate when this agent stops, or before git pushes.",
)
@click.option("--no-try", is_flag=True, help="Do not try the project's commands in a temporary clone first.")
def init(template: str, ci: str | None, split: bool, hook: str | None, no_try: bool) -> None:
    """Write a first document for this project. Overwrites nothing."""
    from runner.service.setup.scaffold import scaffold

    if hook and template != _GATE:
        raise Refused(f"--hook runs a {_GATE} gate, so it does not go with --template {template}")
    printer, caller, made = out(), options.caller(), None
    only_hook = hook and not (ci or split) and (caller.directory / "formation.yaml").exists()
    if not only_hook:
        made = scaffold(
            caller,
            template,
            ci,
            split=split,
            try_commands=not no_try,
            announce=lambda command: printer.line(printer.paint(f"try   {command}", "dim")),
        )
        _print_files_and_notes(printer, made)
    if hook:
        from runner.service.tasks.hook_install import install_hook

        for line in install_hook(caller, hook):
            printer.text(f"hook  {line}")
    if made:
        printer.text("\n".join(["", "Next:", *(f"  {command}" for command in made.commands)]))


def _print_files_and_notes(printer: Printer, made: "Scaffold") -> None:
    for word, names in (("wrote", made.written), ("kept", made.kept)):
        for name in names:
            printer.text(f"{word:6}{name}")
    for note in made.notes:
        printer.line(printer.paint("note  ", "busy"), one_line(note, 1000))
