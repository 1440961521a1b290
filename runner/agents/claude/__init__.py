"""Claude Code, as installed and logged in."""

import json
import re
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from runner.agents.claude import claude_options
from runner.agents.cli_session import Cli, CliSession, CliTurn
from runner.agents.protocol import AgentContext, Observer, Session, Turn
from runner.agents.provider_errors import agent_error
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import make_state_folders, user_home
from runner.model.budget import Usage
from runner.model.codec import Json

CLI = Cli("Claude Code", "claude", "@anthropic-ai/claude-code", re.compile("No conversation found"))
_REPLY_TOOL = "StructuredOutput"
# The first 401 may only mean that a login must be renewed. Claude Code itself would retry for minutes.
_MAX_LOGIN_ATTEMPTS = 2
_IF_LOGGED_IN = (
    ". If you are logged in, it ran in bare mode, which reads no saved login: set ANTHROPIC_API_KEY, "
    "or turn that mode off in the agent's `command`"
)

missing = CLI.missing


def credentials(spec: AgentSpec, env: Mapping[str, str]) -> frozenset[str]:
    if spec.base_url:
        return frozenset()
    return claude_options.cloud_credentials(env)


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    # On macOS it keeps the login in the keychain, and writes it there again when it has renewed it.
    keychains = [user_home(env) / "Library/Keychains"] if sys.platform == "darwin" else []
    return [claude_options.config_folder(env), *keychains]


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    make_state_folders(context, state_paths(spec, context.launch.env))
    yield CliSession(partial(_ClaudeTurn, spec, context), context.handle)


class _ClaudeTurn(CliTurn):
    cli = CLI

    def __init__(
        self, spec: AgentSpec, context: AgentContext, observer: Observer, handle: str | None
    ) -> None:
        super().__init__(spec, context, observer, handle)
        self._usage_before_request = self.usage.total
        self._request_counts: dict[str, int] = {}

    def arguments(self, turn: Turn) -> list[str]:
        return claude_options.arguments(self.spec, self.context, turn, self.handle)

    def environment(self, turn: Turn) -> dict[str, str]:
        return claude_options.environment(self.spec, self.context, turn)

    def receive(self, event: Json) -> None:
        match event:
            case {"type": "stream_event", "event": part}:
                self._on_stream(part)
            case {"type": "assistant"} if not event.get("is_api_error_message"):
                self.set_handle(event["session_id"])
                for block in event["message"]["content"]:
                    self._on_block(block)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self.tools.end(block.get("tool_use_id", ""))
            case {"type": "system", "subtype": "api_retry"}:
                message = f"status {event.get('error_status')} ({event.get('error')})"
                if event.get("error_status") == 401 and event["attempt"] >= _MAX_LOGIN_ATTEMPTS:
                    raise agent_error(CLI.name, message)
                self.observer.activity(f"retrying after {message}\n")
            case {"type": "result"}:
                self._on_result(event)

    def _on_stream(self, part: Json) -> None:
        match part:
            case {"type": "content_block_delta", "delta": {"text": str(text)}}:
                self.observer.activity(text)
            case {"type": "content_block_stop"}:
                self.observer.activity("\n")
            case {"type": "message_start", "message": {"usage": counts}}:
                self._usage_before_request, self._request_counts = self.usage.total, {}
                self._count(counts)
            case {"type": "message_delta", "usage": counts}:
                self._count(counts)

    def _count(self, counts: Json) -> None:
        """A request's counts arrive at its start. Some arrive again at its end, with their final values."""
        self._request_counts |= {name: count for name, count in counts.items() if count}
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        request = _usage([self._request_counts], inputs, "output_tokens")
        self.usage.update(self._usage_before_request + request)

    def _on_block(self, block: Json) -> None:
        match block:
            case {"type": "text", "text": text}:
                self.text += text + "\n"
            case {"type": "tool_use", "name": name, "input": reply} if name == _REPLY_TOOL:
                self.text += json.dumps(reply, ensure_ascii=False) + "\n"
            case {"type": "tool_use", "name": name, "input": given}:
                subject = given.get("command") or given.get("file_path") or given.get("pattern") or ""
                self.tools.begin(block["id"], f"{name} {subject}")

    def _on_result(self, result: Json) -> None:
        # These are totals of the whole session. They include requests that are not streamed, as for
        # compaction.
        inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        self.usage.update(_usage(list(result.get("modelUsage", {}).values()), inputs, "outputTokens"))
        # A reply that Claude Code rejected for its shape is still a reply. The engine repairs it.
        if result["is_error"] and result["subtype"] != "error_max_structured_output_retries":
            self.error = result.get("result") or "; ".join(result.get("errors", ())) or result["subtype"]
            if status := result.get("api_error_status"):
                self.error = f"status {status}: {self.error}"
            if "Not logged in" in self.error:
                self.error += _IF_LOGGED_IN
            return
        self.finished = True
        if result.get("structured_output") is not None:
            # The earlier text stays, because it may contain a refusal that this reply leaves out.
            reply = json.dumps(result["structured_output"], ensure_ascii=False) + "\n"
            self.text = self.text.removesuffix(reply) + reply


def _usage(records: list[Json], inputs: tuple[str, ...], output: str) -> Usage:
    """Anthropic's count of input tokens does not include the cached ones."""
    return Usage(
        sum(record.get(name, 0) for record in records for name in inputs),
        sum(record.get(output, 0) for record in records),
    )
