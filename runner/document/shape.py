"""Reading a tree as its schema means it: our spellings, and text where text is wanted."""

import re
import warnings
from collections.abc import Collection

from runner.document.dialect import translate
from runner.document.inputs import REFERENCE, variable
from runner.document.schemas import child_schema, takes_text
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.duration import parse_duration
from runner.model.errors import Problem
from runner.model.roster import office_id
from runner.model.text import suggestion


def shape(item: Item, schema: Json | None, problems: list[Problem]) -> Item:
    if schema is None:
        return item
    if isinstance(item.value, dict):
        entries = translate(item.value, schema, problems).items()
        return item.holding({key: shape(each, child_schema(schema, key), problems) for key, each in entries})
    if isinstance(item.value, list):
        return item.holding([shape(each, schema.get("items"), problems) for each in item.value])
    if takes_text(schema) and item.spelling is not None:
        return item.holding(item.spelling)
    if "enum" in schema and isinstance(item.value, str):
        return item.holding(office_id(item.value))
    return item


def text_problems(item: Item, schema: Json | None, inputs: Collection[str]) -> list[Problem]:
    """What JSON Schema cannot say about texts: durations, patterns, and references to inputs."""
    if schema is None:
        return []
    if isinstance(item.value, str):
        reading = "command" if "x-shorthand" in schema else schema.get("x-text")
        fault = _text_fault(item.value, reading, inputs) if takes_text(schema) else None
        return [Problem(item.place, fault)] if fault else []
    children = [(each, child_schema(schema, key)) for key, each in item.entries.items()]
    children += [(each, schema.get("items")) for each in item.items]
    return [problem for each, part in children for problem in text_problems(each, part, inputs)]


def _text_fault(text: str, reading: str | None, inputs: Collection[str]) -> str | None:
    for name in REFERENCE.findall(text) if reading != "literal" else ():
        if reading == "command":
            return (
                "a command is never templated, so that an input cannot run as code. "
                f'Use "${variable(name)}" instead.'
            )
        if name not in inputs:
            return f"there is no input '{name}'. {suggestion(name, inputs)}"
    try:
        if reading == "duration":
            parse_duration(text)
        elif reading == "regex":
            with warnings.catch_warnings(action="ignore"):
                re.compile(REFERENCE.sub("x", text))
        elif reading == "glob":
            from runner.model.globs import Globs

            Globs([text])
    except (re.error, RecursionError, OverflowError) as error:
        return f"not a valid {'glob' if reading == 'glob' else 'regular expression'}: {error}"
    except ValueError as error:
        return str(error)
    return None
