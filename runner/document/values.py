"""From valid data to the values that a run uses."""

import json
import re
from collections.abc import Mapping
from typing import Any

from runner.document.inputs import fill, mark_variables
from runner.document.schemas import child_schema
from runner.model.codec import Json
from runner.model.duration import parse_duration


def complete(value: Any, schema: Json, inputs: Mapping[str, str]) -> Any:
    """`value` with shorthands written out, defaults and inputs filled in, and durations in seconds."""
    value = _longhand(value, schema)
    if isinstance(value, dict):
        known = schema.get("properties", {})
        given = {key: part["default"] for key, part in known.items() if "default" in part} | value
        return {key: complete(each, child_schema(schema, key) or {}, inputs) for key, each in given.items()}
    if isinstance(value, list):
        return [complete(each, schema["items"], inputs) for each in value]
    if isinstance(value, float) and schema.get("type") == "integer":
        return int(value)
    if not isinstance(value, str):
        return value
    match schema.get("x-text"):
        case "duration":
            return parse_duration(value)
        case "command" | "literal":
            return value
        case "regex":
            return fill(value, inputs, re.escape)
        case "env":
            return fill(mark_variables(value), inputs)
    return fill(value, inputs)


def without_limits(value: Any, schema: Json, limits: dict[str, str], path: str = "") -> Any:
    """`value` without its timeouts and budgets, which go into `limits`: they may change before a resume."""
    value = _longhand(value, schema)
    if isinstance(value, list):
        return [without_limits(each, schema["items"], limits, f"{path}[{n}]") for n, each in enumerate(value)]
    if not isinstance(value, dict):
        return value
    fixed = {}
    for key, each in value.items():
        part, where = child_schema(schema, key) or {}, f"{path}.{key}".removeprefix(".")
        if part.get("x-adjustable"):
            limits[where] = each if isinstance(each, str) else json.dumps(each, sort_keys=True)
        else:
            fixed[key] = without_limits(each, part, limits, where)
    return fixed


def _longhand(value: Any, schema: Json) -> Any:
    if isinstance(value, str) and "x-shorthand" in schema:
        return {schema["x-shorthand"]: value}
    if value is True and "properties" in schema:
        return {}  # switched on, with every default
    return value
