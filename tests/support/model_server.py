"""A scripted model behind the Anthropic, OpenAI (Responses and Chat) and Gemini streaming APIs.

The first part of a request's path names a part in STAGE/script.json: a list of moves, one for each
request, the last one for good. A move is one of:

    {"call": NAME, "with": ARGUMENTS}   call a tool
    {"reply": OBJECT}                   answer in the way that the client asked for
    {"say": TEXT}                       answer with plain text
    {"fill": FIELDS}                    answer with the smallest value that fits the client's schema
    {"status": N, "message": TEXT}      refuse the request

With "unmetered": true, a move reports no usage. With "cut": true, its stream breaks off. With
"overloaded": true, an Anthropic stream ends in that error after its content. Each exchange is appended
to STAGE/exchanges.jsonl.

`model_server.py STAGE COMMAND…` is for a new network namespace: it brings loopback up, and serves on
PORT for as long as the command runs.
"""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8080
CACHED = 40  # of each request's input tokens


def anthropic(move, body, key, used):
    if "reply" in move and any(tool["name"] == "StructuredOutput" for tool in body.get("tools", ())):
        move = {"call": "StructuredOutput", "with": move["reply"]}
    if "call" in move:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": move["call"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move["with"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text_of(move)}
    # Here the cached tokens are listed beside the input tokens, and all are sent a second time at the end.
    usage = {
        "input_tokens": used["input"] - CACHED,
        "cache_read_input_tokens": CACHED - 10,
        "cache_creation_input_tokens": 10,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": body["model"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if "call" in move else "end_turn"},
            "usage": usage | {"output_tokens": used["output"]},
        },
        {"type": "message_stop"},
    ]


def responses(move, body, key, used):
    if "call" not in move:
        content = [{"type": "output_text", "text": text_of(move), "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
        deltas = [{"type": "response.output_text.delta", "delta": text_of(move), "content_index": 0}]
    else:
        item = {"type": "function_call", "name": move["call"], "arguments": json.dumps(move["with"])}
        item, deltas = item | {"call_id": f"call_{key}"}, []
    item |= {"id": f"item_{key}", "status": "completed"}
    response = {"id": f"resp_{key}", "object": "response", "created_at": 1, "model": body["model"]}
    usage = {
        "input_tokens": used["input"],
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": used["output"],
        "output_tokens_details": {"reasoning_tokens": 3},
        "total_tokens": used["input"] + used["output"],
    }
    opened = item | {"content": []} if deltas else item
    return [
        {"type": "response.created", "response": response | {"output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": opened},
        *(delta | {"item_id": item["id"], "output_index": 0} for delta in deltas),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {
            "type": "response.completed",
            "response": response | {"status": "completed", "output": [item], "usage": usage},
        },
    ]


def chat(move, body, key, used):
    if "call" in move:
        function = {"name": move["call"], "arguments": json.dumps(move["with"])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{key}", "type": "function", "function": function}]}
    else:
        delta = {"content": text_of(move)}
    chunk = {"id": f"chat_{key}", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    usage = {
        "prompt_tokens": used["input"],
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": used["output"],
        "total_tokens": used["input"] + used["output"],
    }
    finish = "tool_calls" if "call" in move else "stop"
    return [
        chunk | {"choices": [{"index": 0, "delta": delta | {"role": "assistant"}}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        *([] if move.get("unmetered") else [chunk | {"choices": [], "usage": usage}]),
    ]


def gemini(move, body, key, used):
    if "call" in move:
        part = {"functionCall": {"name": move["call"], "args": move["with"]}}
    else:
        part = {"text": text_of(move)}
    # Here the thinking is listed beside the output tokens.
    usage = {
        "promptTokenCount": used["input"],
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": used["output"] - 3,
        "thoughtsTokenCount": 3,
        "totalTokenCount": used["input"] + used["output"],
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


DIALECTS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
}


def text_of(move):
    return json.dumps(move["reply"]) if "reply" in move else move["say"]


def asked_schema(body):
    """The schema of an OpenAI request's structured output."""
    form = body.get("text", {}).get("format") or body.get("response_format", {}).get("json_schema") or {}
    return form.get("schema")


def is_strict(schema):
    """OpenAI takes only closed objects in which every property is required."""
    fields = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(fields)
    inner = [*fields.values(), *schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]
    return (closed or schema.get("type") != "object") and all(map(is_strict, inner))


def smallest_value(schema, given):
    if "anyOf" in schema:
        return smallest_value(schema["anyOf"][-1], given)
    match schema["type"]:
        case "object":
            return {
                name: given.get(name, smallest_value(part, given))
                for name, part in schema["properties"].items()
            }
        case "array":
            return [smallest_value(schema["items"], given)] * schema.get("minItems", 0)
        case "string":
            return schema.get("enum", ["scripted words"])[0]
    return {"boolean": True, "null": None}[schema["type"]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path, stage = self.path.partition("?")[0], self.server.stage
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        dialect = next((each for end, each in DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            return self.send_error(404)
        part, body = path.split("/")[1], json.loads(body)
        with self.server.lock:
            earlier = exchanges(stage)
            moves = json.loads((stage / "script.json").read_text())[part]
            move = moves[min(sum(each["part"] == part for each in earlier), len(moves) - 1)]
            if (schema := asked_schema(body)) and not is_strict(schema):
                move = {"status": 400, "message": "Invalid schema for response_format"}
            if "fill" in move:
                move = {"reply": smallest_value(schema, move["fill"])}
            used = {"input": 1000 + 100 * len(earlier), "output": 10 + len(earlier)}
            billed = None if "status" in move or move.get("unmetered") else used
            record = {"part": part, "path": path, "headers": dict(self.headers), "body": body, "used": billed}
            with open(stage / "exchanges.jsonl", "a") as log:
                print(json.dumps(record), file=log)
        if "status" in move:
            error = {"type": "error", "code": move.get("code", move["status"]), "message": move["message"]}
            refusal = json.dumps({"type": "error", "error": error})
            return self.answer(move["status"], "application/json", refusal)
        events = dialect(move, body, len(earlier), used)
        if move.get("overloaded"):
            events[-2:] = [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]
        named = ((f"event: {each['type']}\n" if "type" in each else "", each) for each in events)
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in named)
        return self.answer(200, "text/event-stream", stream, move.get("cut"))

    def do_GET(self):
        self.send_error(404)

    def answer(self, status, kind, text, cut=False):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode()[: len(text) // 2 if cut else None])

    def log_message(self, *arguments):
        pass


def exchanges(stage):
    log = stage / "exchanges.jsonl"
    return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []


@contextmanager
def serving(stage, port=0):
    """Yields the server's address."""
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.stage, server.lock = stage, threading.Lock()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with serving(Path(sys.argv[1]), PORT):
        sys.exit(subprocess.run(sys.argv[2:]).returncode)
