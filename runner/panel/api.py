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
from runner.panel.controls import Arguments, control, dismiss
from runner.panel.desk import Desk
from runner.service import listing, papers, power
from runner.service.asking import questions
from runner.service.logs import read_logs
from runner.store.files import as_bytes

LARGEST_BODY = 256 << 10
_RECENT = 20


def state(desk: Desk, given: Arguments) -> Json:
    """The switch, the newest runs, and every older one that has not finished."""
    runs = enumerate(listing.recent(desk.home))
    shown = [run for number, run in runs if number < _RECENT or not Status(run["status"]).finished]
    return {"power": power.is_on(desk.home), "runs": shown}


def memorials(desk: Desk, given: Arguments) -> Json:
    return {"runs": list(map(listing.summary, listing.recent(desk.home)))}


def run(desk: Desk, given: Arguments) -> Json:
    return desk.read(given.text("id")).result.data


def branch(desk: Desk, given: Arguments) -> Json | Response:
    reading = desk.read(given.text("id"))
    scope = papers.resolve_scope(reading.state, given.text("scope") or papers.ALL)
    documents = papers.papers(reading.state, scope)
    text = "\n".join(f"## {paper.title}\n\n{paper.text}\n" for paper in documents)
    if given.text("format") == "text":
        return Response(as_bytes(text), media_type="text/plain")
    return {
        "id": reading.folder.id,
        "scope": scope,
        "text": text,
        "documents": [paper.as_json() for paper in documents],
        "questions": [each for each in questions(reading.folder) if scope in (papers.ALL, each["office"])],
    }


def log(desk: Desk, given: Arguments) -> Response:
    pieces = read_logs(desk.caller, desk.folder(given.text("id")).id, given.text("step"))
    first = next(pieces, "")  # a refusal must come before the status line has gone out
    return StreamingResponse(chain([first], pieces), media_type="text/plain")


async def ask(desk: Desk, given: Arguments) -> Json:
    reading = await to_thread(desk.read, given.text("id"))
    office = papers.resolve_scope(reading.state, given.text("scope") or papers.ALL)
    if given.flag("stop"):
        await desk.audience.stop(reading.folder.id, office)
    else:
        await desk.audience.ask(reading.folder.id, reading.result.kind, office, given.text("question") or "")
    return {"id": reading.folder.id, "scope": office}


def routes(desk: Desk) -> list[Route]:
    def route(method: str, handle: Callable[[Desk, Arguments], Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                given = Arguments(await _body(request) | dict(request.query_params))
                answer = await (
                    handle(desk, given) if iscoroutinefunction(handle) else to_thread(handle, desk, given)
                )
                return answer if isinstance(answer, Response) else _json(200, answer)
            except Exception as error:
                status, why = desk.explain(error)
                return _json(status, {"error": why})

        return Route(f"/{handle.__name__}", endpoint, methods=[method])

    reading = [route("GET", handle) for handle in (state, memorials, run, branch, log)]
    return reading + [route("POST", handle) for handle in (control, dismiss, ask)]


def _json(status: int, content: Json) -> Response:
    return Response(as_bytes(json.dumps(content, ensure_ascii=False)), status, media_type="application/json")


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
