"""The JSON Schemas: the one source of keys, defaults and descriptions."""

import json
from functools import cache
from typing import Any

from runner.document.shipped import folder_of
from runner.model.codec import Json


@cache
def schema(name: str) -> Json:
    """The schema with every `$ref` written out, so that it stands alone."""
    whole: Json = _inline({key: value for key, value in _file(name).items() if key != "$defs"}, name)
    return whole


@cache
def _file(name: str) -> Json:
    content: Json = json.loads((folder_of("runner.schemas") / f"{name}.json").read_bytes())
    return content


def _inline(part: Any, file: str) -> Any:
    if isinstance(part, list):
        return [_inline(item, file) for item in part]
    if not isinstance(part, dict):
        return part
    own = {key: _inline(value, file) for key, value in part.items() if key != "$ref"}
    if "$ref" not in part:
        return own
    other, _, name = part["$ref"].partition("#/$defs/")
    file = other.removesuffix(".json") or file
    base = _inline(_file(file)["$defs"][name], file)
    # `properties` beside a `$ref` add to those of its target.
    added = {"properties": base.get("properties", {}) | own["properties"]} if "properties" in own else {}
    return base | own | added


def child_schema(parent: Json, key: str) -> Json | None:
    found = parent.get("properties", {}).get(key, parent.get("additionalProperties"))
    return found if isinstance(found, dict) else None


def takes_text(part: Json) -> bool:
    return "string" in part.get("type", ())
