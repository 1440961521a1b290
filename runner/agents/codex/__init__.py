"""Codex, as installed and logged in."""

import asyncio
import re
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.agents.cli_session import Cli, CliSession, CliTurn
from runner.agents.codex import codex_options
from runner.agents.program_output import Lines, Tail, exit_message, parse_event
from runner.agents.protocol import AgentContext, Observer, Session, Turn
from runner.agents.provider_errors import cannot_restrict
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import make_state_folders
from runner.agents.strict_schema import strict_schema, without_nulls
from runner.model.budget import Usage
from runner.model.codec import Json
from runner.store.files import write_json
from runner.terminal.program import run_program

CLI = Cli("Codex", "codex", "@openai/codex", re.compile("no rollout found"))
_POLL_SECONDS = 0.25

missing = CLI.missing


def credentials(spec: AgentSpec, env: Mapping[str, str]) -> frozenset[str]:
    return codex_options.provider_credentials(env)


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return [codex_options.codex_home(env)]


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    make_state_folders(context, state_paths(spec, context.launch.env))
    # Codex's sandbox cannot start inside the runner's: Landlock forbids mounts, and macOS allows no second
    # profile. So one of the two confines a turn. Codex's own is preferred, since it also closes the network.
    unconfined = replace(context, launch=replace(context.launch, writable=None))
    if context.strict_sandbox:
        sandbox = codex_options.NO_SANDBOX
    elif not (problem := await _sandbox_problem(spec, unconfined)):
        sandbox, context = codex_options.sandbox_arguments(context), unconfined
    elif context.unsandboxed_fallback:
        sandbox = codex_options.NO_SANDBOX
    else:
        raise cannot_restrict(
            f"Codex's own sandbox does not work here ({problem}). `sandbox: true` can replace it"
        )
    yield CliSession(partial(_CodexTurn, spec, context, sandbox), context.handle)


async def _sandbox_problem(spec: AgentSpec, context: AgentContext) -> str | None:
    """In most containers every command of the turn would fail, and the role would judge without them."""
    if sys.platform != "linux":
        return None
    # Not in the workspace, whose settings would apply.
    launch = replace(context.launch, argv=[*CLI.command(spec), "sandbox", "--", "true"], cwd=context.scratch)
    output = Tail(context.masker)
    code = await run_program(context.supervisor, launch, b"", output.feed, output.feed)
    if code == 0:
        return None
    return exit_message("`codex sandbox`", code, output)


class _CodexTurn(CliTurn):
    cli = CLI

    def __init__(
        self,
        spec: AgentSpec,
        context: AgentContext,
        sandbox_arguments: list[str],
        observer: Observer,
        handle: str | None,
    ) -> None:
        super().__init__(spec, context, observer, handle)
        self._sandbox_arguments = sandbox_arguments
        self._thread: str | None = None
        self._session_file: Path | None = None
        self._session_offset = 0
        self._session_lines = Lines(self._on_session_line)

    def arguments(self, turn: Turn) -> list[str]:
        schema = self.context.session_dir / "schema.json"
        write_json(schema, strict_schema(turn.schema))
        arguments = ["exec", "--json", "--skip-git-repo-check", f"--output-schema={schema}"]
        arguments += self._sandbox_arguments
        arguments += codex_options.config_arguments(self.spec, self.context)
        if self.spec.model:
            arguments.append(f"--model={self.spec.model}")
        if self.handle:
            # Without --cd, a session stays in the folder where it began, which may be gone.
            arguments += [f"--cd={self.context.launch.cwd}", "resume", self.handle]
        return [*arguments, "-"]

    def environment(self, turn: Turn) -> dict[str, str]:
        env = dict(self.context.launch.env)
        if self.spec.api_key_env:
            env["CODEX_API_KEY"] = env[self.spec.api_key_env]
        if self.context.scope.read_only:
            env["TMPDIR"] = str(self.context.scratch)
        return env

    async def run(self, turn: Turn) -> str:
        polling = asyncio.create_task(self._poll_session_file())
        try:
            return without_nulls(await super().run(turn))
        finally:
            polling.cancel()
            self._read_session_file()

    def receive(self, event: Json) -> None:
        match event:
            case {"type": "thread.started", "thread_id": thread}:
                self._thread = thread
            case {"type": "item.started" | "item.completed", "item": item}:
                self._on_item(item, ended=event["type"] == "item.completed")
            case {"type": "error", "message": message}:  # only a warning, unless the turn then fails
                self.observer.activity(f"{message}\n")
            case {"type": "turn.failed"}:
                self.error = event["error"]["message"]
            case {"type": "turn.completed"}:
                self._count(event.get("usage") or {})
                self.finished = True

    def _on_item(self, item: Json, ended: bool) -> None:
        match item["type"]:
            case "agent_message" if ended:
                # Only the last message is the reply. The schema gives progress notes a verdict too.
                self.text = item["text"]
                self.observer.activity(self.text + "\n")
            case "command_execution" | "file_change" | "mcp_tool_call" | "web_search" as kind:
                paths = " ".join(change["path"] for change in item.get("changes", ()))
                self.tools.begin(item["id"], item.get("command") or f"{kind} {paths}")
                if ended:
                    self.tools.end(item["id"])
        if self._thread and item["type"] != "error":
            self.set_handle(self._thread)

    def _count(self, totals: Json) -> None:
        """Totals of the whole session. The input includes cached tokens, and the output reasoning."""
        self.usage.update(Usage(totals.get("input_tokens", 0), totals.get("output_tokens", 0)))

    async def _poll_session_file(self) -> None:
        """Codex prints usage only after a successful turn. Its session file has it for each request."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._read_session_file()

    def _read_session_file(self) -> None:
        if self._thread and not self._session_file:
            home = codex_options.codex_home(self.context.launch.env)
            self._session_file = next(home.glob(f"sessions/*/*/*/rollout-*-{self._thread}.jsonl"), None)
        if self._session_file and (added := _read_from(self._session_file, self._session_offset)):
            self._session_offset += len(added)
            self.observer.activity()
            self._session_lines.feed(added)

    def _on_session_line(self, line: bytes) -> None:
        match parse_event(line):
            case {"type": "token_usage_record", "payload": {"thread_token_usage": dict(totals)}}:
                self._count(totals)


def _read_from(path: Path, offset: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:  # Codex may move its file
        file.seek(offset)
        return file.read()
    return b""
