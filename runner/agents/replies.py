"""Finding an agent's reply among its prose and any other JSON that it printed."""

import json
import math
import re
from collections.abc import Container, Iterator
from typing import Any

from msgspec import Struct

from runner.model.codec import Json

MAX_REPLY = 4 << 20
_MAX_DEPTH = 50
_OPENING = re.compile(r'\{\s*+"')
_KEY = re.compile(r'"(\w++)"\s*+:')
_FIELD = re.compile(r"""["'](\w++)["']\s*+:\s*+["']?(\w{1,20}+)["']?\s*+(?:[,}]|$)""")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)


class JsonBlock(Struct, frozen=True):
    """A top-level object in a text. `value` is None if it is cut off or is not valid JSON."""

    start: int
    end: int
    value: Json | None


class ParsedReply(Struct, frozen=True):
    reply: Json | None
    others: tuple[Json, ...]  # further objects that have keys of the reply, in order
    prose: str  # the text outside all of those


def identifying_keys(schema: Json) -> list[str]:
    """The required keys, except constants: `role` is also a key of any chat log."""
    fields = schema.get("properties", {})
    return [key for key in schema["required"] if len(fields.get(key, {}).get("enum", ())) != 1]


def parse_reply(text: str, schema: Json) -> ParsedReply:
    """The reply is the last object with all of the schema's identifying keys, or else with some."""
    keys = set(identifying_keys(schema))
    candidates: list[Json] = []
    complete: Json | None = None
    partial: Json | None = None
    unrelated: Json | None = None
    prose, position = [], 0
    for block in json_blocks(text):
        if block.value is None:
            # A broken object with such a key is a correction. What it corrects must not count as the reply.
            if not keys.isdisjoint(_KEY.findall(text, block.start, block.end)):
                complete = partial = unrelated = None
        elif keys.isdisjoint(block.value):
            unrelated = block.value
        else:
            candidates.append(block.value)
            partial = block.value
            if keys.issubset(block.value):
                complete = block.value
            prose.append(text[position : block.start])
            position = block.end
    # An unrelated object is no valid reply, but the repair turn can then name the keys that it lacks.
    reply = complete or partial or unrelated
    others = tuple(each for each in candidates if each is not reply)
    return ParsedReply(reply, others, "\n".join([*prose, text[position:]]))


def legible_fields(text: str, keys: Container[str]) -> dict[str, str]:
    """The one-word values that can still be read in a reply that is cut off, or is not valid JSON."""
    return {key: word for key, word in _FIELD.findall(text) if key in keys}


def json_blocks(text: str) -> Iterator[JsonBlock]:
    """An object inside a broken one is only a part of it, and is not listed."""
    position = 0
    while opening := _OPENING.search(text, position):
        start = opening.start()
        position = _closing(text, start) or _next_block(text, opening.end())
        yield JsonBlock(start, position, _decode(text[start:position]))


def _closing(text: str, start: int) -> int | None:
    """Where the braces that open at `start` balance."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token.group(), 0)
        if depth == 0:
            return token.end()
    return None


def _next_block(text: str, start: int) -> int:
    """After an object that never closes, only one that begins a line can be top-level."""
    found = text.rfind("\n{", start)
    return len(text) if found < 0 else found


def _finite(text: str) -> float:
    """NaN, Infinity and 1e999 could not be written back as JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _unambiguous(pairs: list[tuple[str, Any]]) -> Json:
    """Of two verdicts in one object, the later would silently win."""
    fields = dict(pairs)
    if len(fields) < len(pairs) and any(fields[key] != value for key, value in pairs):
        raise ValueError("a key has two different values")
    return fields


_DECODER = json.JSONDecoder(
    strict=False, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_unambiguous
)


def _decode(candidate: str) -> Json | None:
    try:
        value: Json = _DECODER.decode(candidate)
    except (ValueError, RecursionError):
        return None
    return value if _depth_within(value, _MAX_DEPTH) else None


def _depth_within(value: Any, limit: int) -> bool:
    if limit == 0:
        return False
    if isinstance(value, dict):
        value = list(value.values())
    return not isinstance(value, list) or all(_depth_within(child, limit - 1) for child in value)
