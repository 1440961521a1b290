"""Parsing source with tree-sitter, which also gives a tree for source that does not compile.

The library and each grammar are imported when they are first used. Most commands parse nothing.
"""

from __future__ import annotations

import importlib
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query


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
