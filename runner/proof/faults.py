"""Deliberate faults: small edits that compile, keep the type of each value, and make the code wrong."""

import re
from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum

from msgspec import Struct
from tree_sitter import Node

from runner.languages.code_syntax import CodeSyntax, Edit, Value, parts_of
from runner.languages.syntax import text_of
from runner.proof.source import Statement, apply_edits

_OTHER_OPERATOR = {
    "+": "-",
    "-": "+",
    "*": "+",
    "/": "*",
    "//": "*",
    "%": "*",
    "**": "*",
    "<<": ">>",
    ">>": "<<",
    "+=": "-=",
    "-=": "+=",
    "*=": "+=",
    "|": "&",
    "&": "|",
    "|=": "&=",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
    "??": "&&",
}
_OTHER_LIMIT = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OTHER_TRUTH = {"True": "False", "False": "True", "true": "false", "false": "true"}
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "**"}
_LARGE_NUMBER = 1000


class Kind(IntEnum):
    """In the order in which they are tried. The first are the hardest for a real check to miss."""

    RESULT = 1  # another value is returned
    GUARD = 2  # a branch is never taken
    CONDITION = 3  # the other branch is taken
    STORED = 4  # another value is stored
    OMISSION = 5  # a call is left out
    OPERATOR = 6
    LITERAL = 7
    LIMIT = 8  # such as `<` for `<=`
    MESSAGE = 9


class Fault(Struct, frozen=True):
    statement: Statement
    kind: Kind
    node: Node
    text: str  # in place of the node

    @property
    def path(self) -> str:
        return self.statement.unit.file.path

    @property
    def edit(self) -> Edit:
        return Edit(self.node.start_byte, self.node.end_byte, self.text)

    @property
    def key(self) -> tuple[str, str, int, int, str]:
        """It stays the same while its unit does, wherever that is in its file."""
        unit = self.statement.unit
        start = unit.node.start_byte
        return self.path, unit.text, self.node.start_byte - start, self.node.end_byte - start, self.text

    @property
    def is_blatant(self) -> bool:
        """Whether it is surely wrong. A buffer's size or a limit can often change and do no harm."""
        if self.statement.unit.is_function:
            return self.kind <= Kind.OPERATOR and self.kind is not Kind.GUARD
        return self.kind is Kind.LITERAL

    def applied(self) -> str:
        return apply_edits(self.statement.unit.file.text, [self.edit])


def faults_in(statements: Mapping[Statement, Collection[Value]]) -> list[Fault]:
    """The faults of statements, each with the values that it gave in a run. Kinds take turns."""
    by_kind: dict[Kind, list[Fault]] = {}
    for statement, seen in statements.items():
        edits = set()
        for fault in _faults(statement, seen):
            if fault.edit not in edits:
                edits.add(fault.edit)
                by_kind.setdefault(fault.kind, []).append(fault)
    # The last `return` of a function is mostly its main one.
    by_kind.get(Kind.RESULT, []).sort(key=lambda fault: -fault.statement.line)
    turns = [(turn, kind, fault) for kind, own in by_kind.items() for turn, fault in enumerate(own)]
    return [
        fault for _, _, fault in sorted(turns, key=lambda each: (each[0] + each[1] // Kind.LITERAL, each[1]))
    ]


def _faults(statement: Statement, seen: Collection[Value]) -> Iterator[Fault]:
    syntax = statement.unit.file.syntax
    if statement.unit.is_function and statement is not statement.unit.parameters:
        yield from _wrong_values(statement, seen, syntax)
        if statement.node.type == "expression_statement" and parts_of(statement.node)[0].type in syntax.calls:
            text = syntax.omitted.replace("{}", text_of(statement.node))
            yield Fault(statement, Kind.OMISSION, statement.node, text)
    for node in statement.nodes:
        if node.type in syntax.branches and (condition := syntax.condition_of(node)):
            yield from _wrong_conditions(statement, condition, syntax)
        elif node.type in syntax.operations:
            yield from _wrong_operators(statement, node)
        elif node.type in syntax.literals and (other := _other_literal(node, syntax.literals[node.type])):
            is_message = statement.raises and syntax.literals[node.type] is Value.TEXT
            yield Fault(statement, Kind.MESSAGE if is_message else Kind.LITERAL, node, other)


def _wrong_values(statement: Statement, seen: Collection[Value], syntax: CodeSyntax) -> Iterator[Fault]:
    for product in syntax.products(statement.node):
        kind = Kind.RESULT if product.is_returned else Kind.STORED
        for value in [product.value] if product.value else sorted(seen):
            for template in syntax.wrong_values.get(value, ()):
                text = _OTHER_TRUTH.get(text_of(product.node)) or _filled(template, product.node, syntax)
                yield Fault(statement, kind, product.node, text)


def _wrong_conditions(statement: Statement, condition: Node, syntax: CodeSyntax) -> Iterator[Fault]:
    yield Fault(statement, Kind.GUARD, condition, _filled(syntax.never, condition, syntax))
    operator = _operator(condition) if condition.type in syntax.operations else None
    if operator and text_of(operator) in syntax.opposites:
        yield Fault(statement, Kind.CONDITION, operator, syntax.opposites[text_of(operator)])
    else:
        negation = syntax.wrong_values[Value.TRUTH][0]
        yield Fault(statement, Kind.CONDITION, condition, _filled(negation, condition, syntax))


def _wrong_operators(statement: Statement, operation: Node) -> Iterator[Fault]:
    operator = _operator(operation)
    if operator is None:
        return
    joins_text = any("string" in each.type for each in parts_of(operation))
    for kind, others in (
        (Kind.OPERATOR, {} if joins_text else _OTHER_OPERATOR),
        (Kind.OPERATOR, statement.unit.file.syntax.opposites),
        (Kind.LIMIT, _OTHER_LIMIT),
    ):
        if other := others.get(text_of(operator)):
            yield Fault(statement, kind, operator, other)


def _operator(operation: Node) -> Node | None:
    return next((each for each in operation.children if not each.is_named), None)


def _other_literal(node: Node, value: Value) -> str | None:
    text = text_of(node)
    if value is Value.TRUTH:
        return _OTHER_TRUTH.get(text)
    if value is Value.TEXT:
        quoted = re.fullmatch(r"""(\w*)("{3}|'{3}|["']).*\2""", text, re.DOTALL)
        return f"{quoted[1]}{quoted[2]}wrong{quoted[2]}" if quoted else None
    if hexadecimal := re.fullmatch(r"0[xX]([\da-fA-F]{1,32})", text):
        return hex(int(hexadecimal[1], 16) ^ 1)
    whole = re.match(r"[1-9][\d_]{0,30}(?!\d)|0(?![\dxXoObB])", text)
    if whole is None:
        return None
    number = int(whole[0].replace("_", ""))
    # One more than a large number, such as a unit of time, is often as good as that number.
    return f"{number + 1 if number < _LARGE_NUMBER else number // 2}{text[whole.end() :]}"


def _filled(template: str, node: Node, syntax: CodeSyntax) -> str:
    """The template with the expression in it, in brackets unless it surely needs none."""
    text = text_of(node)
    if node.type in syntax.operations:
        binds_tightly = template.startswith("{} + ") and text_of(_operator(node)) in _ARITHMETIC
    else:
        is_call = node.type in syntax.calls and not text.startswith("await")
        binds_tightly = (
            is_call or node.type in syntax.tables or bool(re.fullmatch(r"""[\w.]+|"[^"]*\"""", text))
        )
    return template.replace("{}", text if binds_tightly and not text.startswith("&") else f"({text})")
