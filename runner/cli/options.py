"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from runner.model.errors import Refused

if TYPE_CHECKING:
    from runner.model.listener import Listener
    from runner.service.caller import Caller

run_argument = click.argument("run")
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON value on stdout, and nothing else."
)
agent_option = click.option("--agent", metavar="USE[:MODEL]", help="Replace the document's agent.")
budget_option = click.option(
    "--budget", metavar="N", type=click.IntRange(0), help="The token budget; 0 is no limit."
)
input_option = click.option(
    "--input",
    "inputs",
    metavar="NAME=VALUE",
    multiple=True,
    help="Set an input. NAME=@FILE reads it from a file.",
)
policy_option = click.option(
    "--policy-ref", metavar="REF", help="Read the document, and all that it extends, from this git ref."
)
detach_option = click.option("--detach", is_flag=True, help="Run in the background, and print the run's id.")
branch_option = click.option(
    "--branch", metavar="NAME", help="The new branch for the worktree's result. Default: runner/SLUG."
)
pr_option = click.option("--pr", is_flag=True, help="Push the task's branch, and open a pull request for it.")
approve_option = click.option(
    "--approve", metavar="DIGEST", help="Turn HOLD into PASS, if its findings have this digest."
)
approver_option = click.option(
    "--approver", metavar="NAME", help="Who gave that approval. Default: git's user.email."
)
junit_option = click.option(
    "--junit", metavar="FILE", type=Path, help="Write JUnit XML: the tests, steps and rules."
)
sarif_option = click.option(
    "--sarif", metavar="FILE", type=Path, help="Write SARIF: failures and findings, at their lines."
)


def caller(listener: "Listener | None" = None) -> "Caller":
    from runner.model.listener import Listener
    from runner.service.caller import Caller

    return Caller(listener=listener or Listener(), owns_process=True)


def pairs(option: str, given: tuple[str, ...]) -> dict[str, str]:
    for each in given:
        if "=" not in each:
            raise Refused(f"{option} takes NAME=VALUE, not '{each}'")
    return {name: value for name, _, value in (each.partition("=") for each in given)}


def read_inputs(given: tuple[str, ...]) -> dict[str, str]:
    return {name: read_value(value) for name, value in pairs("--input", given).items()}


def read_value(value: str) -> str:
    """`@FILE` stands for that file's text, and `@@` for one `@`."""
    if not value.startswith("@"):
        return value
    name = value[1:]
    if name.startswith("@"):
        return name
    from runner.document.parse import decode_text
    from runner.document.sources import read_file

    return decode_text(name, read_file(name, Path(name))).rstrip("\n")


def one_or_all(command: str, run: str | None, everything: bool) -> None:
    if (run is None) != everything:
        raise Refused(f"name one run, or say --all: runner {command} RUN | --all")
