"""JSON-RPC with an ACP agent's process. The SDK's own launcher would end only the direct child."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from json import dumps
from typing import Any

from acp import RequestError
from acp.connection import Connection

from runner.agents.program_output import Lines, Tail, exit_message, parse_event
from runner.agents.protocol import AgentContext, AgentError
from runner.agents.provider_errors import agent_error
from runner.model.codec import Json
from runner.terminal.channel import Channel
from runner.terminal.supervisor import Launch

# Its failures reach the caller as errors. Without a handler they would be printed into the live view too.
logging.getLogger("acp").addHandler(logging.NullHandler())

# It gets the method and parameters of a message from the agent, and returns None for an unknown method.
Listener = Callable[[str, Json], Json | None]


class AcpConnection:
    """The agent's messages reach `listener` in order. An error in it fails the current request."""

    def __init__(self, context: AgentContext, launch: Launch) -> None:
        self.listener: Listener = lambda method, params: None
        self._context, self._launch = context, launch
        self._inbox = asyncio.Queue[Json | None]()
        self._stderr = Tail(context.masker)

    async def open(self, stack: AsyncExitStack) -> None:
        read_end, self._stdin = os.pipe()
        stack.callback(os.close, self._stdin)
        # A long brief fills the pipe. The thread is freed at the latest when the agent ends.
        self._writer = stack.enter_context(ThreadPoolExecutor(1))
        try:
            self._out, self._err = Channel(Lines(self._on_line).feed), Channel(self._stderr.feed)
            stack.push_async_callback(self._close_channels)
            self._child = self._context.supervisor.spawn(
                self._launch, read_end, self._out.theirs, self._err.theirs
            )
        finally:
            os.close(read_end)
        stack.push_async_callback(self._context.supervisor.end, self._child)
        self._rpc = await stack.enter_async_context(Connection(self._refuse, self))

    async def request(self, method: str, params: Json) -> Json:
        """Raises RequestError if the agent answers with an error, and AgentError if it has ended."""
        sending = asyncio.ensure_future(self._rpc.send_request(method, params))
        endings: list[asyncio.Future[Any]] = [sending, self._child.exited, self._out.broken]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if self._child.exited.done():  # its last output may contain the answer
                self._out.drain()
                self._err.drain()
                self._inbox.put_nowait(None)
                await asyncio.wait([sending])
        finally:
            sending.cancel()
            await asyncio.wait([sending])
        if self._out.broken.done():
            raise self._out.broken.result()
        if not sending.cancelled() and isinstance(sending.exception(), ConnectionError):
            ending = exit_message("before the end of its turn, it", self._child.exited.result(), self._stderr)
            raise agent_error(self._launch.argv[0], ending)
        result = sending.result()
        return result if isinstance(result, dict) else {}

    def _on_line(self, line: bytes) -> None:
        match message := parse_event(line):
            case {"method": str(method), "params": dict(params)}:
                # The SDK would answer in a task of its own, and only log an error in it.
                result = self.listener(method, params)
                if message and "id" in message and result is not None:
                    self._write({"jsonrpc": "2.0", "id": message["id"], "result": result})
                elif message and "id" in message:
                    self._inbox.put_nowait(message)
            case {"id": _, "error": {"message": str()}} | {"id": _, "result": _} | {"id": _, "method": str()}:
                self._inbox.put_nowait(message)
            case {"id": _, "error": error}:
                raise AgentError(f"{self._launch.argv[0]} sent an error that is not JSON-RPC: {error!r}")

    async def _refuse(self, method: str, params: Any, is_notification: bool) -> None:
        raise RequestError.method_not_found(method)

    def _write(self, message: Json) -> None:
        def write(data: memoryview) -> None:
            with suppress(OSError):  # the agent has ended, which `request` reports
                while data:
                    data = data[os.write(self._stdin, data) :]

        if not self._child.exited.done():
            self._writer.submit(write, memoryview(dumps(message).encode() + b"\n"))

    async def _close_channels(self) -> None:
        self.listener = lambda method, params: None
        for channel in (self._out, self._err):
            with suppress(Exception):  # `request` has raised it
                await channel.close()

    # The SDK calls the next three methods, as its transport.

    async def send(self, message: Json) -> None:
        self._write(message)

    async def receive(self) -> Json | None:
        return await self._inbox.get()

    async def close(self) -> None:
        pass


@asynccontextmanager
async def open_connection(context: AgentContext, launch: Launch) -> AsyncIterator[AcpConnection]:
    async with AsyncExitStack() as stack:
        connection = AcpConnection(context, launch)
        await connection.open(stack)
        yield connection
