"""Reading, marking and breaking Python code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.languages.code_syntax import CodeSyntax, Edit, Product, Value, after, ancestors, before, parts_of
from runner.languages.syntax import Grammar, name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# It binds what it needs at once, since a test may replace `open` or the whole file system.
# A fixture may serve every test of its file, so only the call of a test counts for that test alone.
_RECORDER = """\
def RECORDER(number, value=None, seen=set(), os=__import__("posix"), environ=__import__("os").environ,
             type=type, len=len, kinds={int: "number", float: "number", str: "text", bytes: "bytes",
             bool: "truth", list: "sequence", tuple: "sequence", dict: "mapping"}.get):
    kind = kinds(type(value), "") if type(type(value)) is type else ""
    if kind == "sequence" and not len(value):
        kind = ""
    test = environ.get("PYTEST_CURRENT_TEST", "")
    if (number, kind, test) not in seen:
        seen.add((number, kind, test))
        place, _, name = test.partition("::")
        name = name.partition("[")[0].rpartition("::")[2].split(" ")[0] if test.endswith("(call)") else ""
        log = os.open(LOG, os.O_WRONLY | os.O_APPEND)
        os.write(log, ("%d\\t%s\\t%s\\t%s\\n" % (number, kind, place, name)).encode("utf-8", "replace"))
        os.close(log)
    return value
"""
_FAILED_CHECK = (
    r"\A(?:assert\b|Failed: (?!Timeout))|^(?:E +)?(?:\w+\.)*\w*AssertionError\b|^E +assert\b"
    r"|^Expected(?::| nothing)\n"
)


class PythonSyntax(CodeSyntax):
    family = "Python"
    grammars = (Grammar("tree_sitter_python"),)

    functions = frozenset({"function_definition"})
    classes = frozenset({"class_definition"})
    blocks = frozenset({"block"})
    calls = frozenset({"call", "await"})
    branches = frozenset({"if_statement", "elif_clause", "conditional_expression", "if_clause"})
    operations = frozenset(
        {"binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment"}
    )
    literals = {
        "integer": Value.NUMBER,
        "float": Value.NUMBER,
        "string": Value.TEXT,
        "true": Value.TRUTH,
        "false": Value.TRUTH,
    }
    tables = frozenset({"dictionary", "list", "set", "tuple"})
    wrappers = frozenset({"parenthesized_expression", "typed_parameter", "concatenated_string"}) | {
        "default_parameter",
        "typed_default_parameter",
    }
    annotations = frozenset({"string_start", "string_end", "keyword_separator", "positional_separator"})
    bindings = """[
        (parameters) @found (lambda_parameters) @found (as_pattern_target) @found
        (assignment left: (_) @found) (for_statement left: (_) @found) (for_in_clause left: (_) @found)
    ]"""

    inert = (
        r"(?:pass|global|nonlocal|import|from)\b|\.\.\.$"
        r"""|[rRuU]?(?:"{3}(?s:.*)"{3}|'{3}(?s:.*)'{3}|"[^"]*")$"""
        r"|(?!try:)[\w.]+: [^=\n]+$"
        r"|(?i:(?:\w+\.)*_*log(?:ger|ging)?)\.(?:debug|info|warn|warning|error|exception|critical|log)\("
    )
    raises = r"raise\b|assert\b|warnings\.warn\(|(?:msg|message) = "
    invariant = (
        r"raise$|raise (?:AssertionError|NotImplementedError)\b|assert (?:False|0)\b|(?:\w+\.)?assert_never\("
        r"|return NotImplemented$|raise .*(?i:unreachable|never happen)"
    )
    excusing_guard = (
        r"\b(?:sys\.(?:platform|version_info|implementation)|os\.name|platform\.\w+|TYPE_CHECKING"
        r"|_?(?:IS_)?(?:WIN(?:DOWS|32)?|MACOS|LINUX|PYPY|PY\d+\w*)|is_windows"
        r"|ImportError|ModuleNotFoundError|KeyboardInterrupt|CancelledError|MemoryError|BaseException)\b"
    )
    stub = r"raise NotImplementedError\b(?!.*(?i:support|subclass|overrid))"
    silencer = (
        r"\b(?:noqa|nosec|type: *ignore|(?:pyright|ty|pyrefly): *ignore|mypy: *(?:ignore|disable)"
        r"|pylint: *(?:disable|skip)|pragma: *no *(?:cover|branch))"
    )
    skipped_test = (
        r"^\s*@(?:\w+\.)*(?:skip\b|expectedFailure\b|skip[iI]f\(True\b"
        r"""|xfail(?:\s*$|\(\s*(?:\)|(?:reason|strict|raises|run)=)))"""
        r"""|^\s*(?:async )?def test.*:\n\s*(?:"{3}[^"]*"{3}\s*)?"""
        r"(?:pytest\.(?:skip|xfail)|self\.skipTest)\("
    )
    missing_name = (
        r"\b(?:ImportError|ModuleNotFoundError|NameError)\b|AttributeError: (?!'NoneType')"
        r"|unexpected keyword argument|positional arguments? but|\bhasattr\("
    )

    wrong_values = {
        Value.NUMBER: ("{} + 1",),
        Value.TEXT: ('{} + "x"',),
        Value.BYTES: ('{} + b"x"',),
        Value.TRUTH: ("not {}",),
        Value.SEQUENCE: ("{}[:-1]", "{}[1:]"),
        Value.MAPPING: ('dict.fromkeys({}, "x")',),
    }
    opposites = {**CodeSyntax.opposites, "in": "not in", "not in": "in", "is": "is not", "is not": "is"}
    never = "False"
    omitted = "pass"

    def is_statement(self, node: Node, parent: Node) -> bool:
        return super().is_statement(node, parent) and node.type != "case_clause"

    def condition_of(self, branch: Node) -> Node | None:
        if branch.type == "conditional_expression":
            return parts_of(branch)[1]
        return parts_of(branch)[0]

    def is_abstract(self, function: Node) -> bool:
        """A method that only raises is abstract by custom, unless its class has a concrete base."""
        if function.parent and function.parent.type == "decorated_definition":
            decorators = " ".join(map(text_of, parts_of(function.parent)[:-1]))
            if re.search(r"abstract|overload|dispatch|hookspec|group", decorators):
                return True
        owner = next((each for each in ancestors(function) if each.type in self.classes), None)
        if owner is None:
            return False
        if "NotImplementedError" not in text_of(function):
            return True  # its base class may ask for a method that has nothing to do
        bases = text_of(owner.child_by_field_name("superclasses"))
        return (
            not bases
            or bool(re.search(r"ABC|Protocol|Generic|\bobject\b", bases))
            or "Base" in name_of(owner)
        )

    def examples(self, root: Node) -> dict[str, str]:
        found = {}
        for string in self.grammars[0].find(root, "(expression_statement (string) @found)"):
            if ">>>" in text_of(string):
                owners = [name_of(each) for each in ancestors(string) if name_of(each)]
                found[".".join(reversed(owners))] = text_of(string)
        return found

    def constants(self, root: Node) -> Iterator[tuple[str, Node]]:
        for statement in parts_of(root):
            if statement.type == "expression_statement" and statement.children[0].type == "assignment":
                name, value = map(statement.children[0].child_by_field_name, ("left", "right"))
                if value and not text_of(name).startswith(("__", "TYPE_CHECKING")):
                    yield text_of(name), value

    def products(self, statement: Node) -> Iterator[Product]:
        inner = next(iter(parts_of(statement)), None)
        if inner is None:
            return
        if statement.type == "return_statement":
            yield Product(inner)
        elif inner.type == "yield" and len(inner.children) == 2:
            yield Product(inner.children[1])
        elif inner.type in ("assignment", "augmented_assignment"):
            value = inner.child_by_field_name("right")
            if value and value.type != "assignment":
                yield Product(value, is_returned=False)

    def mark(self, statement: Node, number: int, recorder: str) -> Iterator[Edit]:
        if any(each.type in ("block", "decorator") for each in statement.children):
            # A compound statement starts its line. The line before it gets the same indentation.
            yield before(statement, f"{recorder}({number})\n{_indentation(statement)}")
        else:
            yield before(statement, f"{recorder}({number}); ")
        for product in self.products(statement):
            yield before(product.node, f"{recorder}({number}, (")
            yield after(product.node, "))")

    def define_recorder(self, root: Node, functions: list[Node], recorder: str, log: str) -> Iterator[Edit]:
        first = next(each for each in parts_of(root) if not _must_come_first(each))
        yield before(first, _RECORDER.replace("RECORDER", recorder).replace("LOG", log))

    def is_failed_check(self, failure: str) -> bool:
        return bool(re.search(_FAILED_CHECK, failure, re.MULTILINE))


def _must_come_first(statement: Node) -> bool:
    is_docstring = statement.type == "expression_statement" and statement.children[0].type == "string"
    return is_docstring or statement.type == "future_import_statement"


def _indentation(statement: Node) -> str:
    *_, root = ancestors(statement)
    start = statement.start_byte - root.start_byte
    return (root.text or b"")[start - statement.start_point[1] : start].decode()
