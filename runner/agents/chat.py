"""An `api` agent's conversation: ask the model, run the tools that it calls, and ask again."""

import uuid
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError, validate_call
from pydantic_ai import Tool, exceptions
from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from runner.agents.causes import failure
from runner.agents.protocol import AgentContext, AgentError, Observer, Turn
from runner.agents.replies import last_object
from runner.agents.strict import strict_schema, without_nulls
from runner.agents.toolbox import Toolbox, ToolError
from runner.model.budget import Usage
from runner.model.text import one_line
from runner.store.files import as_bytes, write_text
from runner.terminal.supervisor import CannotStart

MOST_REQUESTS = 500  # in one turn: a model in a loop must not spend for as long as no limit is set
_ASK_FOR_REPLY = "Now send the JSON object that you were asked for, and nothing else."

Tools = dict[str, Callable[..., Any]]


class Chat:
    def __init__(self, model: Model, context: AgentContext, who: str) -> None:
        self._model, self._context, self._who = model, context, who
        self._file = context.memory / "messages.json"
        self._messages: list[m.ModelMessage] = []
        self._named = bool(context.handle) and self._file.exists()
        if self._named:
            self._messages = m.ModelMessagesTypeAdapter.validate_json(self._file.read_bytes())

    async def reply(self, turn: Turn, observer: Observer) -> str:
        tools: Tools = {tool.__name__: tool for tool in Toolbox(self._context, turn.citations).tools}
        offered = [Tool(tool, strict=False).tool_def for tool in tools.values()]
        text = await self._work(turn.brief, tools, ModelRequestParameters(function_tools=offered), observer)
        if not _answers(text, turn):
            # Only now: given a format and tools at once, small servers call no tool.
            form = ModelRequestParameters(function_tools=offered)
            if self._model.profile.get("supports_json_schema_output"):
                shape = OutputObjectDefinition(strict_schema(turn.schema), name="reply", strict=True)
                form = ModelRequestParameters(
                    function_tools=offered, output_mode="native", output_object=shape
                )
            asking = [m.UserPromptPart(_ASK_FOR_REPLY)]
            response = await self._request(asking, form, ModelSettings(tool_choice="none"), observer)
            response.parts = [part for part in response.parts if not isinstance(part, m.ToolCallPart)]
            text = without_nulls(response.text or text)
        self._remember(observer)
        return text

    async def _work(self, brief: str, tools: Tools, form: ModelRequestParameters, observer: Observer) -> str:
        parts: list[m.ModelRequestPart] = [m.UserPromptPart(_encodable(brief))]
        for _ in range(MOST_REQUESTS):
            response = await self._request(parts, form, ModelSettings(), observer)
            if not response.tool_calls:
                return response.text or ""
            parts = [
                m.ToolReturnPart(call.tool_name, await _call(tools, call, observer), call.tool_call_id)
                for call in response.tool_calls
            ]
        raise AgentError(f"{self._who} was still calling tools after {MOST_REQUESTS} requests")

    async def _request(
        self,
        parts: list[Any],
        form: ModelRequestParameters,
        settings: ModelSettings,
        observer: Observer,
    ) -> m.ModelResponse:
        self._messages.append(m.ModelRequest(parts))
        try:
            async with model_request_stream(
                self._model,
                self._messages,
                model_settings=settings | ModelSettings(cache=True),
                model_request_parameters=form,
            ) as stream:
                try:
                    async for event in stream:
                        observer.activity(_new_text(event))
                finally:  # a request that is cut off has been paid for too
                    response = stream.get()
                    observer.said(response.text or "")
                    if (used := Usage(response.usage.input_tokens, response.usage.output_tokens)).total:
                        observer.usage(used)
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            raise failure(self._who, str(error)) from error
        observer.activity("\n" if response.text else "")
        self._messages.append(response)
        return response

    def _remember(self, observer: Observer) -> None:
        """Only whole turns are kept: a tool call without its result could not be sent again."""
        write_text(self._file, m.ModelMessagesTypeAdapter.dump_json(self._messages).decode())
        if not self._named:
            self._named = True
            observer.session_named(str(uuid.uuid4()))


async def _call(tools: Tools, call: m.ToolCallPart, observer: Observer) -> str:
    """The tool's result, or what was wrong with the call."""
    try:
        if call.tool_name not in tools:
            raise ToolError(f"there is no tool {call.tool_name}. Yours are: {', '.join(tools)}")
        given = call.args_as_dict()
        subject = given.get("command") or given.get("text") or given.get("path") or ""
        with observer.tool_call(one_line(f"{call.tool_name} {subject}")):
            return _encodable(await validate_call(tools[call.tool_name])(**given))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return f"Error: the arguments are wrong. {'; '.join(faults)}"
    except (ToolError, CannotStart, OSError, ValueError) as error:
        return _encodable(f"Error: {error}")


def _answers(text: str, turn: Turn) -> bool:
    """Any attempt at the reply is passed on, so that its verdict is held. A repair is the last chance."""
    reply = last_object(text) or {}
    enough = all if turn.kind == "repair" else any
    return enough(key in reply for key in turn.schema["required"])


def _new_text(event: m.ModelResponseStreamEvent) -> str:
    match event:
        case m.PartStartEvent(part=m.TextPart(content=text)):
            return text
        case m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=text)):
            return text
    return ""


def _encodable(text: str) -> str:
    return as_bytes(text).decode()
