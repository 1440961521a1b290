"""Parsing source with tree-sitter, which also gives a tree for source that does not compile.

The library and each grammar are imported when they are first used. Most commands parse nothing.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from runner.languages.language import Definition

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

# Each test keeps its own copy of its lines, so deep nesting would take memory without bound.
_MAX_NESTING = 50


class Grammar(NamedTuple):
    module: str
    function: str = "language"

    def parse(self, source: str) -> Node:
        from tree_sitter import Parser

        return Parser(_load(self)).parse(source_bytes(source)).root_node

    def find(self, root: Node, pattern: str) -> list[Node]:
        """The nodes that the query `pattern` captures as `@found`, in the order of the source."""
        from tree_sitter import QueryCursor

        nodes = QueryCursor(_query(self, pattern)).captures(root).get("found", [])
        return sorted(nodes, key=lambda node: node.start_byte)


@cache
def _load(grammar: Grammar) -> Language:
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(grammar.module), grammar.function)())


@cache
def _query(grammar: Grammar, pattern: str) -> Query:
    from tree_sitter import Query

    return Query(_load(grammar), pattern)


def source_bytes(source: str) -> bytes:
    """What the byte offsets of nodes refer to."""
    return source.encode("utf-8", "replace")


def text_of(node: Node | None) -> str:
    return node.text.decode("utf-8", "replace") if node and node.text else ""


def name_of(node: Node) -> str:
    return text_of(node.child_by_field_name("name"))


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
