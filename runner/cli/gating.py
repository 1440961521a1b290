"""Commands that set a gate up in a repository, and check its verdicts."""

import click

COMMANDS: list[click.Command] = []
