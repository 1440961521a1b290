"""The JSON routes. A POST takes its arguments from the query, from a JSON body, or from both."""

import json
from asyncio import to_thread
from collections.abc import Callable
from inspect import iscoroutinefunction
from itertools import chain
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.status import Status
from runner.model.text import encode_escaped
from runner.panel.context import PanelContext
from runner.panel.controls import Arguments, control, dismiss
from runner.service.runs import power, run_index
from runner.service.runs.ask import questions
from runner.service.runs.logs import read_logs
from runner.service.runs.office_documents import ALL, documents_of, resolve_scope

LARGEST_BODY = 256 << 10
_RECENT = 20


def state(panel: PanelContext, given: Arguments) -> Json:
    """The switch, the newest runs, and every older one that has not finished."""
    runs = enumerate(run_index.recent(panel.home))
    shown = [run for number, run in runs if number < _RECENT or not Status(run["status"]).finished]
    return {"power": power.is_on(panel.home), "runs": shown}


def memorials(panel: PanelContext, given: Arguments) -> Json:
    archive = run_index.archive(panel.home)
    return {"runs": list(map(run_index.summary, archive.runs)), "damaged": archive.damaged}


def run(panel: PanelContext, given: Arguments) -> Json:
    return panel.load(given.text("id")).result.data


def branch(panel: PanelContext, given: Arguments) -> Json | Response:
    loaded = panel.load(given.text("id"))
    scope = resolve_scope(loaded.state, given.text("scope") or ALL)
    documents = documents_of(loaded.state, scope)
    text = "\n".join(f"## {each.title}\n\n{each.text}\n" for each in documents)
    if given.text("format") == "text":
        return Response(encode_escaped(text), media_type="text/plain")
    return {
        "id": loaded.folder.id,
        "scope": scope,
        "text": text,
        "documents": [each.as_json() for each in documents],
        "questions": [each for each in questions(loaded.folder) if scope in (ALL, each["office"])],
    }


def log(panel: PanelContext, given: Arguments) -> Response:
    pieces = read_logs(panel.caller, panel.folder(given.text("id")).id, given.text("step"))
    first = next(pieces, "")  # a refusal must come before the status line has gone out
    return StreamingResponse(chain([first], pieces), media_type="text/plain")


async def ask(panel: PanelContext, given: Arguments) -> Json:
    loaded = await to_thread(panel.load, given.text("id"))
    office = resolve_scope(loaded.state, given.text("scope") or ALL)
    if given.flag("stop"):
        await panel.pending_questions.stop(loaded.folder.id, office)
    else:
        await panel.pending_questions.ask(loaded.folder.id, loaded.kind, office, given.text("question") or "")
    return {"id": loaded.folder.id, "scope": office}


def routes(panel: PanelContext) -> list[Route]:
    def route(method: str, handle: Callable[[PanelContext, Arguments], Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                given = Arguments(await _body(request) | dict(request.query_params))
                if iscoroutinefunction(handle):
                    answer = await handle(panel, given)
                else:
                    answer = await to_thread(handle, panel, given)
                return answer if isinstance(answer, Response) else _json(200, answer)
            except Exception as error:
                status, why = panel.explain(error)
                return _json(status, {"error": why})

        return Route(f"/{handle.__name__}", endpoint, methods=[method])

    gets = [route("GET", handle) for handle in (state, memorials, run, branch, log)]
    posts = [route("POST", handle) for handle in (control, dismiss, ask)]
    return gets + posts


def _json(status: int, content: Json) -> Response:
    return Response(
        encode_escaped(json.dumps(content, ensure_ascii=False)), status, media_type="application/json"
    )


async def _body(request: Request) -> Json:
    data = b""
    async for piece in request.stream():
        if len(data := data + piece) > LARGEST_BODY:
            raise Refused(f"the body is larger than the limit of {LARGEST_BODY >> 10} KB")
    try:
        body = json.loads(data or "{}")
    except (ValueError, RecursionError) as error:
        raise Refused(f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise Refused("the body must be a JSON object")
    return body
