"""YAML 1.2 to a located tree.

The tree is built from ruamel's events, not its constructors, so that limits apply before anything is
expanded, spellings survive, and a duplicate beside a merge key is still seen.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from runner.document.tree import Item
from runner.document.yaml_events import yaml_events
from runner.model.errors import InvalidDocument, Place, Problem

MAX_DEPTH = 100
MAX_NODES = 1_000_000
# A long text counts as several nodes, or a few aliases of it could fill the memory.
_CHARACTERS_PER_NODE = 64

_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9](_?[0-9]){0,99}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]{1,99}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")


def decode_text(name: str, data: bytes) -> str:
    try:
        # YAML and JSON tell UTF-8, -16 and -32 apart by the same rule.
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        before = data[: error.start]
        place = Place(name, before.count(b"\n") + 1, error.start - before.rfind(b"\n"))
        raise InvalidDocument([Problem(place, "this is not UTF-8 text; save the file as UTF-8")]) from None


def parse(name: str, text: str, problems: list[Problem]) -> Item:
    """Errors that leave the rest readable are added to `problems`; any other raises."""
    text = text.replace("\r", "\n")  # old Macintosh line ends
    builder = _Builder(name, text, problems)
    try:
        return builder.document()
    except MarkedYAMLError as error:
        place = builder.place(error.problem_mark or error.context_mark)
        message = f"not valid YAML: {error.problem or error.context}"
        if re.match(r"[ ?-]*\t", place.source[: place.column]):
            message = "a tab cannot indent in YAML; use spaces"
    except ReaderError as error:
        before = text[: error.position]
        place = Place(name, before.count("\n") + 1, error.position - before.rfind("\n"))
        message = f"the control character U+{error.character:04X} is not allowed in YAML"
    except (AssertionError, OverflowError, ValueError) as error:  # a %YAML version or \U escape that is none
        place, message = Place(name), f"not valid YAML: {error}"
    raise InvalidDocument([*problems, Problem(place, message)])


class _Builder:
    def __init__(self, name: str, text: str, problems: list[Problem]) -> None:
        self._name, self._text, self._problems = name, text, problems
        self._lines = text.split("\n")
        self._events: Iterator[Any] = iter(())
        self._anchors: dict[str, tuple[Item, int, int]] = {}  # each with its size and its height
        self._nodes = 0
        self._deepest = 0

    def place(self, mark: Any) -> Place:
        source = self._lines[mark.line] if mark.line < len(self._lines) else ""
        return Place(self._name, mark.line + 1, mark.column + 1, source)

    def document(self) -> Item:
        self._events = yaml_events(self._text)
        next(self._events)
        if not isinstance(next(self._events), events.DocumentStartEvent):
            raise self._fatal(Place(self._name), "the file is empty")
        root = self._item(next(self._events), 1)
        next(self._events)
        if isinstance(second := next(self._events), events.DocumentStartEvent):
            raise self._fatal(self.place(second.start_mark), "a file can hold only one document")
        return root

    def _item(self, event: Any, depth: int) -> Item:
        place = self.place(event.start_mark)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fatal(place, f"the alias *{event.anchor} names no anchor that ends before it")
            item, size, height = self._anchors[event.anchor]
            self._count(place, size, depth + height)
            return item
        nodes_before, deepest_before, self._deepest = self._nodes, self._deepest, depth
        self._count(place, 1, depth)
        if event.tag is not None and not str(event.tag).startswith("tag:yaml.org,2002:"):
            self._problems.append(Problem(place, "text that starts with ! is a YAML tag; put it in quotes"))
        if isinstance(event, events.ScalarEvent):
            item = self._scalar(event, place)
            self._count(place, len(event.value) // _CHARACTERS_PER_NODE, depth)
        elif isinstance(event, events.SequenceStartEvent):
            item = Item([self._item(each, depth + 1) for each in self._members()], place)
        else:
            item = Item(self._mapping(depth + 1), place)
        if event.anchor:
            self._anchors[event.anchor] = (item, self._nodes - nodes_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return item

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Item]:
        own: dict[str, Item] = {}
        merged: dict[str, Item] | None = None
        for event in self._members():
            key, value = self._item(event, depth), self._item(next(self._events), depth)
            name = key.value if key.spelling is None else key.spelling
            if not isinstance(name, str):
                self._problems.append(Problem(key.place, "a key must be text. Is a quote missing here?"))
            elif name in own:
                first = own[name].at_key.line
                self._problems.append(Problem(key.place, f"duplicate key '{name}', first on line {first}"))
            else:
                own[name] = value._replace(key_place=key.place)
                if key.spelling == "<<":
                    merged = self._merge(value)
        return own if merged is None else merged | {key: item for key, item in own.items() if key != "<<"}

    def _merge(self, value: Item) -> dict[str, Item]:
        sources = value.value if isinstance(value.value, list) else [value]
        if not all(isinstance(source.value, dict) for source in sources):
            self._problems.append(Problem(value.place, "<< takes a mapping, or a list of mappings"))
        return {key: item for source in reversed(sources) for key, item in source.entries.items()}

    def _scalar(self, event: Any, place: Place) -> Item:
        text = event.value
        if event.style == '"':
            # JSON spells a character beyond U+FFFF as two escapes.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            if "\0" in text:
                self._problems.append(Problem(place, "text cannot hold a NUL character"))
        if event.style or str(event.tag).endswith(":str"):
            return Item(text, place)
        return Item(_resolve(text), place, text)

    def _count(self, place: Place, nodes: int, depth: int) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._fatal(place, f"the document is nested deeper than the limit of {MAX_DEPTH} levels")
        if self._nodes > MAX_NODES:
            raise self._fatal(
                place, f"with its aliases expanded, this is past the limit of {MAX_NODES:,} nodes"
            )

    def _fatal(self, place: Place, message: str) -> InvalidDocument:
        return InvalidDocument([*self._problems, Problem(place, message)])


def _resolve(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text
