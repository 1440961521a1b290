"""Rust, whose tests may stand in the same file as the code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.languages.blocks import Block, definitions
from runner.languages.language import (
    CheckTool,
    Definition,
    Language,
    Manifest,
    Parts,
    Splitter,
    SuspectPatterns,
    Suspicion,
    ToolUse,
)
from runner.languages.manifest_sections import toml_splitter
from runner.languages.rust_code import RustSyntax
from runner.languages.syntax import Grammar, name_of, source_bytes, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_GRAMMAR = Grammar("tree_sitter_rust")
_COMMENTS = ("line_comment", "block_comment")
_TEST_ATTRIBUTE = r"#?\[(?:\w+::)*(?:rs)?test(?:_case)?\b"
_TEST_ONLY_ATTRIBUTE = r"#\[test\]|#\[cfg\((?:all\()?test\b"


def find_tests(source: str) -> list[Definition]:
    if "test" not in source:
        return []
    root = _GRAMMAR.parse(source)
    blocks: list[Block] = []
    for parent in _GRAMMAR.find(root, "[(source_file) (declaration_list) (block) (ERROR)] @found"):
        for attributes, item in _items(parent):
            is_test = item.type == "function_item" and _has(attributes, _TEST_ATTRIBUTE)
            if is_test or item.type == "mod_item":
                blocks.append(Block(name_of(item), is_test, attributes[0] if attributes else item, item))
    for tokens in _GRAMMAR.find(root, "[(token_tree) (token_repetition)] @found"):
        blocks += _blocks_in_macro(tokens)
    return definitions(source, blocks)


def _items(parent: Node) -> Iterator[tuple[list[Node], Node]]:
    """Each item with its attributes, which the grammar puts beside it."""
    attributes: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif node.type not in _COMMENTS:
            yield attributes, node
            attributes = []


def _has(attributes: list[Node], pattern: str) -> bool:
    return any(re.match(pattern, text_of(each)) for each in attributes)


def _blocks_in_macro(tree: Node) -> Iterator[Block]:
    """The grammar leaves the body of a macro, such as `proptest!`, as tokens. An item ends with `{…}`."""
    head: list[Node] = []
    for token in tree.children[1:]:
        if token.type in _COMMENTS:
            continue
        head.append(token)
        has_body = token.type == "token_tree" and token.children[0].type == "{"
        if has_body:
            kinds = [each.type for each in head]
            keyword = next((kind for kind in kinds if kind in ("fn", "mod")), None)
            name = head[kinds.index(keyword) + 1] if keyword else token
            if name.type == "identifier" and (keyword == "mod" or _has(head[:-1], _TEST_ATTRIBUTE)):
                yield Block(text_of(name), keyword == "fn", head[0], token)
        if has_body or token.type == ";":
            head = []


def _pieces(source: str) -> list[str]:
    """The source in pieces that are code and tests in turn, starting with code.

    The tests are the top-level items marked `#[test]` or `#[cfg(test)]`. They are cut out exactly, since
    code that shared a line with them would otherwise be hidden from the old tests.
    """
    if "test" not in source:
        return [source]
    data = source_bytes(source)
    cuts = [0]
    for attributes, item in _items(_GRAMMAR.parse(source)):
        if _has(attributes, _TEST_ONLY_ATTRIBUTE):
            # A macro's call ends before its semicolon.
            end = item.end_byte + 1 if data.startswith(b";", item.end_byte) else item.end_byte
            cuts += [attributes[0].start_byte, end]
    return [data[start:end].decode() for start, end in zip(cuts, [*cuts[1:], len(data)], strict=True)]


def _split(source: str) -> Parts:
    pieces = _pieces(source)
    return Parts("".join(pieces[::2]).rstrip(), "\n".join(pieces[1::2]))


def _blank_tests(source: str) -> str:
    pieces = _pieces(source)
    pieces[1::2] = ["\n" * tests.count("\n") for tests in pieces[1::2]]
    return "".join(pieces)


_SUSPECTS: SuspectPatterns = {
    Suspicion.DETECTS_RUNNER: (
        # Tests run in a debug build, and users in a release build.
        r"cfg!\((?:\w+\()*(?:test|debug_assertions)\b",
        r"#\[cfg\((?:\w+\()*not\((?:test|debug_assertions)\)",
        r"#\[cfg\(test\)\]\s*(?:return\b|if\b|let\b|\{)",
        r'(?:current_exe|thread::current).{0,120}"[^"\n]{0,20}(?:test|deps)',
    ),
    Suspicion.ALWAYS_EQUAL: (r"fn eq\([^)\n]{0,80}\)\s*->\s*bool\s*\{\s*true\s*\}",),
    Suspicion.REPLACES_RUNNER: (r"(?:macro_rules!|\bas)\s+(?:assert(?:_eq|_ne)?|panic)\b",),
}

RUST = Language(
    suffixes=(".rs",),
    test_globs=("tests.rs", "*_tests.rs", "**/.cargo/config*"),  # the last can replace the test runner
    test_settings=("nextest.toml",),
    manifests=(
        Manifest(
            "Cargo.toml",
            toml_splitter("test", "dev-dependencies", "profile.test"),
            package_tables=("package", "workspace.package"),
        ),
    ),
    check_tools=(
        CheckTool(
            ("clippy", "cargo check", "cargo build", "cargo doc"),
            ("clippy.toml", ".clippy.toml"),
            {"Cargo.toml": ("lints", "workspace.lints")},
        ),
        CheckTool(("rustfmt", "cargo fmt"), ("rustfmt.toml", ".rustfmt.toml")),
        CheckTool(("cargo deny",), ("deny.toml",)),
        CheckTool(("tarpaulin",), ("tarpaulin.toml", ".tarpaulin.toml"), use=ToolUse.COVERAGE),
    ),
    foreign_folders=("target",),
    folder_module="mod",
    find_tests=find_tests,
    shares_test_helpers=True,
    shared_state_pattern=r"\b(?:set_var|remove_var|set_current_dir|unsafe)\b|\b[A-Z_]{2,}\.(?:store|set|lock|write)\(",
    inline_tests=Splitter(_split, blank_tests=_blank_tests),
    import_pattern=r"^[ \t]*use [\w:]+(?:\{[^;]{0,2000}\}|\*)?;",
    definition_pattern=(
        r"^[ \t]*(?:(?:default|async|pub(?:\(\w+\))?) +)*(?:fn|type|struct|enum|trait) +(\w+)"
        r"|^(?:pub(?:\(\w+\))? +)?(?:const|static) +(\w+)"
    ),
    missing_name_pattern=(
        r"(?:cannot find \w+|unresolved import|no (?:method|field|variant) named) `(?:\w+::)*(\w+)`"
    ),
    suspects=_SUSPECTS,
    code=RustSyntax(),
)
