"""Reading a tree as its schema means it: our spellings, and text where text is wanted."""

from runner.document.dialect import translate
from runner.document.schemas import child_schema, takes_text
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.roster import office_id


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
