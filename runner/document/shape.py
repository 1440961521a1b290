"""Reading a tree as its schema means it: our spellings, and text where text is wanted."""

from runner.document.dialect import translate
from runner.document.schemas import child_schema, takes_text
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.roster import office_id

_NULL_WORDS = ("null", "Null", "NULL")


def shape(item: Item, schema: Json | None, problems: list[Problem]) -> Item:
    if schema is None:
        return item
    if isinstance(item.value, dict):
        return item.holding(_shape_mapping(item.value, schema, problems))
    if isinstance(item.value, list):
        return item.holding([shape(each, schema.get("items"), problems) for each in item.value])
    if takes_text(schema) and item.spelling is not None:
        if item.spelling in _NULL_WORDS:
            problems.append(_null_is_not_text(item))
        return item.holding(item.spelling)
    if "enum" in schema and isinstance(item.value, str):
        return item.holding(office_id(item.value))
    return item


def _shape_mapping(entries: dict[str, Item], schema: Json, problems: list[Problem]) -> dict[str, Item]:
    shaped = {}
    known = schema.get("properties", {})
    for key, item in translate(entries, schema, problems).items():
        if key in known and takes_text(known[key]):
            if item.spelling in _NULL_WORDS:
                continue  # programs that write JSON say this for a key that is absent
            if item.spelling == "~":  # YAML's null, but its author may mean the home folder
                problems.append(_null_is_not_text(item))
        shaped[key] = shape(item, child_schema(schema, key), problems)
    return shaped


def _null_is_not_text(item: Item) -> Problem:
    message = f"{item.spelling} means no value, and text is needed here. Remove it, or put it in quotes."
    return Problem(item.place, message)
