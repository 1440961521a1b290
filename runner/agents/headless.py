"""What the makers' CLIs have in common: a process for each turn, which prints one JSON event a line."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from runner.agents.causes import failure
from runner.agents.lines import Lines, Tail, event_on, exit_message
from runner.agents.progress import Meter, OpenCalls
from runner.agents.protocol import AgentContext, AgentError, Observer, Turn
from runner.agents.spec import AgentSpec
from runner.model.codec import Json
from runner.store.files import as_bytes
from runner.terminal.program import run_program
from runner.terminal.shell import find_program


@dataclass(frozen=True)
class Cli:
    name: str
    program: str
    package: str  # on npm
    session_gone: re.Pattern[str]  # what it says when asked to resume a session that it no longer has

    def command(self, spec: AgentSpec) -> Sequence[str]:
        return spec.command or (self.program,)

    def missing(self, spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
        if not find_program(program := self.command(spec)[0], env, workspace):
            return (
                f"{self.name} is not installed: the program {program} was not found. "
                f"Install it with: npm install -g {self.package}"
            )
        return spec.missing_key(env)


class Exchange(ABC):
    """One process of a CLI: how it is started, and what its events have said so far."""

    cli: Cli

    def __init__(
        self, spec: AgentSpec, context: AgentContext, observer: Observer, handle: str | None
    ) -> None:
        self.spec, self.context, self.observer, self.handle = spec, context, observer, handle
        self.calls = OpenCalls(observer)
        self.meter = Meter(context.memory, observer, continued=handle is not None)
        self.text = ""
        self.error: str | None = None
        self.finished = False

    @abstractmethod
    def arguments(self, turn: Turn) -> list[str]: ...

    @abstractmethod
    def variables(self, turn: Turn) -> dict[str, str]: ...

    @abstractmethod
    def receive(self, event: Json) -> None: ...

    def name_session(self, handle: str) -> None:
        if handle != self.handle:
            self.handle = handle
            self.observer.session_named(handle)

    async def run(self, turn: Turn) -> str:
        stderr = Tail()
        code = await self._run_process(turn, stderr)
        if self.handle and self.cli.session_gone.search(stderr.text) and not self.finished:
            raise SessionGone(f"{self.cli.name} no longer has the session {self.handle}")
        if self.error is not None:
            raise failure(self.cli.name, self.error)
        if not self.finished:
            raise failure(self.cli.name, exit_message("before the end of its turn, it", code, stderr))
        return self.text

    async def _run_process(self, turn: Turn, stderr: Tail) -> int:
        def on_line(line: bytes) -> None:
            if event := event_on(line):
                self.observer.activity()
                try:
                    self.receive(event)
                except (LookupError, TypeError, AttributeError) as error:
                    raise AgentError(
                        f"{self.cli.name} printed a '{event.get('type')}' event of a form that this "
                        f"version of the runner does not know ({error!r})"
                    ) from error

        context = self.context
        launch = replace(
            context.launch,
            argv=[*self.cli.command(self.spec), *self.arguments(turn)],
            env={**context.launch.env, **self.variables(turn)},
        )
        with closing(self.calls):
            try:
                brief = as_bytes(turn.brief)
                return await run_program(context.supervisor, launch, brief, Lines(on_line).feed, stderr.feed)
            finally:
                self.observer.said(self.text)


class SessionGone(AgentError):
    pass


@dataclass
class Resuming:
    """A session in which each turn's process resumes what the one before it left."""

    exchange: Callable[[Observer, str | None], Exchange]
    handle: str | None

    async def reply(self, turn: Turn, observer: Observer) -> str:
        try:
            return await self._ask(turn, observer, self.handle)
        except SessionGone as gone:
            # The makers delete old sessions, and every brief holds all that its turn needs.
            observer.activity(f"{gone}, so it starts a new one\n")
            return await self._ask(turn, observer, None)

    async def _ask(self, turn: Turn, observer: Observer, handle: str | None) -> str:
        exchange = self.exchange(observer, handle)
        text = await exchange.run(turn)
        self.handle = exchange.handle
        return text
