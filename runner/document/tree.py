"""A parsed document in which every value still knows where it was written, and how."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from runner.model.errors import Place


class Item(NamedTuple):
    """`value` is a scalar, a list of items, or a dict of them. Aliases share items, so none is mutated."""

    value: Any
    place: Place
    spelling: str | None = None  # of a plain scalar
    key_place: Place | None = None

    @property
    def at_key(self) -> Place:
        return self.key_place or self.place

    @property
    def entries(self) -> dict[str, "Item"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list["Item"]:
        return self.value if isinstance(self.value, list) else []

    def holding(self, value: Any) -> "Item":
        return Item(value, self.place, None, self.key_place)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        return self.value

    def places_of(self, key: str, value: str) -> Iterator[Place]:
        """Each place, at any depth, where `key` has this value."""
        if key in self.entries and self.entries[key].value == value:
            yield self.entries[key].place
        for child in (*self.entries.values(), *self.items):
            yield from child.places_of(key, value)

    def nearest(self, path: Iterable[str | int]) -> "Item":
        """The item at `path`, or the last one that exists on the way there."""
        item = self
        for step in path:
            if isinstance(step, int) and step < len(item.items):
                item = item.items[step]
            elif isinstance(step, str) and step in item.entries:
                item = item.entries[step]
            else:
                break
        return item
