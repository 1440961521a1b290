"""What Claude Code and Codex have in common: a process for each turn, which prints one JSON event a line."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.agents.program_output import Lines, Tail, exit_message, parse_event
from runner.agents.progress import RunningTools, UsageCounter
from runner.agents.protocol import AgentContext, AgentError, Observer, Turn
from runner.agents.provider_errors import agent_error
from runner.agents.spec import AgentSpec
from runner.model.codec import Json
from runner.model.text import encode_escaped
from runner.terminal.program import run_program
from runner.terminal.shell import find_program


class SessionGone(AgentError):
    """The program was asked to resume a session that it has deleted."""


class Cli(Struct, frozen=True):
    name: str
    program: str
    package: str  # on npm
    session_gone: re.Pattern[str]  # what it prints when it cannot find the session to resume

    def command(self, spec: AgentSpec) -> Sequence[str]:
        return spec.command or (self.program,)

    def missing(self, spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
        program = self.command(spec)[0]
        if not find_program(program, env, workspace):
            return (
                f"{self.name} is not installed: the program {program} was not found. "
                f"Install it with: npm install -g {self.package}"
            )
        return spec.missing_key(env)


class CliTurn(ABC):
    """One process of a CLI: how it is started, and what its events have reported so far."""

    cli: Cli

    def __init__(
        self, spec: AgentSpec, context: AgentContext, observer: Observer, handle: str | None
    ) -> None:
        self.spec, self.context, self.observer, self.handle = spec, context, observer, handle
        self.tools = RunningTools(observer)
        self.usage = UsageCounter(context.session_dir, observer, continued=handle is not None)
        self.text = ""
        self.error: str | None = None
        self.finished = False

    @abstractmethod
    def arguments(self, turn: Turn) -> list[str]: ...

    @abstractmethod
    def environment(self, turn: Turn) -> dict[str, str]: ...

    @abstractmethod
    def receive(self, event: Json) -> None: ...

    def set_handle(self, handle: str) -> None:
        if handle != self.handle:
            self.handle = handle
            self.observer.session_named(handle)

    async def run(self, turn: Turn) -> str:
        stderr = Tail(self.context.masker)
        code = await self._run_process(turn, stderr)
        if self.handle and self.cli.session_gone.search(stderr.text) and not self.finished:
            raise SessionGone(f"{self.cli.name} no longer has the session {self.handle}")
        if self.error is not None:
            raise agent_error(self.cli.name, self.error)
        if not self.finished:
            raise agent_error(self.cli.name, exit_message("before the end of its turn, it", code, stderr))
        return self.text

    async def _run_process(self, turn: Turn, stderr: Tail) -> int:
        argv = [*self.cli.command(self.spec), *self.arguments(turn)]
        launch = replace(self.context.launch, argv=argv, env=self.environment(turn))
        stdout = Lines(self._on_line)
        with closing(self.tools):
            try:
                return await run_program(
                    self.context.supervisor, launch, encode_escaped(turn.brief), stdout.feed, stderr.feed
                )
            finally:
                self.observer.said(self.text)

    def _on_line(self, line: bytes) -> None:
        event = parse_event(line)
        if not event:
            return
        self.observer.activity()
        try:
            self.receive(event)
        except (LookupError, TypeError, AttributeError) as error:
            raise AgentError(
                f"{self.cli.name} printed a '{event.get('type')}' event of a form that this "
                f"version of the runner does not know ({error!r})"
            ) from error


class CliSession(Struct):
    """A session in which each turn's process resumes the conversation of the one before it."""

    new_turn: Callable[[Observer, str | None], CliTurn]
    handle: str | None

    async def reply(self, turn: Turn, observer: Observer) -> str:
        try:
            return await self._ask(turn, observer, self.handle)
        except SessionGone as gone:
            # These programs delete old sessions. Every brief has all that its turn needs.
            observer.activity(f"{gone}, so it starts a new one\n")
            return await self._ask(turn, observer, None)

    async def _ask(self, turn: Turn, observer: Observer, handle: str | None) -> str:
        process = self.new_turn(observer, handle)
        text = await process.run(turn)
        self.handle = process.handle
        return text
