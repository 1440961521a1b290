"""Any program as an agent: a request on its stdin, a reply on its stdout."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from runner.agents.lines import Lines, Tail, exit_message
from runner.agents.protocol import AgentError, Observer, Seat, Session, Turn
from runner.agents.replies import MAX_REPLY, last_object
from runner.agents.spec import AgentSpec
from runner.model.budget import Usage
from runner.terminal.cleaning import clean
from runner.terminal.program import run_program
from runner.terminal.shell import find_program


def missing(spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
    if find_program(spec.command[0], env, workspace):
        return None
    return f"the program {spec.command[0]} was not found, or is not executable"


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return []


@asynccontextmanager
async def connect(spec: AgentSpec, seat: Seat) -> AsyncIterator[Session]:
    yield _Program(spec, seat)


@dataclass(frozen=True)
class _Program:
    spec: AgentSpec
    seat: Seat

    async def reply(self, turn: Turn, observer: Observer) -> str:
        said, stderr = Tail(MAX_REPLY), Tail()

        def on_line(line: bytes) -> None:
            if usage := _usage(line):
                observer.usage(usage)
            else:
                said.feed(line + b"\n")

        def on_stdout(data: bytes) -> None:
            observer.activity()
            lines.feed(data)

        def on_stderr(data: bytes) -> None:
            observer.activity(clean(data))
            stderr.feed(data)

        lines = Lines(on_line)
        launch = replace(self.seat.launch, argv=self.spec.command)
        try:
            code = await run_program(self.seat.supervisor, launch, self._request(turn), on_stdout, on_stderr)
        finally:
            lines.flush()
            observer.said(said.text)
        if code:
            raise AgentError(exit_message(self.spec.command[0], code, stderr))
        return said.text

    def _request(self, turn: Turn) -> bytes:
        if self.spec.stdin == "text":
            return turn.brief.encode("utf-8", "backslashreplace")
        seat = self.seat
        request = {
            "run": seat.run,
            "node": seat.node,
            "role": seat.role,
            "session": seat.session,
            **({"office": seat.office} if seat.office else {}),
            "turn": turn.kind,
            "brief": turn.brief,
            "schema": turn.schema,
            "workspace": str(seat.workspace),
            "writes": ["**"] if seat.scope.writes is None else seat.scope.writes,
            "citations": turn.citations,
            "input": turn.facts,
        }
        return json.dumps(request).encode() + b"\n"


def _usage(line: bytes) -> Usage | None:
    """The tokens on a line of the form {"usage": {"input": N, "output": N}}."""
    record = last_object(clean(line)) if line.lstrip().startswith(b"{") and b'"usage"' in line else None
    if record is None or record.keys() != {"usage"} or not isinstance(record["usage"], dict):
        return None
    counts = [record["usage"].get(side, 0) for side in ("input", "output")]
    return Usage(*counts) if all(type(count) is int and count >= 0 for count in counts) else None
