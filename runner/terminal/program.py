"""Running a program with its input given and its two outputs kept apart, as agents need."""

import asyncio
import tempfile
from contextlib import AsyncExitStack

from runner.terminal.channel import Channel, Receiver
from runner.terminal.supervisor import Launch, Supervisor


async def run_program(
    supervisor: Supervisor, launch: Launch, stdin: bytes, on_stdout: Receiver, on_stderr: Receiver
) -> int:
    """The return code, negative for a signal. However this ends, the program's whole tree has ended."""
    async with AsyncExitStack() as stack:
        # A file, unlike a pipe, cannot fill up when the program does not read it.
        given = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
        given.write(stdin)
        given.seek(0)
        out = Channel(on_stdout)
        stack.push_async_callback(out.close)
        err = Channel(on_stderr)
        stack.push_async_callback(err.close)
        child = supervisor.spawn(launch, given, out.theirs, err.theirs)
        stack.push_async_callback(supervisor.end, child)
        endings: list[asyncio.Future[int] | asyncio.Future[Exception]] = [
            child.exited,
            out.broken,
            err.broken,
        ]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    return child.exited.result()
