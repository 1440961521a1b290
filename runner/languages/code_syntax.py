"""What proof needs to know of a language: how to read its code, mark it, and put faults into it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from runner.languages.syntax import Grammar, name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class Value(StrEnum):
    """The type of a value, as far as it takes to give a wrong value of the same type."""

    NUMBER = "number"
    FRACTION = "fraction"  # where a whole number cannot be added to it
    TEXT = "text"
    BYTES = "bytes"
    TRUTH = "truth"
    SEQUENCE = "sequence"  # not empty
    MAPPING = "mapping"
    ERROR = "error"


class Edit(NamedTuple):
    """Text in place of some bytes of a source file."""

    start: int
    end: int
    text: str


class Product(NamedTuple):
    """An expression whose value a statement returns or stores."""

    node: Node
    value: Value | None = None  # None if only a run can tell
    is_returned: bool = True


def before(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.start_byte, text)


def after(node: Node, text: str) -> Edit:
    return Edit(node.end_byte, node.end_byte, text)


def parts_of(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    return [each for each in node.named_children if not each.is_extra] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


class CodeSyntax(ABC):
    """Sets hold the grammar's types of nodes. In a template, `{}` stands for the original code.

    A mark is a call that appends a line to a file: its number, the `Value` that it saw if any, the file or
    folder of the running test, and that test's name, with tabs between them. It writes each line once.
    If it cannot write, it makes the test fail, so that code is never taken for untested by mistake.
    """

    family: str  # tests in one language of a family run code in the others
    grammars: tuple[Grammar, ...]  # the first that finds no error is used

    # Reading.
    functions: frozenset[str]
    classes: frozenset[str] = frozenset()
    blocks: frozenset[str]  # their children are statements
    calls: frozenset[str] = frozenset({"call_expression"})
    branches: frozenset[str]  # they have a condition, and do not loop
    operations: frozenset[str]  # they have an operator between two operands
    literals: Mapping[str, Value]
    tables: frozenset[str]
    wrappers: frozenset[str] = frozenset({"parenthesized_expression"})  # they add nothing at run time
    annotations: frozenset[str] = frozenset()  # types, beside those in fields such as `type`
    constructions: frozenset[str] = frozenset()  # their `type` decides what happens at run time
    remarks: str = "(comment) @found"  # a query for where a check can be silenced
    bindings: str  # a query for the nodes that hold the names of parameters and variables

    # Patterns. Those for a statement match at its start.
    inert: str  # a statement that does nothing that a test should check, such as logging
    raises: str  # a statement that reports an error, so that its strings are messages
    invariant: str  # a statement that should never run
    excusing_guard: str  # in a condition or clause: for a platform, an interrupt, or an error passed on
    platform_file: str = r"(?!)"  # in a file's path and text, with a line break between them
    stub: str  # a statement that says that its function is not written yet
    silencer: str  # in a remark
    skipped_test: str  # in a test that is skipped, or expected to fail, wherever it runs
    missing_name: str  # in the failure of a test that uses what the code does not define

    # Faults.
    wrong_values: Mapping[Value, tuple[str, ...]]
    opposites: Mapping[str, str] = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
    never: str  # a template for a condition that does not hold
    omitted: str  # a template for a statement that does not run

    def parse(self, source: str) -> tuple[Grammar, Node] | None:
        for grammar in self.grammars:
            root = grammar.parse(source)
            if not root.has_error:
                return grammar, root
        return None

    def name_of(self, node: Node) -> str:
        """Of a function or a class."""
        return name_of(node)

    def lines_of_prose(self, source: str) -> set[int]:
        """The numbers of those that hold only a comment, or lie between the ends of a comment or a string."""
        parsed, lines = self.parse(source), source.split("\n")
        found: set[int] = set()
        waiting = [parsed[1]] if parsed else []
        while waiting:
            node = waiting.pop()
            first, last = node.start_point[0], node.end_point[0]
            if node.is_extra or self.literals.get(node.type) is Value.TEXT:
                found.update(range(first + 2, last + 1))
                if node.is_extra and lines[first].strip() == text_of(node).partition("\n")[0].strip():
                    found.add(first + 1)
            else:
                waiting += node.children
        return found

    def is_statement(self, node: Node, parent: Node) -> bool:
        return parent.type in self.blocks and node.is_named and not node.is_extra

    def condition_of(self, branch: Node) -> Node | None:
        return branch.child_by_field_name("condition")

    def is_abstract(self, function: Node) -> bool:
        """Whether it is there to be replaced, so that it may be empty."""
        return any(each.type in self.classes for each in ancestors(function))

    def can_mark(self, function: Node) -> bool:
        return True

    def examples(self, root: Node) -> dict[str, str]:
        """The documentation that runs as tests, by the name of what it describes."""
        return {}

    @abstractmethod
    def constants(self, root: Node) -> Iterator[tuple[str, Node]]:
        """The name and the value of each variable at the top level."""

    @abstractmethod
    def products(self, statement: Node) -> Iterator[Product]: ...

    @abstractmethod
    def mark(self, statement: Node, number: int, recorder: str) -> Iterator[Edit]:
        """Edits that call the function `recorder` whenever the statement starts."""

    @abstractmethod
    def define_recorder(self, root: Node, functions: list[Node], recorder: str, log: str) -> Iterator[Edit]:
        """Edits that define it for these functions of a file. `log` is a path, as a JSON string."""

    @abstractmethod
    def is_failed_check(self, failure: str) -> bool:
        """Whether a test failed by a check of its own. Otherwise it crashed."""
