"""Following one turn of an ACP agent, and holding its tool calls to the role's rights."""

import re

from acp import CLIENT_METHODS

from runner.agents.causes import unrestricted
from runner.agents.lines import Tail
from runner.agents.progress import OpenCalls
from runner.agents.protocol import AgentContext, AgentError, Observer
from runner.agents.replies import MAX_REPLY
from runner.agents.rights import may_write
from runner.model.codec import Json
from runner.model.text import one_line
from runner.store.files import as_bytes

_EDITING = ("edit", "delete", "move")
# The protocol has no kind of tool for starting an agent, so these are known by their names and titles.
_DELEGATING = re.compile(r"(task|agent|invoke_agent|spawn_agent)$|Delegating to agent ", re.IGNORECASE)


class AcpTurn:
    def __init__(self, who: str, context: AgentContext, observer: Observer) -> None:
        self._who, self._context, self._observer = who, context, observer
        self._known: dict[str, Json] = {}
        self._refused: set[str] = set()
        self.calls = OpenCalls(observer)
        self.said = Tail(MAX_REPLY)

    def receive(self, method: str, params: Json) -> Json | None:
        self._observer.activity()
        try:
            if method == CLIENT_METHODS["session_request_permission"]:
                return {"outcome": self._decide(self._note(params["toolCall"]), params["options"])}
            if method == CLIENT_METHODS["session_update"]:
                self._on_update(params["update"])
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise AgentError(
                f"{self._who} sent a {method} that does not fit the protocol ({error!r})"
            ) from error
        return None

    def _on_update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.said.feed(as_bytes(text))
                self._observer.activity(text)
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": key}:
                call = self._note(update)
                if call.get("status") not in ("completed", "failed"):
                    self.calls.begin(key, _title(call))
                    return
                self.calls.end(key)
                self.said.feed(b"\n")
                # Not before it has completed: some agents announce a call as running, and then ask.
                if call["status"] == "completed" and key not in self._refused:
                    self._check_unasked(call)

    def _note(self, update: Json) -> Json:
        """All that is known of a call. Each message carries only what has changed."""
        call = self._known.setdefault(update["toolCallId"], {})
        call |= {key: value for key, value in update.items() if value and key != "rawOutput"}
        return call

    def _decide(self, call: Json, options: list[Json]) -> Json:
        forbidden = _delegates(call) or call.get("kind") == "switch_mode" or self._oversteps(call)
        # Never "always": the agent would save that, and stop asking.
        wanted = "reject_once" if forbidden else "allow_once"
        chosen = next((option["optionId"] for option in options if option["kind"] == wanted), None)
        if forbidden or chosen is None:
            self._refused.add(call["toolCallId"])
            self.calls.end(call["toolCallId"])
            self._observer.activity(f"refused: {_title(call)}\n")
        return {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}

    def _oversteps(self, call: Json) -> bool:
        if call.get("kind") not in _EDITING:
            return False
        places = (*call.get("locations", ()), *call.get("content", ()))
        paths = [place["path"] for place in places if "path" in place]
        return (
            not all(may_write(self._context, path) for path in paths)
            if paths
            else self._context.scope.read_only
        )

    def _check_unasked(self, call: Json) -> None:
        if self._context.unrestricted_ok:
            return
        if _delegates(call):
            raise unrestricted(f"{self._who} started another agent without asking ({_title(call)})")
        if self._context.scope.read_only and self._oversteps(call):
            raise unrestricted(f"{self._who} edits without asking ({_title(call)}), so it is not read-only")


def _delegates(call: Json) -> bool:
    given = call.get("rawInput")
    names = (
        call.get("name"),
        None if call.get("kind") not in (None, "think", "other") else call.get("title"),
    )
    named = any(_DELEGATING.match(name) for name in names if name)
    return named or (isinstance(given, dict) and "subagent_type" in given)


def _title(call: Json) -> str:
    return one_line(call.get("title") or call.get("kind") or "a tool")
