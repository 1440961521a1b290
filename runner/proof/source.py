"""A source file, read into functions, constants and statements."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from runner.languages import language_of
from runner.languages.code_syntax import CodeSyntax, Edit, ancestors, parts_of
from runner.languages.language import outside_definitions
from runner.languages.syntax import Grammar, source_bytes, text_of

Words = tuple[str, ...]

_TYPE_FIELDS = {"type", "return_type", "result", "type_parameters", "type_arguments"}
# The shape of the tree already says what these say.
_PUNCTUATION = {"(", ")", "{", "}", ",", ";", '"', "'", "`"}
_VERSION = re.compile(r"(?<![A-Za-z])(?i:version|release)|Version|Release")  # but no `CONVERSION_RATE`


class SourceFile:
    def __init__(self, path: str, text: str, syntax: CodeSyntax, grammar: Grammar, root: Node) -> None:
        self.path, self.text, self.syntax, self.root = path, text, syntax, root
        self._grammar = grammar
        self._data = source_bytes(text)
        self.lines = text.split("\n")

    @staticmethod
    def parse(path: str, text: str) -> "SourceFile | None":
        """None if its language is not known well enough, or the parser finds an error."""
        syntax = language_of(path).code
        parsed = syntax.parse(text) if syntax else None
        return SourceFile(path, text, syntax, *parsed) if syntax and parsed else None

    def find(self, query: str, below: Node | None = None) -> list[Node]:
        return self._grammar.find(below or self.root, query)

    @cached_property
    def units(self) -> list["Unit"]:
        """The outermost functions, and the constants and tables at the top level."""
        found = [
            Unit(self, name, value, is_function=False)
            for name, value in self.syntax.constants(self.root)
            if self._is_data(value) and not _VERSION.search(name)
        ]
        waiting = [(self.root, "")]
        while waiting:
            node, prefix = waiting.pop()
            if node.type in self.syntax.functions:
                found.append(Unit(self, prefix + self.syntax.name_of(node), node, is_function=True))
                continue
            if node.type in self.syntax.classes and (name := self.syntax.name_of(node)):
                prefix += f"{name}."
            waiting += [(child, prefix) for child in node.named_children]
        own = [unit for unit in found if not self.is_in_a_test(unit.line)]
        return sorted(own, key=lambda unit: unit.node.start_byte)

    def is_in_a_test(self, line: int) -> bool:
        return not self._lines_without_tests[line - 1].strip()

    @cached_property
    def _lines_without_tests(self) -> list[str]:
        language = language_of(self.path)
        if language.inline_tests is None:
            return self.lines
        code = language.inline_tests.blank_tests(self.text)
        return outside_definitions(code, language.find_tests(code)).split("\n")

    def _is_data(self, value: Node) -> bool:
        while value.type in self.syntax.wrappers or value.type in self.syntax.operations:
            value = parts_of(value)[0]
        return value.type in self.syntax.literals or value.type in self.syntax.tables

    @cached_property
    def is_for_a_platform(self) -> bool:
        return bool(re.search(self.syntax.platform_file, f"{self.path}\n{self.text}"))

    def without_types(self) -> str:
        """Its text, with the same lines."""
        edits, waiting = [], [self.root]
        while waiting:
            node = waiting.pop()
            for index, child in enumerate(node.children):
                if not _is_type(node, index, self.syntax):
                    waiting.append(child)
                    continue
                sign = child.prev_sibling
                start = sign.start_byte if sign and sign.type in (":", "->") else child.start_byte
                edits.append(
                    Edit(start, child.end_byte, "\n" * self.between(start, child.end_byte).count("\n"))
                )
        return apply_edits(self.text, edits)

    def between(self, start: int, end: int) -> str:
        return self._data[start:end].decode()

    def lines_around(self, edit: Edit) -> tuple[str, str]:
        """The whole lines that the edit touches, without it and with it."""
        start = self._data.rfind(b"\n", 0, edit.start) + 1
        end = self._data.find(b"\n", edit.end)
        end = len(self._data) if end < 0 else end
        head, tail = self.between(start, edit.start), self.between(edit.end, end)
        return self.between(start, end), head + edit.text + tail


def _is_type(parent: Node, index: int, syntax: CodeSyntax) -> bool:
    return parent.field_name_for_child(index) in _TYPE_FIELDS and parent.type not in syntax.constructions


def apply_edits(text: str, edits: list[Edit]) -> str:
    """Edits at one place are applied in the order of the list."""
    data, pieces, position = source_bytes(text), [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [data[position : edit.start].decode(), edit.text]
        position = edit.end
    return "".join([*pieces, data[position:].decode()])


class Unit:
    """A function with all that it holds, or the value of a constant."""

    def __init__(self, file: SourceFile, name: str, node: Node, is_function: bool) -> None:
        self.file, self.name, self.node, self.is_function = file, name, node, is_function
        self.line = node.start_point[0] + 1
        self.text = text_of(node)

    @cached_property
    def statements(self) -> list["Statement"]:
        """In the order of the source, without those that no test should check. A constant is one."""
        if not self.is_function:
            return [Statement(self, self.node)]
        syntax, found = self.file.syntax, []
        waiting: list[tuple[Node, Node, Statement | None]]
        waiting = [(child, self.node, None) for child in reversed(self.node.named_children)]
        while waiting:
            node, parent, outer = waiting.pop()
            if syntax.is_statement(node, parent):
                if re.match(syntax.inert, text_of(node)):
                    continue
                outer = Statement(self, node, outer)
                found.append(outer)
            waiting += [(child, node, outer) for child in reversed(node.named_children)]
        return found

    @cached_property
    def parameters(self) -> "Statement | None":
        """Their default values are code too."""
        node = self.node.child_by_field_name("parameters") if self.is_function else None
        return Statement(self, node) if node else None

    @cached_property
    def names(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    @cached_property
    def local_names(self) -> set[str]:
        bindings = self.file.find(self.file.syntax.bindings, self.node)
        return {name for node in bindings for name in re.findall(r"[^\W\d]\w*", text_of(node))}

    @cached_property
    def can_be_marked(self) -> bool:
        return self.is_function and self.file.syntax.can_mark(self.node)


class Statement:
    """A statement without those inside it: of an `if`, only the conditions."""

    def __init__(self, unit: Unit, node: Node, outer: "Statement | None" = None) -> None:
        self.unit, self.node, self.outer = unit, node, outer
        self.depth: int = outer.depth + 1 if outer else 0
        self.line = node.start_point[0] + 1
        self._syntax = unit.file.syntax

    def matches(self, pattern: str) -> bool:
        return bool(re.match(pattern, text_of(self.node)))

    @cached_property
    def raises(self) -> bool:
        return self.matches(self._syntax.raises)

    @cached_property
    def nodes(self) -> list[Node]:
        """Its own, without types and comments."""
        return [node for node, _ in self._walk()]

    def _walk(self) -> Iterator[tuple[Node, int]]:
        syntax = self._syntax
        waiting = [(self.node, 0)]
        while waiting:
            node, depth = waiting.pop()
            yield node, depth
            if node.type.endswith("_content"):  # of a string, which may hold escapes
                continue
            depth += node.type not in syntax.wrappers and node.type not in syntax.blocks
            for index, child in reversed(list(enumerate(node.children))):
                is_type = _is_type(node, index, syntax) or child.type in syntax.annotations
                is_own = not self.unit.is_function or not syntax.is_statement(child, node)
                if is_own and not (is_type or child.is_extra):
                    waiting.append((child, depth))

    def words(self, renamed: set[str]) -> Words:
        """Equal for two statements that differ only in layout, types, messages, or the `renamed` names."""
        return tuple(f"{depth} {'_' if text in renamed else text}" for depth, text in self._tokens)

    @cached_property
    def _tokens(self) -> list[tuple[int, str]]:
        found = []
        for node, depth in self._walk():
            if node.type.endswith(("_content", "_fragment")):
                found += [] if self.raises else [(depth, repr(text_of(node)))]
            elif node.children and (node.type in self._syntax.tables or node.type in self._syntax.literals):
                found.append((depth, f"<{node.type}>"))  # it may be empty
            elif not node.children and self._means_something(node):
                found.append((depth, text_of(node)))
        return found

    def _means_something(self, leaf: Node) -> bool:
        if leaf.type == ":":
            return leaf.parent is not None and "slice" in leaf.parent.type
        return leaf.type not in _PUNCTUATION

    @cached_property
    def vocabulary(self) -> set[str]:
        return {text for _, text in self._tokens}

    @cached_property
    def needs_no_test(self) -> bool:
        """Whether it guards an invariant, or runs only on some platform, or after an interrupt."""
        file, syntax = self.unit.file, self._syntax
        if file.is_for_a_platform or self.matches(syntax.invariant):
            return True
        for parent in ancestors(self.node):
            if parent.type in syntax.functions or parent.type in syntax.blocks or not parent.parent:
                continue
            head = file.between(parent.start_byte, _start_of_body(parent, self.node, syntax))
            if parent.type not in syntax.classes and re.search(syntax.excusing_guard, head):
                return True
        return False


def _start_of_body(compound: Node, inner: Node, syntax: CodeSyntax) -> int:
    bodies = (
        each for each in compound.children if each.type in syntax.blocks or each.end_byte > inner.start_byte
    )
    return next(bodies).start_byte
