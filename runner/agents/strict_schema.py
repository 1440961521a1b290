"""Converting a reply's schema to the subset that strict structured output accepts, and the reply back."""

import json
from typing import Any

from runner.agents.replies import json_blocks
from runner.model.codec import Json


def strict_schema(schema: Json) -> Json:
    """Every object closed and every field required, so that an optional field becomes one that may be null.

    `pattern` is left out, because a grammar applies it to the whole string. The engine still checks it.
    """
    strict = {key: value for key, value in schema.items() if key != "pattern"}
    if "items" in schema:
        strict["items"] = strict_schema(schema["items"])
    if "anyOf" in schema:
        strict["anyOf"] = list(map(strict_schema, schema["anyOf"]))
    if "properties" in schema:
        fields = {name: strict_schema(part) for name, part in schema["properties"].items()}
        for name in fields.keys() - schema.get("required", ()):
            fields[name] = _or_null(fields[name])
        strict |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return strict


def _or_null(schema: Json) -> Json:
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}


def without_nulls(text: str) -> str:
    """The text with the null fields of its JSON objects removed, as the original schema expects."""
    pieces, position = [], 0
    for block in json_blocks(text):
        if block.value is not None:
            pieces += [text[position : block.start], json.dumps(_pruned(block.value), ensure_ascii=False)]
            position = block.end
    return "".join([*pieces, text[position:]])


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(part) for key, part in value.items() if part is not None}
    if isinstance(value, list):
        return [_pruned(part) for part in value]
    return value
