"""What JSON Schema cannot say about texts: durations, patterns, globs, and references to inputs."""

import re
import warnings
from collections.abc import Mapping

from runner.document.inputs import REFERENCE, fill, variable
from runner.document.schemas import child_schema, takes_text
from runner.document.sources import MAX_BYTES
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.duration import parse_duration
from runner.model.errors import Problem
from runner.model.text import suggestion


def text_problems(item: Item, schema: Json | None, inputs: Mapping[str, str]) -> list[Problem]:
    """Each text is judged as it will be once `inputs` are filled in."""
    if schema is None:
        return []
    if isinstance(item.value, str):
        message = takes_text(schema) and (
            _reference_error(item.value, schema, inputs) or _syntax_error(item.value, schema, inputs)
        )
        return [Problem(item.place, message)] if message else []
    children = [(each, child_schema(schema, key)) for key, each in item.entries.items()]
    children += [(each, schema.get("items")) for each in item.items]
    return [problem for each, part in children for problem in text_problems(each, part, inputs)]


def _reference_error(text: str, schema: Json, inputs: Mapping[str, str]) -> str | None:
    names = REFERENCE.findall(text) if schema.get("x-text") != "literal" else []
    for name in names:
        if "x-shorthand" in schema or schema.get("x-text") == "command":
            return (
                f'a command is never templated, so that an input cannot run as code. Use "${variable(name)}".'
            )
        if name not in inputs:
            return f"there is no input '{name}'. {suggestion(name, inputs)}"
    if sum(len(inputs[name]) for name in names) > MAX_BYTES:
        return f"with its inputs filled in, this text is past the limit of {MAX_BYTES >> 20} MiB"
    if names and "pattern" in schema and not fill(text, inputs).strip():
        return f"this cannot be empty, but the input '{names[0]}' is"
    return None


def _syntax_error(text: str, schema: Json, inputs: Mapping[str, str]) -> str | None:
    match schema.get("x-text"):
        case "duration":
            try:
                parse_duration(text)
            except ValueError as error:
                return str(error)
        case "regex":
            try:
                with warnings.catch_warnings(action="ignore"):
                    re.compile(fill(text, inputs, re.escape))
            except (re.error, RecursionError, OverflowError) as error:
                return f"not a valid regular expression: {error}"
        case "glob" if text.strip():
            from runner.model.globs import is_glob

            if not is_glob(glob := fill(text, inputs)):
                return f"'{glob}' is not a glob in gitignore syntax, and would match nothing"
    return None
