"""Commands that open the panel and the MCP server, and the switch that governs both."""

import importlib.util

import click

from runner.cli import options
from runner.cli.options import json_option
from runner.cli.printer import complain, out
from runner.model.errors import missing_extra


@click.command()
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=7630,
    show_default=True,
    help="0 picks a free one.",
)
def serve(port: int) -> None:
    """Watch and steer runs in a browser."""
    _require("panel", "the panel", "starlette", "uvicorn")
    from runner.panel.server import serve
    from runner.service.caller import Caller

    def announce(address: str) -> None:
        out().text(address)
        complain("Open that address in a browser. Ctrl-C closes the panel; runs go on.")

    serve(Caller(server="panel"), port, announce)


@click.command()
@click.option("--agent", metavar="USE[:MODEL]", help="The agent for documents that name none.")
def mcp(agent: str | None) -> None:
    """Serve coding assistants over MCP, on stdin and stdout."""
    _require("mcp", "the MCP server", "mcp")
    from runner.mcp.server import serve
    from runner.service.caller import Caller

    serve(Caller(server="mcp"), agent)


@click.command()
@click.argument("position", required=False, type=click.Choice(["on", "off"]))
@json_option
def power(position: str | None, as_json: bool) -> None:
    """Show or set whether the panel and MCP may run courts."""
    from runner.service.runs.power import is_on, switch

    caller, printer = options.caller(), out()
    stopped = switch(caller, position == "on") if position else []
    on = is_on(caller.home)
    if as_json:
        printer.json({"on": on, "stopped": stopped})
        return
    printer.text("on" if on else "off")
    for run in stopped:
        printer.text(f"{run} stopped")


def _require(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise missing_extra(extra, purpose)
