"""Any program as an agent: a request on its stdin, a reply on its stdout."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.agents.program_output import Lines, Tail, exit_message, parse_event
from runner.agents.protocol import AgentContext, AgentError, Observer, Session, Turn
from runner.agents.reply_buffer import ReplyBuffer
from runner.agents.spec import AgentSpec
from runner.model.budget import Usage
from runner.model.text import encode_escaped
from runner.terminal.plain_text import Cleaner, clean
from runner.terminal.program import run_program
from runner.terminal.shell import find_program

_USAGE_FORM = '{"usage": {"input": N, "output": N}}'


def missing(spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
    if find_program(spec.command[0], env, workspace):
        return spec.missing_key(env)
    return f"the program {spec.command[0]} was not found, or is not executable"


def credentials(spec: AgentSpec, env: Mapping[str, str]) -> frozenset[str]:
    return frozenset()


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return []


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    yield _CommandSession(spec, context)


class _CommandSession(Struct, frozen=True):
    spec: AgentSpec
    context: AgentContext

    async def reply(self, turn: Turn, observer: Observer) -> str:
        reply = ReplyBuffer(self.context.masker, turn.schema)
        stderr, cleaner = Tail(self.context.masker), Cleaner()

        def on_line(line: bytes) -> None:
            record = parse_event(line) if b'"usage"' in line else None
            if record is None or record.keys() != {"usage"}:
                reply.feed(line + b"\n")
            elif usage := _usage(record["usage"]):
                observer.usage(usage)
            else:
                observer.activity(f"not counted, since it is not of the form {_USAGE_FORM}: {clean(line)}\n")

        def on_stdout(data: bytes) -> None:
            observer.activity()
            lines.feed(data)

        def on_stderr(data: bytes) -> None:
            observer.activity(cleaner.feed(data))
            stderr.feed(data)

        lines = Lines(on_line)
        launch = replace(self.context.launch, argv=self.spec.command)
        try:
            code = await run_program(
                self.context.supervisor, launch, self._request(turn), on_stdout, on_stderr
            )
        finally:
            lines.flush()
            observer.said(reply.text)
        if code:
            raise AgentError(exit_message(self.spec.command[0], code, stderr))
        reply.check_size()
        return reply.text

    def _request(self, turn: Turn) -> bytes:
        if self.spec.stdin == "text":
            return encode_escaped(turn.brief)
        context = self.context
        request = {
            "run": context.run,
            "node": context.node,
            "role": context.role,
            "session": context.session,
            "office": context.office,
            "model": self.spec.model,
            "turn": turn.kind,
            "brief": turn.brief,
            "schema": turn.schema,
            "workspace": str(context.workspace),
            "writes": ["**"] if context.scope.writes is None else context.scope.writes,
            "citations": turn.citations,
            "input": turn.facts,
        }
        present = {key: value for key, value in request.items() if value is not None}
        return json.dumps(present).encode() + b"\n"


def _usage(record: object) -> Usage | None:
    if not isinstance(record, dict) or record.keys().isdisjoint(("input", "output")):
        return None
    counts = [record.get(side, 0) for side in ("input", "output")]
    if all(type(count) is int and 0 <= count < 2**53 for count in counts):
        return Usage(*counts)
    return None
