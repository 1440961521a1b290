"""Following one turn of an ACP agent, and checking its tool calls against the role's rights."""

import re

from acp import CLIENT_METHODS
from msgspec import Struct

from runner.agents.permissions import may_write
from runner.agents.progress import RunningTools
from runner.agents.protocol import AgentContext, AgentError, Observer, Turn
from runner.agents.provider_errors import cannot_restrict
from runner.agents.reply_buffer import ReplyBuffer
from runner.model.codec import Json
from runner.model.text import encode_escaped

_EDITING_KINDS = ("edit", "delete", "move")
# The protocol has no kind of tool for starting an agent, so these tools are recognised by name or title.
_STARTS_AGENT = re.compile(r"(task|agent|invoke_agent|spawn_agent)$|Delegating to agent ", re.IGNORECASE)


class ToolCall(Struct):
    id: str
    kind: str = ""
    name: str = ""
    title: str = ""
    status: str = ""
    paths: frozenset[str] = frozenset()
    names_subagent: bool = False
    refused: bool = False

    def update(self, message: Json) -> None:
        """Each message has only the fields that changed."""
        self.kind = message.get("kind") or self.kind
        self.name = message.get("name") or self.name
        self.title = message.get("title") or self.title
        self.status = message.get("status") or self.status
        places = [*(message.get("locations") or ()), *(message.get("content") or ())]
        self.paths |= {place["path"] for place in places if "path" in place}
        arguments = message.get("rawInput")
        self.names_subagent |= isinstance(arguments, dict) and "subagent_type" in arguments

    @property
    def description(self) -> str:
        return self.title or self.kind or "a tool"

    @property
    def starts_agent(self) -> bool:
        if self.names_subagent or _STARTS_AGENT.match(self.name):
            return True
        # The title of any other kind is a command or a path, which may well be "task".
        return self.kind in ("", "think", "other") and bool(_STARTS_AGENT.match(self.title))


class AcpTurn:
    def __init__(self, name: str, context: AgentContext, turn: Turn, observer: Observer) -> None:
        self._name, self._context, self._observer = name, context, observer
        self._calls: dict[str, ToolCall] = {}
        self.tools = RunningTools(observer)
        self.reply = ReplyBuffer(context.masker, turn.schema)

    def receive(self, method: str, params: Json) -> Json | None:
        self._observer.activity()
        try:
            if method == CLIENT_METHODS["session_request_permission"]:
                return {"outcome": self._answer(self._call(params["toolCall"]), params["options"])}
            if method == CLIENT_METHODS["session_update"]:
                self._on_update(params["update"])
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise AgentError(
                f"{self._name} sent a {method} that does not fit the protocol ({error!r})"
            ) from error
        return None

    def _on_update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.reply.feed(encode_escaped(text))
                self._observer.activity(text)
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": _}:
                call = self._call(update)
                if call.status not in ("completed", "failed"):
                    self.tools.begin(call.id, call.description)
                    return
                self.tools.end(call.id)
                self.reply.feed(b"\n")
                # Only once it has completed: some agents report a call as running, and then ask.
                if call.status == "completed" and not call.refused:
                    self._check_completed(call)

    def _call(self, message: Json) -> ToolCall:
        call = self._calls.setdefault(message["toolCallId"], ToolCall(message["toolCallId"]))
        call.update(message)
        return call

    def _answer(self, call: ToolCall, options: list[Json]) -> Json:
        forbidden = call.starts_agent or call.kind == "switch_mode" or self._is_forbidden_edit(call)
        # Never "always": the agent would save that, and stop asking.
        wanted = "reject_once" if forbidden else "allow_once"
        chosen = next((option["optionId"] for option in options if option["kind"] == wanted), None)
        if forbidden or chosen is None:
            call.refused = True
            self.tools.end(call.id)
            self._observer.activity(f"refused: {call.description}\n")
        if chosen is None:
            return {"outcome": "cancelled"}
        return {"outcome": "selected", "optionId": chosen}

    def _is_forbidden_edit(self, call: ToolCall) -> bool:
        context = self._context
        if call.kind not in _EDITING_KINDS:
            return False
        if not call.paths:
            return context.scope.read_only
        return not all(
            may_write(path, context.scope, context.workspace, context.scratch) for path in call.paths
        )

    def _check_completed(self, call: ToolCall) -> None:
        """A forbidden call that completed is one for which the agent did not ask."""
        if self._context.unsandboxed_fallback:
            return
        if call.starts_agent:
            raise cannot_restrict(f"{self._name} started another agent without asking ({call.description})")
        if self._context.scope.read_only and self._is_forbidden_edit(call):
            raise cannot_restrict(
                f"{self._name} edits without asking ({call.description}), so it is not read-only"
            )
