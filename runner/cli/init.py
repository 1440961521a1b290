"""The command that sets a project up."""

import click

from runner.cli import options
from runner.cli.printing import out
from runner.model.text import one_line


@click.command()
@click.option(
    "--template",
    metavar="NAME",
    default="pull-request",
    help="pull-request (the default), pipeline, formation, court, or one of `runner templates`.",
)
@click.option("--ci", type=click.Choice(["github", "gitlab"]), help="Also write a workflow for this host.")
def init(template: str, ci: str | None) -> None:
    """Write a first document for this project. Overwrites nothing."""
    from runner.service.setup.scaffolding import scaffold

    printer, made = out(), scaffold(options.caller(), template, ci)
    for word, names in (("wrote", made.written), ("kept", made.kept)):
        for name in names:
            printer.text(f"{word:6}{name}")
    for note in made.notes:
        printer.line(printer.paint("note  ", "busy"), one_line(note, 1000))
    printer.text("\n".join(["", "Next:", *(f"  {command}" for command in made.commands)]))


COMMANDS = [init]
