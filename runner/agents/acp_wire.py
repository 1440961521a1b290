"""JSON-RPC with an ACP agent's process. The SDK's own launcher would end only the direct child."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from json import dumps
from typing import Any

from acp import RequestError
from acp.connection import Connection

from runner.agents.causes import failure
from runner.agents.lines import Lines, Tail, event_on, exit_message
from runner.agents.protocol import AgentContext, AgentError
from runner.model.codec import Json
from runner.terminal.channel import Channel

# Its failures reach the caller as errors. Without a handler they would be printed into the live view too.
logging.getLogger("acp").addHandler(logging.NullHandler())

# Given the method and parameters of a message from the agent. None: the method is not offered.
Listener = Callable[[str, Json], Json | None]


class Wire:
    """The agent's messages reach `listener` in order. What that raises fails the request under way."""

    def __init__(self, context: AgentContext, argv: Sequence[str]) -> None:
        self.listener: Listener = lambda method, params: None
        self._context, self._launch = context, replace(context.launch, argv=argv)
        self._inbox = asyncio.Queue[Json | None]()
        self._stderr = Tail()

    async def open(self, stack: AsyncExitStack) -> None:
        theirs, self._stdin = os.pipe()
        stack.callback(os.close, self._stdin)
        # A long brief fills the pipe. The thread is freed at the latest when the agent ends.
        self._writer = stack.enter_context(ThreadPoolExecutor(1))
        try:
            self._out, self._err = Channel(Lines(self._on_line).feed), Channel(self._stderr.feed)
            stack.push_async_callback(self._close_channels)
            self._child = self._context.supervisor.spawn(
                self._launch, theirs, self._out.theirs, self._err.theirs
            )
        finally:
            os.close(theirs)
        stack.push_async_callback(self._context.supervisor.end, self._child)
        self._connection = await stack.enter_async_context(Connection(self._refuse, self))

    async def request(self, method: str, params: Json) -> Json:
        """Raises RequestError for the agent's refusal, and AgentError if it has ended."""
        asking = asyncio.ensure_future(self._connection.send_request(method, params))
        endings: list[asyncio.Future[Any]] = [asking, self._child.exited, self._out.broken]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if self._child.exited.done():  # its last words may have been the answer
                self._out.drain()
                self._err.drain()
                self._inbox.put_nowait(None)
                await asyncio.wait([asking])
        finally:
            asking.cancel()
            await asyncio.wait([asking])
        refusal = None if asking.cancelled() else asking.exception()
        if self._out.broken.done():
            raise self._out.broken.result()
        if isinstance(refusal, ConnectionError):
            ending = exit_message("before the end of its turn, it", self._child.exited.result(), self._stderr)
            raise failure(self._launch.argv[0], ending)
        result = asking.result()
        return result if isinstance(result, dict) else {}

    def _on_line(self, line: bytes) -> None:
        match message := event_on(line):
            case {"method": str(method), "params": dict(params)}:
                # Not left to the SDK, which answers in tasks of its own, and only logs what they raise.
                result = self.listener(method, params)
                if message and "id" in message and result is not None:
                    self._write({"jsonrpc": "2.0", "id": message["id"], "result": result})
                elif message and "id" in message:
                    self._inbox.put_nowait(message)
            case {"id": _, "error": {"message": str()}} | {"id": _, "result": _} | {"id": _, "method": str()}:
                self._inbox.put_nowait(message)
            case {"id": _, "error": error}:
                raise AgentError(f"{self._launch.argv[0]} sent an error that is not JSON-RPC: {error!r:.300}")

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

    # The SDK's transport

    async def send(self, message: Json) -> None:
        self._write(message)

    async def receive(self) -> Json | None:
        return await self._inbox.get()

    async def close(self) -> None:
        pass


@asynccontextmanager
async def open_wire(context: AgentContext, argv: Sequence[str]) -> AsyncIterator[Wire]:
    async with AsyncExitStack() as stack:
        wire = Wire(context, argv)
        await wire.open(stack)
        yield wire
