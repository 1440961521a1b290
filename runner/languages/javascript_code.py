"""Reading, marking and breaking JavaScript and TypeScript code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.languages.code_syntax import CodeSyntax, Edit, Product, Value, after, ancestors, before, parts_of
from runner.languages.syntax import Grammar, name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# A declaration is hoisted, so it serves code above it, and modules that import each other.
_RECORDER = """
function RECORDER(number, value) {
  const { process, expect, __vitest_worker__: vitest } = globalThis;
  let kind = { number: "number", string: "text", boolean: "truth" }[typeof value] || "";
  if (Array.isArray(value)) kind = value.length ? "sequence" : "";
  else if (value && typeof value === "object" && Object.getPrototypeOf(value) === Object.prototype) {
    kind = "mapping";
  }
  const jest = expect && expect.getState && expect.getState().testPath;
  const place = (vitest && vitest.filepath) || jest || (process.env.NODE_TEST_CONTEXT && process.argv[1]);
  const line = number + "\\t" + kind + "\\t" + (place || "") + "\\t\\n";
  const seen = RECORDER.seen || (RECORDER.seen = new Set());
  if (!seen.has(line)) {
    seen.add(line);
    (process.getBuiltinModule ? process.getBuiltinModule("fs") : require("fs")).appendFileSync(LOG, line);
  }
  return value;
}
"""
_FAILED_CHECK = (
    r"AssertionError|ERR_ASSERTION|\bexpect\(.*\)\.|^\s*operator: (?!error)|^\s*[eE]xpected\b"
    r"|Snapshot .* mismatched|promise resolved .* instead of rejecting"
)
# The fields that may hold one statement without braces.
_BARE_BODIES = {
    "if_statement": "consequence",
    "for_statement": "body",
    "for_in_statement": "body",
    "while_statement": "body",
    "arrow_function": "body",
}
_NAMED_BY = {
    "variable_declarator": "name",
    "public_field_definition": "name",
    "field_definition": "property",
    "pair": "key",
    "assignment_expression": "left",
}


class ScriptSyntax(CodeSyntax):
    family = "JavaScript"

    functions = frozenset(
        {"function_declaration", "function_expression", "arrow_function", "method_definition"}
        | {"generator_function", "generator_function_declaration"}
    )
    classes = frozenset({"class_declaration", "abstract_class_declaration", "class"})
    blocks = frozenset({"statement_block"})
    calls = frozenset({"call_expression", "await_expression"})
    branches = frozenset({"if_statement", "ternary_expression"})
    operations = frozenset({"binary_expression", "augmented_assignment_expression"})
    literals = {"number": Value.NUMBER, "string": Value.TEXT, "true": Value.TRUTH, "false": Value.TRUTH}
    tables = frozenset({"object", "array"})
    wrappers = frozenset(
        {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
        | {"required_parameter", "optional_parameter", "formal_parameters", "else_clause"}
        | {"lexical_declaration", "variable_declaration"}
    )
    annotations = frozenset(
        {"type_identifier", "predefined_type", "generic_type", "union_type", "array_type", "object_type"}
        | {"as", "satisfies", "const", "let", "var", "accessibility_modifier"}
    )
    bindings = """[
        (formal_parameters) @found (arrow_function parameter: (_) @found) (catch_clause parameter: (_) @found)
        (variable_declarator name: (_) @found) (for_in_statement left: (_) @found)
    ]"""

    inert = (
        r"""["']use \w+["']|;$|(?:type|interface) \w|debug\("""
        r"|(?:console|(?:this\.)?_?log(?:ger)?)\.(?:trace|debug|log|info|warn|error)\("
    )
    raises = r"throw\b|(?:assert|invariant)\("
    invariant = r"throw \w+;?$|(?:return )?assertNever\(|throw .*(?i:unreachable|never happen)|.*: never\b"
    excusing_guard = (
        r"\bprocess\.(?:platform|arch|versions?)\b|\bos\.platform\b|\bis(?:Windows|Mac|Browser|Deno|Bun)\b"
        r"|\btypeof (?:window|document|Deno|Bun|process|navigator)\b|\bSIG(?:INT|TERM)\b"
    )
    stub = r"throw .*(?i:not (?:yet )?implemented|unimplemented|\btodo\b)"
    silencer = (
        r"(?:es|ox|ts)lint[-:]disable|@ts-(?:ignore|nocheck|expect-error)|biome-ignore|deno-lint-ignore"
        r"|\b(?:istanbul|c8|v8) ignore|node:coverage (?:ignore|disable)"
    )
    skipped_test = (
        r"\A\s*(?:x(?:it|test)\b|(?:\w+\.)+(?:skip|todo|fails|failing)\b"
        r"""|.*\{ *(?:skip|todo): *(?:true|['"]))"""
    )
    missing_name = (
        r"is not (?:a function|a constructor|defined)|Cannot find module|does not provide an export"
    )

    wrong_values = {
        Value.NUMBER: ("{} + 1",),
        Value.TEXT: ('{} + "x"',),
        Value.TRUTH: ("!{}",),
        Value.SEQUENCE: ("{}.slice(0, -1)", "{}.slice(1)"),
        Value.MAPPING: ('Object.fromEntries(Object.keys({}).map((key) => [key, "x"]))',),
    }
    opposites = {**CodeSyntax.opposites, "===": "!==", "!==": "==="}
    never = "Boolean(0)"  # with `false`, TypeScript would refuse the code that it makes unreachable
    omitted = "void 0;"

    def __init__(self, *grammars: Grammar) -> None:
        self.grammars = grammars

    def name_of(self, node: Node) -> str:
        if name_of(node) or node.type in self.classes:
            return name_of(node)
        for each in ancestors(node):
            if each.type in _NAMED_BY:
                name = text_of(each.child_by_field_name(_NAMED_BY[each.type]))
                return re.sub(r"^(?:module\.)?exports\.", "", name)
        return "(anonymous)"

    def is_statement(self, node: Node, parent: Node) -> bool:
        if not node.is_named or node.is_extra or node.type in self.blocks:
            return False
        if parent.type in ("switch_case", "switch_default"):
            return node != parent.child_by_field_name("value")
        if parent.type in _BARE_BODIES:
            return node == parent.child_by_field_name(_BARE_BODIES[parent.type])
        return parent.type in ("statement_block", "else_clause")

    def condition_of(self, branch: Node) -> Node | None:
        condition = branch.child_by_field_name("condition")
        return parts_of(condition)[0] if branch.type == "if_statement" else condition

    def constants(self, root: Node) -> Iterator[tuple[str, Node]]:
        for statement in parts_of(root):
            for each in parts_of(statement.child_by_field_name("declaration") or statement):
                if each.type == "variable_declarator" and (value := each.child_by_field_name("value")):
                    yield name_of(each), value

    def products(self, statement: Node) -> Iterator[Product]:
        inner = next(iter(parts_of(statement)), None)
        value, is_returned = None, True
        if _is_arrow_body(statement):
            value = statement
        elif statement.type == "return_statement":
            value = inner
        elif inner and inner.type == "variable_declarator":
            value, is_returned = inner.child_by_field_name("value"), False
        elif inner and statement.type == "expression_statement" and "assignment" in inner.type:
            value, is_returned = inner.child_by_field_name("right"), False
        # A function takes its name from what it is assigned to.
        if value and value.type not in self.functions and value.type not in self.classes:
            yield Product(value, is_returned=is_returned)

    def mark(self, statement: Node, number: int, recorder: str) -> Iterator[Edit]:
        call = f"{recorder}({number})"
        if _is_arrow_body(statement):
            opening, closing = f"({call}, ", ")"
        elif statement.parent and statement.parent.type in (*_BARE_BODIES, "else_clause"):
            opening, closing = f"{{ {call}; ", " }"
        else:
            opening, closing = f"{call}; ", ""
        yield before(statement, opening)
        yield after(statement, closing)
        for product in self.products(statement):
            yield before(product.node, f" {recorder}({number}, (")
            yield after(product.node, "))")

    def define_recorder(self, root: Node, functions: list[Node], recorder: str, log: str) -> Iterator[Edit]:
        first = root.children[root.children[0].type == "hash_bang_line"]
        yield before(first, "// @ts-nocheck\n")
        yield after(root, _RECORDER.replace("RECORDER", recorder).replace("LOG", log))

    def is_failed_check(self, failure: str) -> bool:
        is_crash = re.match(r"(?:Type|Reference|Range|Syntax)Error\b", failure)
        return not is_crash and bool(re.search(_FAILED_CHECK, failure, re.MULTILINE))


def _is_arrow_body(statement: Node) -> bool:
    return statement.parent is not None and statement.parent.type == "arrow_function"
