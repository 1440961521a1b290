"""Reading, marking and breaking Go code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.languages.code_syntax import CodeSyntax, Edit, Product, Value, after, ancestors, before, parts_of
from runner.languages.syntax import Grammar, name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORTS = '; import (RECORDERos "os"; RECORDERstrconv "strconv"; RECORDERatomic "sync/atomic")'
# A package's tests start in its folder. A slower mark would change which branches timed code takes.
_RECORDER = """
var RECORDERseen [1 << 20]uint32
var RECORDERplace, _ = RECORDERos.Getwd()

func RECORDER(number int) {
	if RECORDERatomic.LoadUint32(&RECORDERseen[number]) == 0 {
		RECORDERfirst(number)
	}
}

func RECORDERfirst(number int) {
	log, err := RECORDERos.OpenFile(LOG, RECORDERos.O_WRONLY|RECORDERos.O_APPEND, 0)
	if err != nil {
		panic(err)
	}
	log.WriteString(RECORDERstrconv.Itoa(number) + "\\t\\t" + RECORDERplace + "\\t\\n")
	log.Close()
	RECORDERatomic.StoreUint32(&RECORDERseen[number], 1)
}
"""
_VALUES = {
    r"u?int\d*|float\d+|byte|rune|time\.Duration": Value.NUMBER,
    "string": Value.TEXT,
    "bool": Value.TRUTH,
    r"\[\].*": Value.SEQUENCE,
    "error": Value.ERROR,
}
_CASES = ("expression_case", "type_case", "communication_case", "default_case")


class GoSyntax(CodeSyntax):
    family = "Go"
    grammars = (Grammar("tree_sitter_go"),)

    functions = frozenset({"function_declaration", "method_declaration", "func_literal"})
    blocks = frozenset({"block", "statement_list"})
    branches = frozenset({"if_statement"})
    operations = frozenset({"binary_expression", "assignment_statement"})
    literals = {
        "int_literal": Value.NUMBER,
        "float_literal": Value.NUMBER,
        "interpreted_string_literal": Value.TEXT,
        "true": Value.TRUTH,
        "false": Value.TRUTH,
    }
    tables = frozenset({"composite_literal"})
    bindings = """[
        (parameter_declaration name: (_) @found) (short_var_declaration left: (_) @found)
        (var_spec name: (_) @found) (range_clause left: (_) @found)
    ]"""

    inert = r"(?:\w+\.)*(?:s?log|[lL]ogger|klog)\.(?:Print|Debug|Info|Warn|Error)\w*\(|var \w+ [^=]+$|type \w"
    raises = r"panic\(|.*\b(?:errors\.New|fmt\.Errorf)\("
    invariant = r"panic\("
    excusing_guard = r"\bruntime\.GO(?:OS|ARCH)\b|\b\w*[eE]rr != nil\b|\.Done\(\)"
    platform_file = (
        r"\A.*_(?:windows|darwin|linux|\w*bsd|js|wasm|plan9|solaris|arm64|amd64|386)\.go\n|\n//go:build "
    )
    stub = r".*\b(?:panic|errors\.New)\(.*(?i:not (?:yet )?implemented|unimplemented|implement me|\btodo\b)"
    silencer = r"\bnolint\b|\blint:(?:file-)?ignore|#nosec|\bcoverage-ignore|\brevive:disable"
    skipped_test = r"\Afunc .*\{\s*(?:\w+\.Parallel\(\)\s*)?\w+\.Skip(?:f|Now)?\("
    missing_name = r"\bundefined: "

    wrong_values = {
        Value.NUMBER: ("{} + 1",),
        Value.TEXT: ('{} + "x"',),
        Value.TRUTH: ("!{}",),
        Value.SEQUENCE: ("{}[:0]",),
        Value.ERROR: ("func(error) error { return nil }({})",),
    }
    # The compiler refuses a variable or an import that nothing uses.
    never = "false && {}"
    omitted = "if false { {} }"

    def name_of(self, node: Node) -> str:
        if node.type == "func_literal":
            return next(filter(None, map(name_of, ancestors(node))), "(anonymous)")
        receiver = re.search(r"(\w+)(?:\[.*\])?\)$", text_of(node.child_by_field_name("receiver")))
        return f"{receiver[1]}.{name_of(node)}" if receiver else name_of(node)

    def is_statement(self, node: Node, parent: Node) -> bool:
        if parent.type in _CASES:  # older grammars have no `statement_list`
            colon = next(each for each in parent.children if each.type == ":")
            is_in_body = node.start_byte >= colon.end_byte and node.is_named and not node.is_extra
            return is_in_body and node.type not in self.blocks
        return super().is_statement(node, parent) and node.type not in self.blocks

    def is_abstract(self, function: Node) -> bool:
        """An interface may ask for a method that has nothing to do."""
        return function.type != "function_declaration" and "panic(" not in text_of(function)

    def constants(self, root: Node) -> Iterator[tuple[str, Node]]:
        for spec in self.grammars[0].find(root, "[(const_spec) (var_spec)] @found"):
            values = parts_of(spec.child_by_field_name("value"))
            if len(values) == 1 and not any(each.type in self.functions for each in ancestors(spec)):
                yield name_of(spec), values[0]

    def products(self, statement: Node) -> Iterator[Product]:
        if statement.type != "return_statement" or not parts_of(statement):
            return
        function = next(each for each in ancestors(statement) if each.type in self.functions)
        expressions, types = parts_of(parts_of(statement)[0]), _result_types(function)
        if len(expressions) != len(types):
            return
        for expression, name in zip(expressions, types, strict=True):
            value = next((value for pattern, value in _VALUES.items() if re.fullmatch(pattern, name)), None)
            # An error that is not made here is often nil already.
            is_new_error = re.match(r"(?:errors|fmt)\.|&?\w+\{|[eE]rr[A-Z]", text_of(expression))
            if value and expression.type != "nil" and (value is not Value.ERROR or is_new_error):
                yield Product(expression, value)

    def mark(self, statement: Node, number: int, recorder: str) -> Iterator[Edit]:
        yield before(statement, f"{recorder}({number}); ")

    def define_recorder(self, root: Node, functions: list[Node], recorder: str, log: str) -> Iterator[Edit]:
        yield after(parts_of(root)[0], _IMPORTS.replace("RECORDER", recorder))
        yield after(root, _RECORDER.replace("RECORDER", recorder).replace("LOG", log))

    def is_failed_check(self, failure: str) -> bool:
        is_crash = re.search(r"^\s*(?:panic|fatal error): ", failure, re.MULTILINE)
        return not is_crash and bool(
            re.search(r"\.go:\d+: |^got:|--- FAIL", failure, re.MULTILINE) or not failure
        )


def _result_types(function: Node) -> list[str]:
    result = function.child_by_field_name("result")
    if result is None or result.type != "parameter_list":
        return [text_of(result)]
    return [
        text_of(each.child_by_field_name("type"))
        for each in parts_of(result)
        for _ in each.children_by_field_name("name") or [each]
    ]
