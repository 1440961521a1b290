"""Finding an agent's JSON among its prose."""

import json
import math
import re
from collections.abc import Container
from typing import Any

from runner.model.codec import Json

MAX_REPLY = 4 << 20
_MAX_DEPTH = 50
_OPENING = re.compile(r'\{\s*+"')
_KEY = re.compile(r'"(\w++)"\s*+:')
_FIELD = re.compile(r"""["'](\w++)["']\s*+:\s*+["']?(\w{1,20}+)["']?\s*+(?:[,}]|$)""")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)


def _finite(text: str) -> float:
    """NaN, Infinity and 1e999 could not be written back as JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)


def last_object(text: str) -> Json | None:
    """The last top-level JSON object in `text`. An object inside a broken one is a mere part of it."""
    found: Json | None = None
    position = 0
    while opening := _OPENING.search(text, position):
        position = _closing(text, opening.start()) or _next_block(text, opening.end())
        candidate = text[opening.start() : position]
        # A broken object with a key of the last good one is a correction of it, not a code sample,
        # and what was corrected must not stand in for the reply.
        if (value := _decode(candidate)) or (found and not found.keys().isdisjoint(_KEY.findall(candidate))):
            found = value
    return found


def legible_fields(text: str, keys: Container[str]) -> dict[str, str]:
    """The one-word values that can still be read in a reply that is cut off, or is not quite JSON."""
    return {key: word for key, word in _FIELD.findall(text) if key in keys}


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


def _decode(candidate: str) -> Json | None:
    try:
        value: Json = _DECODER.decode(candidate)
    except (ValueError, RecursionError):
        return None
    return value if _depth_within(value, _MAX_DEPTH) else None


def _depth_within(value: Any, limit: int) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return limit > 0 and all(_depth_within(child, limit - 1) for child in children)
