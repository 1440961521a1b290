"""The tools, served over stdio with the official SDK."""

import asyncio
import json
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from runner.mcp.declarations import INSTRUCTIONS, TOOLS, check_arguments
from runner.mcp.tools import Call, Tools
from runner.model.errors import RunnerError
from runner.model.text import encode_lossy
from runner.model.version import VERSION
from runner.service.caller import Caller
from runner.service.errors import describe


def serve(caller: Caller, default_agent: str | None) -> None:
    """Until the client closes stdin."""
    server = build_server(caller, default_agent)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())


def build_server(caller: Caller, default_agent: str | None) -> Server[Any]:
    home, tools = caller.home, Tools(caller, default_agent)

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(TOOLS.values()))

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # Models write null for an argument that they have nothing for.
        given = {key: value for key, value in (params.arguments or {}).items() if value is not None}
        try:
            check_arguments(params.name, given)
            answer = await getattr(tools, params.name)(Call(given, context.session.report_progress))
        except Exception as error:
            why = str(error) if isinstance(error, RunnerError) else describe(error, home.path)
            return types.CallToolResult(content=[types.TextContent(text=_sendable(why))], is_error=True)
        text = _sendable(json.dumps(answer, ensure_ascii=False))
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=json.loads(text)
        )

    return Server(
        "formation-runner",
        version=VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _sendable(text: str) -> str:
    """A file name that is not UTF-8 arrives as lone surrogates, which the SDK cannot send."""
    return encode_lossy(text).decode()
