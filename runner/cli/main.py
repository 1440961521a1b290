"""The `runner` command. It turns every error into a message and an exit code."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from runner.cli.ci import ci
from runner.cli.control_commands import budget, dismiss, prune, stop, undo
from runner.cli.demo import demo
from runner.cli.document_commands import ministries, plan, schema, templates, validate
from runner.cli.gate_commands import attest, verify
from runner.cli.init import init
from runner.cli.merge_command import merge
from runner.cli.printer import complain
from runner.cli.read_commands import ask, diff, logs, status
from runner.cli.run_commands import apply, approve, reopen, resume
from runner.cli.servers import mcp, power, serve
from runner.cli.streams import use_waiting_streams
from runner.cli.task_commands import check, do, hook
from runner.model.errors import InvalidDocument, RunnerError
from runner.model.version import VERSION

_SECTIONS: dict[str, list[click.Command]] = {
    "Gate a change, or have an agent make one": [demo, init, check, do, approve],
    "Run a file": [apply, validate, plan, schema],
    "Look at runs": [status, logs, diff, ask, serve],
    "Steer runs": [resume, stop, budget, undo, prune],
    "For CI and coding agents": [verify, attest, merge, ci, hook, mcp],
    "Courts": [templates, ministries, reopen, dismiss, power],
}


class _Sectioned(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:10}", each.get_short_help_str(66)) for each in commands])


@click.group(
    cls=_Sectioned,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="RUN is a run's id, a unique prefix of it, or `last`: this project's newest run.",
)
@click.option(
    "-C", "directory", metavar="DIR", type=click.Path(exists=True, file_okay=False), help="Start in DIR."
)
@click.version_option(VERSION, prog_name="formation-runner")
def command_line(directory: str | None) -> None:
    """A gate for changes by people and agents, and a runner for pipelines, formations and courts."""
    if directory:
        os.chdir(directory)


def main() -> NoReturn:
    # Most objects here are made by imports and live to the end. At its usual pace, and once more at
    # exit, the collector would spend a fifth of a short run looking them over.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    use_waiting_streams()
    try:
        sys.exit(command_line.main(prog_name="runner", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except RunnerError as error:
        complain(str(error) if isinstance(error, InvalidDocument) else f"runner: {error}")
        sys.exit(error.exit_code)
    except Exception as error:
        from runner.service.errors import describe
        from runner.store.home import Home

        complain(f"runner: {describe(error, Home.find(os.environ, Path()).path)}")
        sys.exit(RunnerError.exit_code)
