"""Claude Code, as installed and logged in."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from runner.agents.causes import failure
from runner.agents.headless import Cli, Exchange, Resuming
from runner.agents.protocol import AgentContext, Observer, Session, Turn
from runner.agents.spec import AgentSpec
from runner.agents.state import make_state_folders, user_home
from runner.model.budget import Usage
from runner.model.codec import Json
from runner.model.text import one_line

CLI = Cli("Claude Code", "claude", "@anthropic-ai/claude-code", re.compile("No conversation found"))
# Naming the tools leaves out every other, and so those that start agents, whatever a release calls them.
_READING, _EDITING = "Read,Grep,Glob,Bash", "Edit,Write,NotebookEdit"
_REPLY_TOOL = "StructuredOutput"
# The first refusal may only mean that a login is due for renewal. The CLI would go on for minutes.
_REFUSALS_BORNE = 2

missing = CLI.missing


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return [Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env) / ".claude")]


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    make_state_folders(context, state_paths(spec, context.launch.env))
    yield Resuming(partial(_Exchange, spec, context), context.handle)


class _Exchange(Exchange):
    cli = CLI

    def __init__(
        self, spec: AgentSpec, context: AgentContext, observer: Observer, handle: str | None
    ) -> None:
        super().__init__(spec, context, observer, handle)
        self._before_request = self.meter.total
        self._request_counts: Json = {}

    def arguments(self, turn: Turn) -> list[str]:
        read_only = self.context.scope.read_only
        options = {
            "--output-format": "stream-json",
            "--json-schema": json.dumps(turn.schema),
            "--tools": _READING if read_only else f"{_READING},{_EDITING}",
            "--allowedTools": _READING,
            "--permission-mode": "dontAsk" if read_only else "acceptEdits",
            # The workspace's settings and hooks are part of the work under review.
            "--setting-sources": "user" if read_only else None,
            "--add-dir": str(self.context.scratch),
            "--model": self.spec.model,
            "--resume": self.handle,
        }
        flags = ["--print", "--verbose", "--include-partial-messages", "--strict-mcp-config"]
        return [*flags, *(f"{name}={value}" for name, value in options.items() if value)]

    def variables(self, turn: Turn) -> dict[str, str]:
        spec, context = self.spec, self.context
        values = {
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # it would carry one role's notes to the next
            # In retries of the CLI's own, a verdict could be taken back unseen. By the repair it is held.
            "MAX_STRUCTURED_OUTPUT_RETRIES": None if turn.kind == "repair" else "1",
            "CLAUDE_CODE_TMPDIR": str(context.scratch) if context.sandboxed else None,
            "ANTHROPIC_BASE_URL": spec.base_url,
            "ANTHROPIC_API_KEY": spec.api_key_env and context.launch.env[spec.api_key_env],
        }
        return {name: value for name, value in values.items() if value}

    def receive(self, event: Json) -> None:
        match event:
            case {"type": "stream_event", "event": part}:
                self._on_stream(part)
            case {"type": "assistant"} if not event.get("is_api_error_message"):
                self.name_session(event["session_id"])
                for block in event["message"]["content"]:
                    self._on_block(block)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self.calls.end(block.get("tool_use_id", ""))
            case {"type": "system", "subtype": "api_retry"}:
                words = f"status {event.get('error_status')} ({event.get('error')})"
                if event.get("error_status") == 401 and event["attempt"] >= _REFUSALS_BORNE:
                    raise failure(CLI.name, words)
                self.observer.activity(f"retrying after {words}\n")
            case {"type": "result"}:
                self._on_result(event)

    def _on_stream(self, part: Json) -> None:
        match part:
            case {"type": "content_block_delta", "delta": {"text": str(text)}}:
                self.observer.activity(text)
            case {"type": "content_block_stop"}:
                self.observer.activity("\n")
            case {"type": "message_start", "message": {"usage": counts}}:
                self._before_request, self._request_counts = self.meter.total, {}
                self._count(counts)
            case {"type": "message_delta", "usage": counts}:
                self._count(counts)

    def _count(self, counts: Json) -> None:
        """A request's counts come at its start, and some of them again, grown, at its end."""
        self._request_counts |= {name: count for name, count in counts.items() if count}
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        self.meter.reach(self._before_request + _usage([self._request_counts], inputs, "output_tokens"))

    def _on_block(self, block: Json) -> None:
        match block:
            case {"type": "text", "text": text}:
                self.text += text + "\n"
            case {"type": "tool_use", "name": name, "input": given} if name == _REPLY_TOOL:
                self.text += json.dumps(given, ensure_ascii=False) + "\n"
            case {"type": "tool_use", "name": name, "input": given}:
                subject = given.get("command") or given.get("file_path") or given.get("pattern") or ""
                self.calls.begin(block["id"], one_line(f"{name} {subject}"))

    def _on_result(self, result: Json) -> None:
        # Totals of the whole session. They include requests that are not streamed, as for compaction.
        inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        self.meter.reach(_usage(list(result.get("modelUsage", {}).values()), inputs, "outputTokens"))
        # A reply that the CLI gave up on for its shape is still a reply: it is repaired outside.
        if result["is_error"] and result["subtype"] != "error_max_structured_output_retries":
            words = result.get("result") or "; ".join(result.get("errors", ())) or result["subtype"]
            status = result.get("api_error_status")
            self.error = f"status {status}: {words}" if status else words
            return
        self.finished = True
        if result.get("structured_output") is not None:
            self.text = json.dumps(result["structured_output"], ensure_ascii=False)


def _usage(records: list[Json], inputs: tuple[str, ...], output: str) -> Usage:
    """Anthropic lists cached tokens beside the input tokens, not among them."""
    return Usage(
        sum(record.get(name, 0) for record in records for name in inputs),
        sum(record.get(output, 0) for record in records),
    )
