"""Reply schemas in the narrow dialect of strict structured output, and replies back from it."""

import json
from typing import Any

from runner.agents.replies import last_object
from runner.model.codec import Json


def strict_schema(schema: Json) -> Json:
    """Every object closed and every field required, so that an optional field becomes one that may be null.

    `pattern` is left out, since a grammar takes it for the whole string. The contract still checks it.
    """
    strict = {key: value for key, value in schema.items() if key != "pattern"}
    if "items" in schema:
        strict["items"] = strict_schema(schema["items"])
    if "anyOf" in schema:
        strict["anyOf"] = list(map(strict_schema, schema["anyOf"]))
    if "properties" in schema:
        fields = {
            name: strict_schema(part) if name in schema.get("required", ()) else _or_null(strict_schema(part))
            for name, part in schema["properties"].items()
        }
        strict |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return strict


def _or_null(schema: Json) -> Json:
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}


def without_nulls(text: str) -> str:
    """The reply with its unused optional fields absent, as the original schema has them."""
    reply = last_object(text)
    return text if reply is None else json.dumps(_pruned(reply), ensure_ascii=False)


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(part) for key, part in value.items() if part is not None}
    return list(map(_pruned, value)) if isinstance(value, list) else value
