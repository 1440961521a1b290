"""Reading, marking and breaking Rust code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.languages.code_syntax import CodeSyntax, Edit, Product, Value, after, ancestors, before, parts_of
from runner.languages.syntax import Grammar, name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# It stands in each function, so that it needs no path, and works in a crate without `std`.
# A test runs in a thread that has its name.
_RECORDER = """
#[allow(warnings)]
fn RECORDER(number: u32) {
    extern crate std;
    std::thread_local!(static SEEN: std::cell::RefCell<std::vec::Vec<u32>> = Default::default());
    let is_new = SEEN.try_with(|seen| {
        let mut seen = seen.borrow_mut();
        seen.binary_search(&number).map_err(|place| seen.insert(place, number)).is_err()
    });
    if is_new.unwrap_or(true) {
        let line = std::format!("{}\\t\\t\\t{}\\n", number, std::thread::current().name().unwrap_or(""));
        let mut log = std::fs::OpenOptions::new().append(true).open(LOG).unwrap();
        std::io::Write::write_all(&mut log, line.as_bytes()).unwrap();
    }
}
"""
_VALUES = {
    r"[iu](?:\d+|size)": Value.NUMBER,
    r"f\d+": Value.FRACTION,
    "String": Value.TEXT,
    "bool": Value.TRUTH,
    r"Vec<.*>": Value.SEQUENCE,
}
_CRASH = (
    r"attempt to \w+|out of (?:bounds|range)|called `\w+::unwrap|overflow|entered unreachable code"
    r"|not a char boundary|already (?:mutably )?borrowed|Couldn't compile the test"
)
_BRANCHING = ("if_expression", "match_expression", "block", "unsafe_block")
_PASSING_ON = (*_BRANCHING, "else_clause", "match_block", "match_arm", "expression_statement")


class RustSyntax(CodeSyntax):
    family = "Rust"
    grammars = (Grammar("tree_sitter_rust"),)

    functions = frozenset({"function_item"})
    classes = frozenset({"impl_item", "trait_item"})
    blocks = frozenset({"block"})
    calls = frozenset({"call_expression", "try_expression", "await_expression"})
    branches = frozenset({"if_expression"})
    operations = frozenset({"binary_expression", "compound_assignment_expr"})
    literals = {
        "integer_literal": Value.NUMBER,
        "float_literal": Value.NUMBER,
        "string_literal": Value.TEXT,
        "boolean_literal": Value.TRUTH,
    }
    tables = frozenset({"array_expression", "tuple_expression", "reference_expression"})
    wrappers = frozenset({"parenthesized_expression", "expression_statement"})
    annotations = frozenset({"attribute_item", "mutable_specifier", "lifetime"})
    remarks = "[(line_comment) (attribute_item) (inner_attribute_item)] @found"
    bindings = """[
        (parameter pattern: (_) @found) (let_declaration pattern: (_) @found) (closure_parameters) @found
        (for_expression pattern: (_) @found)
    ]"""

    inert = r"(?:(?:log|tracing)::)?(?:trace|debug|info|warn|error|eprintln|debug_assert\w*)!|use |;$"
    raises = r"(?:return )?(?:Err\(|(?:panic|bail|assert\w*)!)|.*\.expect\("
    invariant = r"(?:unreachable|unimplemented|panic)!|(?:return )?Err\(\w+(?:\.into\(\))?\);?$"
    excusing_guard = r"\bcfg!?\(|\bInterrupted\b"
    stub = r"todo!|unimplemented!\(\)"
    silencer = r"^#!?\[(?:allow|expect)\(|\bcoverage\(off\)|\btarpaulin|LCOV_EXCL"
    skipped_test = r"^\s*#\[ignore\b"
    missing_name = r"\bcannot find \w+|unresolved import"

    wrong_values = {
        Value.NUMBER: ("{} + 1",),
        Value.FRACTION: ("{} + 1.0",),
        Value.TEXT: ('{} + "x"',),
        Value.TRUTH: ("!{}",),
        Value.SEQUENCE: ("{}.into_iter().skip(1).collect()",),
    }
    never = "false && {}"
    omitted = "if false { {} }"

    def name_of(self, node: Node) -> str:
        return name_of(node) or text_of(node.child_by_field_name("type")).partition("<")[0]

    def is_statement(self, node: Node, parent: Node) -> bool:
        if parent.type == "match_arm":
            return node == parent.child_by_field_name("value") and node.type != "block"
        if not super().is_statement(node, parent) or node.type.endswith(("_item", "label")):
            return False
        # A mark would take the statement's attribute for itself.
        previous = node.prev_named_sibling
        return previous is None or previous.type != "attribute_item"

    def condition_of(self, branch: Node) -> Node | None:
        condition = branch.child_by_field_name("condition")
        return None if condition is None or condition.type.startswith("let_") else condition

    def is_abstract(self, function: Node) -> bool:
        is_in_trait = any(each.type == "trait_item" for each in ancestors(function))
        return is_in_trait or (super().is_abstract(function) and "!" not in text_of(function))

    def can_mark(self, function: Node) -> bool:
        """A `const fn` cannot call the recorder, and what is under `cfg` may not be compiled here."""
        modifiers = [each for each in function.children if each.type == "function_modifiers"]
        if any("const" in text_of(each) for each in modifiers):
            return False
        return not any(map(_is_conditional, [function, *ancestors(function)]))

    def constants(self, root: Node) -> Iterator[tuple[str, Node]]:
        for item in parts_of(root):
            if item.type in ("const_item", "static_item") and (value := item.child_by_field_name("value")):
                yield name_of(item), value

    def products(self, statement: Node) -> Iterator[Product]:
        expression = parts_of(statement)[0] if statement.type == "expression_statement" else statement
        if expression.type == "return_expression" and parts_of(expression):
            expression = parts_of(expression)[0]
        elif expression.type in _BRANCHING or not _is_last(statement):
            return
        function = next(
            each for each in ancestors(statement) if each.type.startswith(("function", "closure"))
        )
        name = text_of(function.child_by_field_name("return_type"))
        if inner := re.fullmatch(r"(?:\w+::)*(?:Option|Result)<(\w+(?:<.*>)?)(?:,.*)?>", name):
            if not re.match(r"(?:Some|Ok)\(", text_of(expression)) or expression.type != "call_expression":
                return
            name, expression = inner[1], parts_of(parts_of(expression)[-1])[0]
        for pattern, value in _VALUES.items():
            if re.fullmatch(pattern, name):
                yield Product(expression, value)

    def mark(self, statement: Node, number: int, recorder: str) -> Iterator[Edit]:
        is_arm = statement.parent is not None and statement.parent.type == "match_arm"
        yield before(statement, f"{'{ ' if is_arm else ''}{recorder}({number}); ")
        if is_arm:
            yield after(statement, " }")

    def define_recorder(self, root: Node, functions: list[Node], recorder: str, log: str) -> Iterator[Edit]:
        definition = _RECORDER.replace("RECORDER", recorder).replace("LOG", log)
        for function in functions:
            body = function.child_by_field_name("body")
            assert body
            yield before(
                next(each for each in parts_of(body) if each.type != "inner_attribute_item"), definition
            )

    def is_failed_check(self, failure: str) -> bool:
        return bool(re.search(r"panicked at|did not panic|^Error: ", failure)) and not re.search(
            _CRASH, failure
        )


def _is_conditional(item: Node) -> bool:
    previous = item.prev_named_sibling
    while previous and (previous.type == "attribute_item" or previous.is_extra):
        if text_of(previous).startswith("#[cfg("):
            return True
        previous = previous.prev_named_sibling
    return False


def _is_last(node: Node) -> bool:
    """Whether its value is that of the function."""
    for parent in ancestors(node):
        if parent.type == "function_item":
            return True
        if parent.type not in _PASSING_ON or text_of(node).endswith(";"):
            return False
        if parent.type == "block" and node != parts_of(parent)[-1]:
            return False
        node = parent
    return False
