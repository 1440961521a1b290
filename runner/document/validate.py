"""JSON Schema's findings, in plain words and with their places."""

from collections.abc import Iterator

from jsonschema import Draft202012Validator, ValidationError

from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.text import one_line, suggestion

_TYPES = {
    "string": "text",
    "object": "a mapping",
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
}


def schema_problems(root: Item, schema: Json) -> Iterator[Problem]:
    for error in Draft202012Validator(schema).iter_errors(root.plain()):
        yield from _explain(error, root.nearest(error.absolute_path))


def _explain(error: ValidationError, item: Item) -> Iterator[Problem]:
    assert isinstance(error.schema, dict)
    subject = error.json_path.removeprefix("$.") if error.absolute_path else "the document"
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in item.entries.keys() - known:
            yield Problem(item.entries[key].at_key, _unknown_key(key, item, error.schema, subject))
    elif error.validator == "required":
        for key in set(error.schema["required"]) - item.entries.keys():
            yield Problem(item.place, f"{subject} needs the key '{key}'")
    elif "propertyNames" in error.relative_schema_path:
        name = str(error.instance)
        hint = suggestion(name, _english(error.schema)) if "enum" in error.schema else ""
        yield Problem(item.entries[name].at_key, f"'{name}' is not a valid name in {subject}. {hint}".strip())
    else:
        empty = item.spelling == "" or item.value == ""
        yield Problem(item.at_key if empty else item.place, f"{subject} {_complaint(error, error.schema)}")


def _unknown_key(key: str, item: Item, schema: Json, subject: str) -> str:
    if "x-shorthand" in schema and len(item.entries) == 1 and " " in key:
        return f"unknown key '{key}'. A command that holds ': ' must be put in quotes."
    if key == "writes":
        return f"{subject} cannot have `writes`: only a formation's stages and a court's ministries write"
    if key == "keepAlive":
        return "only a pipeline's steps can have `keepAlive`"
    return f"unknown key '{key}'. {suggestion(key, schema['properties'])}"


def _complaint(error: ValidationError, schema: Json) -> str:
    limit, value = error.validator_value, one_line(str(error.instance), 60)
    match error.validator:
        case "type":
            types = [limit] if isinstance(limit, str) else schema["type"]
            implied = {"null", "number", "boolean"} if "string" in types else {"null"}
            return "must be " + " or ".join(_TYPES[each] for each in types if each not in implied)
        case "enum":
            return f"cannot be '{value}'. {suggestion(value, _english(schema))}"
        case "minimum":
            return f"must be at least {limit}, not {value}"
        case "maximum":
            return f"must be at most {limit}, not {value}"
        case "minItems":
            return "cannot be empty" if limit == 1 else f"needs at least {limit} entries"
        case "uniqueItems":
            return "names an entry twice"
        case "pattern":
            return f"cannot be '{value}'" if value else "cannot be empty"
    return f"is not valid: {error.message}"


def _english(schema: Json) -> list[str]:
    return [name for name in schema["enum"] if name.isascii()]
