"""The tests of a source file, from the nodes that hold them and their groups."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from runner.languages.language import Definition

if TYPE_CHECKING:
    from tree_sitter import Node

# Each test keeps its own copy of its lines, so deep nesting would take memory without bound.
_MAX_NESTING = 50


class Block(NamedTuple):
    """A test or a group of tests, from the start of `first` to the end of `last`."""

    name: str
    is_test: bool
    first: Node
    last: Node


def definitions(source: str, blocks: Iterable[Block]) -> list[Definition]:
    """The tests among `blocks`, each with the names of the blocks around it."""
    lines = source.split("\n")

    @cache  # the tests on one line share its text
    def text(first_row: int, last_row: int) -> str:
        return "\n".join(lines[first_row : last_row + 1])

    found = []
    around: list[Block] = []
    for block in sorted(blocks, key=lambda block: block.first.start_byte):
        while around and around[-1].last.end_byte <= block.first.start_byte:
            around.pop()
        if len(around) == _MAX_NESTING:
            continue
        if block.is_test:
            first_row, last_row = block.first.start_point[0], block.last.end_point[0]
            groups = tuple(each.name for each in around if each.name)
            found.append(Definition(block.name, groups, first_row + 1, text(first_row, last_row)))
        around.append(block)
    return found
