"""The command that sets a project up."""

import click

from runner.cli import options
from runner.cli.ci import ci as ci_group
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
@click.option("--split", is_flag=True, help="With --ci: run each verifier in a job of its own.")
@click.option("--no-try", is_flag=True, help="Do not try the project's commands in a temporary clone first.")
def init(template: str, ci: str | None, split: bool, no_try: bool) -> None:
    """Write a first document for this project. Overwrites nothing."""
    from runner.service.setup.scaffolding import scaffold

    printer = out()
    made = scaffold(
        options.caller(),
        template,
        ci,
        split=split,
        try_commands=not no_try,
        announce=lambda command: printer.line(printer.paint(f"try   {command}", "dim")),
    )
    for word, names in (("wrote", made.written), ("kept", made.kept)):
        for name in names:
            printer.text(f"{word:6}{name}")
    for note in made.notes:
        printer.line(printer.paint("note  ", "busy"), one_line(note, 1000))
    printer.text("\n".join(["", "Next:", *(f"  {command}" for command in made.commands)]))


COMMANDS = [init, ci_group]
