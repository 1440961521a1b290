"""An `api` agent's conversation: ask the model, run the tools that it calls, and ask again."""

import asyncio
import random
import uuid
from dataclasses import replace

from pydantic import ValidationError, validate_call
from pydantic_ai import Tool, exceptions
from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from runner.agents.api.api_history import History
from runner.agents.api.api_tools import ToolError, Tools
from runner.agents.protocol import AgentContext, AgentError, Observer, Turn
from runner.agents.provider_errors import agent_error
from runner.agents.replies import identifying_keys, parse_reply
from runner.agents.strict_schema import strict_schema, without_nulls
from runner.model.budget import Usage
from runner.model.text import encode_escaped
from runner.terminal.supervisor import CannotStart

MAX_REQUESTS = 500  # in one turn: without a budget, a model in a loop would never stop spending
# Seconds before each retry of one request. The provider's library also retries twice, quickly.
RETRY_DELAYS = (1, 2, 4, 8, 16, 30, 60, 60)
_LONGEST_RETRY_AFTER = 300
_TEMPORARY_ERRORS = (
    exceptions.ModelConnectionError,
    exceptions.ModelEmptyResponseError,
    exceptions.ModelRateLimitError,
    exceptions.ModelServerError,
    exceptions.ModelUnavailableError,
)
_ASK_FOR_REPLY = "Now send the JSON object that you were asked for, and nothing else."


class ApiSession:
    def __init__(self, model: Model, context: AgentContext, name: str) -> None:
        self._model, self._context, self._name = model, context, name
        self._has_handle = context.handle is not None
        self._history = History(context.session_dir / "messages.json", continued=self._has_handle)
        self._interrupted_replies = ""

    async def reply(self, turn: Turn, observer: Observer) -> str:
        tools = Tools(self._context, turn.citations)
        definitions = [Tool(tool, strict=False).tool_def for tool in tools.by_name.values()]
        parameters = ModelRequestParameters(function_tools=definitions)
        self._history.begin_turn(_encodable(turn.brief))
        if not self._has_handle:
            # Now, so that a later turn has the history even if this one fails.
            self._has_handle = True
            observer.session_named(str(uuid.uuid4()))
        self._interrupted_replies = ""
        text = await self._run_tools(tools, parameters, observer)
        if not _is_reply(text, turn):
            text += "\n" + await self._ask_for_format(turn, parameters, observer)
        # Earlier words stay in the text, because they may contain a refusal that the last reply leaves out.
        return self._interrupted_replies + text

    async def _run_tools(self, tools: Tools, parameters: ModelRequestParameters, observer: Observer) -> str:
        for _ in range(MAX_REQUESTS):
            response = await self._request(parameters, ModelSettings(), observer)
            if not response.tool_calls:
                self._history.add(response)
                return response.text or ""
            results = [
                m.ToolReturnPart(call.tool_name, await _call(tools, call, observer), call.tool_call_id)
                for call in response.tool_calls
            ]
            self._history.add(response, m.ModelRequest(results))
        raise AgentError(f"{self._name} was still calling tools after {MAX_REQUESTS} requests")

    async def _ask_for_format(
        self, turn: Turn, parameters: ModelRequestParameters, observer: Observer
    ) -> str:
        """A request of its own, because small servers call no tool when they are also given a format."""
        if self._model.profile.get("supports_json_schema_output"):
            output = OutputObjectDefinition(strict_schema(turn.schema), name="reply", strict=True)
            parameters = replace(parameters, output_mode="native", output_object=output)
        self._history.add(m.ModelRequest([m.UserPromptPart(_ASK_FOR_REPLY)]))
        response = await self._request(parameters, ModelSettings(tool_choice="none"), observer)
        response.parts = [part for part in response.parts if not isinstance(part, m.ToolCallPart)]
        self._history.add(response)
        return without_nulls(response.text or "")

    async def _request(
        self, parameters: ModelRequestParameters, settings: ModelSettings, observer: Observer
    ) -> m.ModelResponse:
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                return await self._stream(parameters, settings, observer)
            except exceptions.ModelContextWindowExceededError as error:
                if not self._history.shrink_after_refusal():
                    raise agent_error(self._name, str(error)) from error
            except _TEMPORARY_ERRORS as error:
                delay = next(delays, None)
                if delay is None or (error.retry_after or 0) > _LONGEST_RETRY_AFTER:
                    raise agent_error(self._name, str(error)) from error
                # The random part keeps parallel roles from all retrying at the same moment.
                seconds = max(delay * random.uniform(0.75, 1.25), error.retry_after or 0)
                with observer.tool_call(f"retrying in {seconds:.0f}s after: {error}"):
                    await asyncio.sleep(seconds)
            except (exceptions.AgentRunError, exceptions.UserError) as error:
                raise agent_error(self._name, str(error)) from error

    async def _stream(
        self, parameters: ModelRequestParameters, settings: ModelSettings, observer: Observer
    ) -> m.ModelResponse:
        async with model_request_stream(
            self._model,
            list(self._history.messages),
            model_settings=settings | ModelSettings(cache=True),
            model_request_parameters=parameters,
        ) as stream:
            try:
                async for event in stream:
                    observer.activity(_new_text(event))
            except exceptions.ModelAPIError:
                # Braces would make this look like the start of an object that contains the next reply.
                self._interrupted_replies += (stream.get().text or "").replace("{", "") + "\n"
                raise
            finally:  # a request that is cut off has been paid for too
                response = stream.get()
                observer.said(response.text or "")
                used = Usage(response.usage.input_tokens, response.usage.output_tokens)
                if used.total:
                    observer.usage(used)
        if response.text:
            observer.activity("\n")
        return response


async def _call(tools: Tools, call: m.ToolCallPart, observer: Observer) -> str:
    """The tool's result, or what was wrong with the call."""
    offered = tools.by_name
    try:
        if call.tool_name not in offered:
            raise ToolError(f"there is no tool {call.tool_name}. Yours are: {', '.join(offered)}")
        arguments = call.args_as_dict()
        subject = arguments.get("command") or arguments.get("text") or arguments.get("path") or ""
        with observer.tool_call(f"{call.tool_name} {subject}"):
            return _encodable(await validate_call(offered[call.tool_name])(**arguments))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return f"Error: the arguments are wrong. {'; '.join(problems)}"
    except (ToolError, CannotStart, OSError, ValueError) as error:
        return _encodable(f"Error: {error}")


def _is_reply(text: str, turn: Turn) -> bool:
    """An incomplete reply goes to the engine's repair turn. In that turn, it must be complete."""
    reply = parse_reply(text, turn.schema).reply or {}
    if turn.kind == "repair":
        return all(key in reply for key in turn.schema["required"])
    return any(key in reply for key in identifying_keys(turn.schema))


def _new_text(event: m.ModelResponseStreamEvent) -> str:
    match event:
        case m.PartStartEvent(part=m.TextPart(content=text)):
            return text
        case m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=text)):
            return text
    return ""


def _encodable(text: str) -> str:
    return encode_escaped(text).decode()
