"""Reading, marking and breaking Java code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.languages.code_syntax import CodeSyntax, Edit, Product, Value, after, ancestors, before, parts_of
from runner.languages.syntax import Grammar, name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

GRAMMAR = Grammar("tree_sitter_java")

# Full names, since the project may have a class of its own called `String` or `Error`.
_RECORDER = """
final class RECORDER {
    private static final java.util.Set<java.lang.Integer> SEEN = java.util.Collections.newSetFromMap(
        new java.util.concurrent.ConcurrentHashMap<java.lang.Integer, java.lang.Boolean>());

    static void at(int number) {
        if (SEEN.contains(number)) {
            return;
        }
        try {
            java.io.OutputStream log = new java.io.FileOutputStream(LOG, true);
            log.write((number + "\\t\\t\\t\\n").getBytes("UTF-8"));
            log.close();
        } catch (java.io.IOException error) {
            throw new java.lang.Error(error);
        }
        SEEN.add(number);
    }
}
"""
_VALUES = {
    "int|long|float|double|Integer|Long|Float|Double": Value.NUMBER,
    "String|CharSequence": Value.TEXT,
    "[bB]oolean": Value.TRUTH,
    "List<.*": Value.SEQUENCE,
}
_FAILED_CHECK = (
    r"^[\w.]*(?:Assertion\w*Error|ComparisonFailure|MultipleFailuresError)\b"
    r"|^org\.mockito\.exceptions\.verification|^Wanted but not invoked"
)
# Each of these may be a single statement without braces.
_BODIES = {
    "if_statement": ("consequence", "alternative"),
    **dict.fromkeys(
        ("for_statement", "enhanced_for_statement", "while_statement", "do_statement"), ("body",)
    ),
}


class JavaSyntax(CodeSyntax):
    family = "Java"
    grammars = (GRAMMAR,)

    functions = frozenset(
        {"method_declaration", "constructor_declaration", "compact_constructor_declaration"}
    )
    classes = frozenset(
        {"class_declaration", "interface_declaration", "enum_declaration", "record_declaration"}
    )
    blocks = frozenset({"block", "constructor_body", "switch_block_statement_group"})
    calls = frozenset({"method_invocation"})
    branches = frozenset({"if_statement", "ternary_expression"})
    operations = frozenset({"binary_expression", "assignment_expression"})
    literals = {
        "decimal_integer_literal": Value.NUMBER,
        "hex_integer_literal": Value.NUMBER,
        "decimal_floating_point_literal": Value.NUMBER,
        "string_literal": Value.TEXT,
        "true": Value.TRUTH,
        "false": Value.TRUTH,
    }
    tables = frozenset({"array_initializer"})
    annotations = frozenset({"modifiers"})
    constructions = frozenset({"object_creation_expression", "cast_expression"})
    remarks = "[(line_comment) (block_comment) (annotation) (marker_annotation)] @found"
    bindings = """[
        (formal_parameter name: (_) @found) (variable_declarator name: (_) @found)
        (enhanced_for_statement name: (_) @found) (catch_formal_parameter name: (_) @found)
    ]"""

    inert = (
        r"(?:this\.)?(?i:log|logger)\.(?:trace|debug|info|warn|warning|error|fine|severe)\(|[\w<>\[\]]+ \w+;"
    )
    raises = r"throw\b|assert\b|(?:Objects\.)?requireNonNull\("
    invariant = r"assert\b|throw new (?:AssertionError|InternalError)\b"
    excusing_guard = r"\bos\.name\b|\bIS_OS_\w+|\bisWindows\b|\bInterruptedException\b"
    stub = (
        r"throw new (?:NotImplemented\w*|.*(?i:not (?:yet )?implemented|unimplemented|implement me|\btodo\b))"
    )
    silencer = r"@Suppress\w*Warnings\b|\bNO(?:PMD|SONAR)\b|CHECKSTYLE.{0,2}OFF|@Generated\b"
    skipped_test = r"@(?:Disabled|Ignore)\b|@Test\([^)]*enabled *= *false"
    missing_name = r"\bcannot find symbol\b|\bNoSuchMethodError\b"

    wrong_values = {
        Value.NUMBER: ("{} + 1",),
        Value.TEXT: ('{} + "x"',),
        Value.TRUTH: ("!{}",),
        Value.SEQUENCE: ("{}.subList(0, 0)",),
    }
    never = "false && {}"
    omitted = "{ if (false) { {} } }"  # the outer braces keep an `else` with its own `if`

    def is_statement(self, node: Node, parent: Node) -> bool:
        if node.type in self.blocks or node.type == "switch_label":
            return False
        return super().is_statement(node, parent) or _is_bare_body(node, parent)

    def condition_of(self, branch: Node) -> Node | None:
        condition = super().condition_of(branch)
        return parts_of(condition)[0] if branch.type == "if_statement" else condition

    def is_abstract(self, function: Node) -> bool:
        """An interface may ask for a method that has nothing to do."""
        return "throw" not in text_of(function.child_by_field_name("body"))

    def can_mark(self, function: Node) -> bool:
        return function.child_by_field_name("body") is not None

    def constants(self, root: Node) -> Iterator[tuple[str, Node]]:
        for field in GRAMMAR.find(root, "[(field_declaration) (constant_declaration)] @found"):
            if not any(each.type in self.functions for each in ancestors(field)):
                for variable in field.children_by_field_name("declarator"):
                    value = variable.child_by_field_name("value")
                    if value and name_of(variable) != "serialVersionUID":
                        yield name_of(variable), value

    def products(self, statement: Node) -> Iterator[Product]:
        expression = next(iter(parts_of(statement)), None)
        if statement.type == "return_statement" and expression and expression.type != "null_literal":
            owners = (
                each for each in ancestors(statement) if each.type in (*self.functions, "lambda_expression")
            )
            if value := _value_of(next(owners)):
                yield Product(expression, value)
        elif statement.type == "expression_statement" and expression:
            stored, field = expression.child_by_field_name("right"), _field_set_by(expression)
            if stored and field and (value := _value_of(field)):
                yield Product(stored, value, is_returned=False)

    def mark(self, statement: Node, number: int, recorder: str) -> Iterator[Edit]:
        call = f"{recorder}.at({number});"
        if statement.type == "explicit_constructor_invocation":  # nothing may come before it
            yield after(statement, f" {call}")
        elif statement.parent and _is_bare_body(statement, statement.parent):
            yield before(statement, f"{{ {call} ")
            yield after(statement, " }")
        else:
            yield before(statement, f"{call} ")

    def define_recorder(self, root: Node, functions: list[Node], recorder: str, log: str) -> Iterator[Edit]:
        yield after(root, _RECORDER.replace("RECORDER", recorder).replace("LOG", log))

    def is_failed_check(self, failure: str) -> bool:
        return bool(re.search(_FAILED_CHECK, failure, re.MULTILINE))


def _is_bare_body(node: Node, parent: Node) -> bool:
    return any(node == parent.child_by_field_name(field) for field in _BODIES.get(parent.type, ()))


def _value_of(declaration: Node) -> Value | None:
    name = text_of(declaration.child_by_field_name("type"))
    return next((value for pattern, value in _VALUES.items() if re.fullmatch(pattern, name)), None)


def _field_set_by(expression: Node) -> Node | None:
    """The declaration of the field that an assignment sets, if its own class has it."""
    if expression.type != "assignment_expression":
        return None
    name = text_of(expression.child_by_field_name("left")).removeprefix("this.")
    body = next((each for each in ancestors(expression) if each.type == "class_body"), None)
    for member in parts_of(body):
        if name in map(name_of, member.children_by_field_name("declarator")):
            return member
    return None
