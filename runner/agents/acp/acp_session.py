"""A session with an ACP agent: opening it, prompting, and reading the usage."""

import json
from contextlib import closing, suppress

from acp import AGENT_METHODS, PROTOCOL_VERSION, RequestError

from runner.agents.acp.acp_connection import AcpConnection
from runner.agents.acp.acp_dialects import Dialect
from runner.agents.acp.acp_turn import AcpTurn
from runner.agents.protocol import AgentContext, AgentError, Observer, Turn
from runner.agents.provider_errors import agent_error
from runner.agents.spec import AgentSpec
from runner.model.budget import Usage
from runner.model.codec import Json
from runner.model.version import VERSION

_LOGIN_REQUIRED = -32000
_STOP_REASONS = {
    "max_tokens": "was given a context that is too long, or reached its limit of output",
    "max_turn_requests": "reached its limit of requests in one turn",
    "refusal": "refused to continue",
    "cancelled": "cancelled its turn",
}


class AcpSession:
    def __init__(
        self, spec: AgentSpec, context: AgentContext, dialect: Dialect, connection: AcpConnection
    ) -> None:
        self._spec, self._context, self._dialect, self._connection = spec, context, dialect, connection
        self._name = spec.command[0]
        self._id: str | None = None
        self._handle = context.handle
        self._can_continue = False

    async def reply(self, turn: Turn, observer: Observer) -> str:
        try:
            self._id = self._id or await self._open(observer)
            return await self._prompt(self._id, turn, observer)
        except RequestError as error:
            details = json.dumps(error.data) if error.data else ""
            code = "authentication required" if error.code == _LOGIN_REQUIRED else f"code {error.code}"
            raise agent_error(self._name, f"{error} {details}({code})") from error

    async def _open(self, observer: Observer) -> str:
        # The agent replays a session that it loads. Its old replies must not count as the new one.
        self._connection.listener = lambda method, params: observer.activity()
        client = {"name": "formation-runner", "version": VERSION}
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client}
        agent = await self._request("initialize", hello)
        if agent.get("protocolVersion") != PROTOCOL_VERSION:
            raise AgentError(f"{self._name} does not speak version {PROTOCOL_VERSION} of the protocol")
        method = _method_to_continue(agent)
        self._can_continue = method is not None
        params = {"cwd": str(self._context.workspace), "mcpServers": []}
        session: Json = {}
        if method and self._handle:
            earlier = {"sessionId": self._handle}
            with suppress(RequestError):  # agents delete old sessions, and every brief is complete
                session = await self._request(method, params | earlier) | earlier
        session = session or await self._request("session_new", params)
        if not isinstance(session.get("sessionId"), str):
            raise AgentError(f"{self._name} opened a session without an id")
        if self._spec.model and not self._dialect.model_by_argument:
            await self._choose_model(session)
        return str(session["sessionId"])

    async def _choose_model(self, session: Json) -> None:
        for option in session.get("configOptions") or ():
            if option.get("category") == "model":
                choice = {"sessionId": session["sessionId"], "configId": option["id"]}
                await self._request("session_set_config_option", choice | {"value": self._spec.model})
                return
        raise AgentError(f"{self._name} offers no choice of model: name it in `command` instead of `model`")

    async def _prompt(self, session: str, turn: Turn, observer: Observer) -> str:
        current = AcpTurn(self._name, self._context, turn, observer)
        self._connection.listener = current.receive
        with closing(current.tools):
            try:
                prompt = {"sessionId": session, "prompt": [{"type": "text", "text": turn.brief}]}
                result = await self._request("session_prompt", prompt)
            finally:
                self._connection.listener = lambda method, params: None
                observer.said(current.reply.text)
        if (used := usage_of(result.get("usage"), self._dialect)).total:
            observer.usage(used)
        if self._can_continue and session != self._handle:
            self._handle = session
            observer.session_named(session)
        if (reason := str(result.get("stopReason"))) != "end_turn":
            raise AgentError(f"{self._name} {_STOP_REASONS.get(reason, f'stopped ({reason})')}")
        current.reply.check_size()
        return current.reply.text

    async def _request(self, method: str, params: Json) -> Json:
        return await self._connection.request(AGENT_METHODS[method], params)


def _method_to_continue(agent: Json) -> str | None:
    match agent.get("agentCapabilities"):
        case {"sessionCapabilities": {"resume": {}}}:
            return "session_resume"
        case {"loadSession": True}:
            return "session_load"
    return None


def usage_of(record: object, dialect: Dialect) -> Usage:
    """Some agents include cached and thinking tokens in `input` and `output`, and some list them apart.

    The total shows which.
    """
    counts = record if isinstance(record, dict) else {}

    def count(name: str) -> int:
        value = counts.get(f"{name}Tokens")
        return value if type(value) is int and value > 0 else 0

    listed_apart = max(count("total") - count("input") - count("output"), 0)
    cached, thought = count("cachedRead") + count("cachedWrite"), count("thought")
    if dialect.total_omits_thinking:
        listed_apart = max(listed_apart, thought)
    thinking = thought if listed_apart in (thought, thought + cached) else 0
    return Usage(count("input") + listed_apart - thinking, count("output") + thinking)
