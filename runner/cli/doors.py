"""Commands that open the panel and the MCP server."""

import click

COMMANDS: list[click.Command] = []
