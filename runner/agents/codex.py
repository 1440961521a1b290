"""Codex, as installed and logged in."""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner.agents.causes import unrestricted
from runner.agents.headless import Cli, Exchange, Resuming
from runner.agents.lines import Lines, Tail, event_on, exit_message
from runner.agents.protocol import AgentContext, Observer, Session, Turn
from runner.agents.spec import AgentSpec
from runner.agents.state import make_state_folders, user_home
from runner.agents.strict import strict_schema, without_nulls
from runner.model.budget import Usage
from runner.model.codec import Json
from runner.model.text import one_line
from runner.store.files import write_json
from runner.terminal.program import run_program

CLI = Cli("Codex", "codex", "@openai/codex", re.compile("no rollout found"))
_SETTINGS = (
    "approval_policy=never",
    # Which of these offers sub-agents depends on the model and the release.
    "agents.enabled=false",
    "features.multi_agent=false",
    "features.multi_agent_v2=false",
    "features.memories=false",  # they would carry one role's notes to the next
    "features.unbounded_connection_retries=false",  # or a server that is down would look like a timeout
)
_NO_SANDBOX = ["--sandbox=danger-full-access"]
_LOOK_EVERY = 0.25

missing = CLI.missing


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return [Path(env.get("CODEX_HOME") or user_home(env) / ".codex")]


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    make_state_folders(context, state_paths(spec, context.launch.env))
    yield Resuming(partial(_Exchange, spec, context, await _confinement(spec, context)), context.handle)


async def _confinement(spec: AgentSpec, context: AgentContext) -> list[str]:
    """The options that hold Codex to the role's rights."""
    if context.sandboxed:
        return _NO_SANDBOX  # its own needs mounts, which Landlock forbids; the runner's holds it instead
    if why := await _sandbox_fault(spec, context):
        if context.unrestricted_ok:
            return _NO_SANDBOX
        raise unrestricted(f"Codex's own sandbox does not work here ({why}). `sandbox: true` can replace it")
    if not context.scope.read_only:
        return ["--sandbox=workspace-write", f"--add-dir={context.scratch}"]
    # `--sandbox=read-only` would close the scratch folder too.
    profile = f'{{extends=":read-only",filesystem={{{_toml(context.scratch)}="write"}}}}'
    return ["--config=default_permissions=formation", f"--config=permissions.formation={profile}"]


async def _sandbox_fault(spec: AgentSpec, context: AgentContext) -> str | None:
    """In most containers every command would fail inside the turn, and the role would judge blind."""
    if sys.platform != "linux":
        return None
    launch, output = replace(context.launch, argv=[*CLI.command(spec), "sandbox", "--", "true"]), Tail()
    code = await run_program(context.supervisor, launch, b"", output.feed, output.feed)
    return exit_message("`codex sandbox`", code, output) if code else None


def _toml(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


class _Exchange(Exchange):
    cli = CLI

    def __init__(
        self,
        spec: AgentSpec,
        context: AgentContext,
        confinement: list[str],
        observer: Observer,
        handle: str | None,
    ) -> None:
        super().__init__(spec, context, observer, handle)
        self._confinement = confinement
        self._thread: str | None = None
        self._rollout: Path | None = None
        self._rollout_read = 0
        self._rollout_lines = Lines(self._on_rollout)

    def arguments(self, turn: Turn) -> list[str]:
        spec, schema = self.spec, self.context.memory / "schema.json"
        write_json(schema, strict_schema(turn.schema))
        settings = list(_SETTINGS)
        if spec.base_url:
            key = f",env_key={_toml(spec.api_key_env)}" if spec.api_key_env else ""
            provider = f'{{name="formation",base_url={_toml(spec.base_url)}{key}}}'
            settings += ["model_provider=formation", f"model_providers.formation={provider}"]
        return [
            *("exec", "--json", "--skip-git-repo-check", f"--output-schema={schema}"),
            *self._confinement,
            *(f"--config={setting}" for setting in settings),
            *([f"--model={spec.model}"] if spec.model else []),
            *(["resume", self.handle] if self.handle else []),
            "-",
        ]

    def variables(self, turn: Turn) -> dict[str, str]:
        context, named = self.context, self.spec.api_key_env
        key = {"CODEX_API_KEY": context.launch.env[named]} if named else {}
        return key | ({"TMPDIR": str(context.scratch)} if context.scope.read_only else {})

    async def run(self, turn: Turn) -> str:
        following = asyncio.create_task(self._follow_rollout())
        try:
            return without_nulls(await super().run(turn))
        finally:
            following.cancel()
            self._read_rollout()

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
                self.text = item["text"]
                self.observer.activity(self.text + "\n")
            case "command_execution" | "file_change" | "mcp_tool_call" | "web_search" as kind:
                paths = " ".join(change["path"] for change in item.get("changes", ()))
                self.calls.begin(item["id"], one_line(item.get("command") or f"{kind} {paths}"))
                if ended:
                    self.calls.end(item["id"])
        if self._thread and item["type"] != "error":
            self.name_session(self._thread)

    def _count(self, totals: Json) -> None:
        """Totals of the whole session. Cached tokens are among the input, and reasoning among the output."""
        self.meter.reach(Usage(totals.get("input_tokens", 0), totals.get("output_tokens", 0)))

    async def _follow_rollout(self) -> None:
        """Codex prints usage only after a turn that ends well. Its session file has it at each request."""
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            self._read_rollout()

    def _read_rollout(self) -> None:
        if self._thread and not self._rollout:
            [home] = state_paths(self.spec, self.context.launch.env)
            self._rollout = next(home.glob(f"sessions/*/*/*/rollout-*-{self._thread}.jsonl"), None)
        if self._rollout and (grown := _read_from(self._rollout, self._rollout_read)):
            self._rollout_read += len(grown)
            self.observer.activity()
            self._rollout_lines.feed(grown)

    def _on_rollout(self, line: bytes) -> None:
        match event_on(line):
            case {"type": "token_usage_record", "payload": {"thread_token_usage": dict(totals)}}:
                self._count(totals)


def _read_from(path: Path, offset: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:  # the file is Codex's, which may move it
        file.seek(offset)
        return file.read()
    return b""
