"""One execution of one command in a shell."""

import asyncio
import itertools
import os
import signal
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.model.duration import format_duration
from runner.model.errors import Refused
from runner.model.step import Step
from runner.model.text import one_line
from runner.terminal.channel import Channel
from runner.terminal.output import Output
from runner.terminal.pseudo_terminals import open_pty
from runner.terminal.shell import Shell
from runner.terminal.supervisor import CannotStart, Child, Launch, Supervisor
from runner.terminal.suspension import first_within

_BROKEN_PIPE = 141


class Exit(Struct):
    """Filled in as the attempt goes, so that it is also there after a cancellation."""

    pid: int | None = None
    code: int | None = None
    signal: str | None = None
    timed_out: bool = False
    error: str | None = None


class Terminal:
    def __init__(self, supervisor: Supervisor, shell: Shell, pty: bool, scripts: Path) -> None:
        self._supervisor, self.shell, self._pty, self._scripts = supervisor, shell, pty, scripts
        self._numbers = itertools.count()
        # Steps with `keepAlive` hand their clean-up to this stack, which is closed when the run ends.
        self.kept = AsyncExitStack()

    async def execute(
        self, step: Step, launch: Launch, output: Output, ending: Exit, bash_prelude: str = ""
    ) -> None:
        try:
            shell = self.shell.for_command(step.cmd, launch.env, launch.cwd)
            restore, copies = shell.restoring(launch.own_variables, launch.env)
            script = self._new_script(step, shell)
            shell.write_script(script, step.cmd, restore + (bash_prelude if shell.name == "bash" else ""))
        except Refused as error:
            ending.error = str(error)
            return
        async with AsyncExitStack() as stack:
            stack.callback(output.feed, b"", final=True)
            prompt: asyncio.Future[str] = asyncio.get_running_loop().create_future()
            stack.callback(_note_prompt, prompt, ending)
            channel = self._open(step, output, prompt, stack)
            argv = shell.argv(script, channel.device, step.keep_alive)
            launch = replace(launch, argv=argv, env={**launch.env, **copies})
            stdin = channel.theirs if step.respond else subprocess.DEVNULL
            try:
                child = self._supervisor.spawn(launch, stdin, channel.theirs, channel.theirs)
            except CannotStart as error:
                ending.error = str(error)
                return
            ending.pid = child.pid
            stack.callback(_note_exit, child, ending)
            stack.push_async_callback(self._supervisor.end, child)
            done = await first_within([child.exited, channel.broken, prompt], step.timeout)
            ending.timed_out = not done
            if child.exited in done:
                ending.code = child.exited.result()
            if step.keep_alive and ending.code == step.expect.exit_code:
                channel.drain()
                output.settle()
                if failure(step, ending, output, self.shell) is None:
                    self._supervisor.keep(child)
                    await self.kept.enter_async_context(stack.pop_all())

    def _new_script(self, step: Step, shell: Shell) -> str:
        """One step can run in several places at once, so each attempt has a script of its own."""
        return os.path.join(self._scripts, f"step-{step.index}-{next(self._numbers)}{shell.suffix}")

    def _open(
        self, step: Step, output: Output, prompt: asyncio.Future[str], stack: AsyncExitStack
    ) -> Channel:
        """`prompt` completes if the step waits for a person."""
        if step.respond:
            from runner.terminal.prompts import Responder

            channel = Channel(lambda data: responder.feed(data, output.feed(data)), open_pty())
            stack.push_async_callback(channel.close)
            responder = Responder(channel.ours, step.respond)
            stack.callback(responder.close)
            return channel
        if not self._pty:
            channel = Channel(output.feed)
            stack.push_async_callback(channel.close)
            return channel

        # It needs termios, and `validate` and `plan` also work on systems that lack it.
        from runner.terminal.unattended import InputWatcher

        def receive(data: bytes) -> None:
            output.feed(data)
            watcher.feed(data)

        channel = Channel(receive, open_pty())
        stack.push_async_callback(channel.close)
        watcher = InputWatcher(channel.ours, channel.theirs, output.tail.last_line, prompt)
        stack.callback(watcher.close)
        return channel


def _note_prompt(prompt: asyncio.Future[str], ending: Exit) -> None:
    if prompt.done():
        quoted = f', after "{one_line(prompt.result())}"' if prompt.result() else ""
        ending.error = (
            f"it waited for input on its terminal{quoted}. Nobody can type there: answer with `respond`, "
            "or run the program without prompts"
        )


def _note_exit(child: Child, ending: Exit) -> None:
    if child.exited.done() and (code := child.exited.result()) < 0:
        names = {int(each): each.name for each in signal.Signals}
        ending.code, ending.signal = None, names.get(-code, f"signal {-code}")


def failure(step: Step, ending: Exit, output: Output, shell: Shell) -> str | None:
    """Why the attempt does not meet the step's expectations; None if it does."""
    expect = step.expect
    if ending.error:
        return ending.error
    if ending.timed_out:
        return f"timed out after {format_duration(step.timeout)}; raise `timeout` if it needs longer"
    if ending.signal:
        return f"killed by {ending.signal}"
    if ending.code != expect.exit_code:
        reason = f"exit code {ending.code}" + (f", expected {expect.exit_code}" if expect.exit_code else "")
        if ending.code == _BROKEN_PIPE and shell.name == "bash":
            reason += (
                ": a command got SIGPIPE because the next in its pipeline stopped reading, which fails "
                "under pipefail. If that is intended, begin the step with `set +o pipefail`"
            )
        return reason
    for search in (output.wanted, output.unwanted):
        if search and search.gave_up:
            return f"the search for /{search.pattern}/ took too long on this output; simplify the expression"
    if output.wanted and not output.wanted.found:
        return f"the output does not match /{expect.match}/"
    if output.unwanted and output.unwanted.found:
        return f"the output matches /{expect.not_match}/, which `notMatch` forbids"
    return None
