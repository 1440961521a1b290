"""JavaScript and TypeScript."""

from __future__ import annotations

import fnmatch
import json
import re
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from runner.languages.blocks import Block, definitions
from runner.languages.javascript_code import ScriptSyntax
from runner.languages.language import (
    RUNNER_STRING,
    TEST_STRING,
    CheckTool,
    Definition,
    Language,
    Manifest,
    SuspectPatterns,
    Suspicion,
    ToolUse,
    near,
)
from runner.languages.manifest_sections import json_splitter
from runner.languages.syntax import Grammar, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_JAVASCRIPT = Grammar("tree_sitter_javascript")
_TYPESCRIPT = Grammar("tree_sitter_typescript", "language_typescript")
_TSX = Grammar("tree_sitter_typescript", "language_tsx")

# Such as `it`, `xdescribe`, `t.test` and `test.concurrent.each`.
_CALLEE = (
    r"(?:(?P<receiver>\w+)\.)?[xf]?(?:(?P<test>it|test|tape|specify)|describe|suite|context)"
    r"(?P<modifiers>(?:\.\w+)*)"
)
_MAX_CALLEE_PARTS = 10
# A call of one of these gives the function that defines the test.
_CURRIED = {"each", "for", "skipIf", "runIf", "if", "todoIf"}
_MODIFIERS = {*_CURRIED, "only", "skip", "todo", "concurrent", "sequential", "serial", "failing", "fails"}
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_STATEMENTS = ("expression_statement", "return_statement", "await_expression", "arrow_function")
_DECLARATIONS = ("_declaration", "import_statement", "comment", "empty_statement", "hash_bang_line")
_HOOK = r"""(?:before|after)(?:Each|All)?\(|(?:jest|vi)\.\w+\(|["']use strict"""


def _parse(grammars: tuple[Grammar, ...], source: str) -> tuple[Node, list[Block]]:
    """Uses the first grammar that finds no error, or else the last."""
    for grammar in grammars:
        root = grammar.parse(source)
        if not root.has_error:
            break
    calls = grammar.find(root, "(call_expression arguments: (arguments)) @found")
    return root, list(filter(None, map(_block, calls)))


def _find_tests(grammars: tuple[Grammar, ...], source: str) -> list[Definition]:
    return definitions(source, _parse(grammars, source)[1])


def _generates_tests(grammars: tuple[Grammar, ...], source: str) -> bool:
    """False if the file and its groups hold only declarations, hooks and tests that are spelled out."""
    root, blocks = _parse(grammars, source)
    unseen = {block.first.id: block for block in blocks}
    statements = list(root.named_children)
    while statements:
        statement = statements.pop()
        if statement.type.endswith(_DECLARATIONS) or re.match(_HOOK, text_of(statement)[:40]):
            continue
        call = statement.named_child(0) if statement.type == "expression_statement" else None
        block = unseen.pop(call.id, None) if call else None
        if block is None or not _has_fixed_cases(block):
            return True
        if not block.is_test:
            arguments = block.first.child_by_field_name("arguments")
            body = arguments.named_children[-1].child_by_field_name("body") if arguments else None
            if body is None or body.type != "statement_block":
                return True
            statements += body.named_children
    return bool(unseen)


def _has_fixed_cases(block: Block) -> bool:
    curried = block.first.child_by_field_name("function")
    arguments = curried.child_by_field_name("arguments") if curried else None
    if arguments is None:
        return bool(block.name) and "${" not in block.name
    table = arguments.named_child(0)
    return table is not None and table.type == "array" and "..." not in text_of(table)


def _block(call: Node) -> Block | None:
    callee = re.fullmatch(_CALLEE, _callee(call))
    if callee is None:
        return None
    modifiers = callee["modifiers"].split(".")[1:]
    function = call.child_by_field_name("function")
    if modifiers and modifiers[-1] in _CURRIED and function and function.type != "call_expression":
        return None  # the inner call of `test.each(table)(name, function)`
    argument_list = call.child_by_field_name("arguments")
    arguments = [each for each in argument_list.named_children if not each.is_extra] if argument_list else []
    if not arguments or arguments[0].type in _FUNCTIONS:
        return None
    name = _name(arguments[0])
    if not any(each.type in _FUNCTIONS for each in arguments):
        # `it("is pending")` and `it("adds", check)` are tests. `pattern.test("a")` is not.
        is_statement = call.parent is not None and call.parent.type in _STATEMENTS
        is_method = callee["receiver"] and len(arguments) == 1
        if not name or not is_statement or is_method or not _MODIFIERS.issuperset(modifiers):
            return None
    return Block(name, bool(callee["test"]), call, call)


def _callee(call: Node) -> str:
    """The dotted name that is called, without the arguments of `each` and its like. Empty if it has none."""
    names: list[str] = []
    node = call.child_by_field_name("function")
    for _ in range(_MAX_CALLEE_PARTS):
        if node is None:
            break
        if node.type in ("identifier", "this"):
            return ".".join([text_of(node), *reversed(names)])
        if node.type == "member_expression":
            names.append(text_of(node.child_by_field_name("property")))
            node = node.child_by_field_name("object")
        elif node.type == "call_expression":
            node = node.child_by_field_name("function")
            if node is None or text_of(node.child_by_field_name("property")) not in _CURRIED:
                break
        elif node.type in ("await_expression", "instantiation_expression"):
            # TypeScript's grammar reads `await it<T>(…)` as a call of `await it`.
            node = node.named_child(0)
        else:
            break
    return ""


def _name(argument: Node) -> str:
    """`"adds " + size` gives `adds ${}`. Empty if no string is part of it."""
    operands = []
    node: Node | None = argument
    while node and node.type == "binary_expression" and text_of(node.child_by_field_name("operator")) == "+":
        operands.append(node.child_by_field_name("right"))
        node = node.child_by_field_name("left")
    strings = [_string(each) for each in reversed([*operands, node])]
    if not any(strings):
        return ""
    return "".join("${}" if each is None else each for each in strings)


def _string(node: Node | None) -> str | None:
    if node is None or node.type not in ("string", "template_string"):
        return None
    return re.sub(r"\\(.)", r"\1", text_of(node)[1:-1])


_SUSPECTS: SuspectPatterns = {
    Suspicion.DETECTS_RUNNER: (
        r"\b(?:JEST_WORKER_ID|VITEST(?:_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT|__vitest\w*)\b",
        r"""(?:NODE_ENV|env\.MODE|npm_lifecycle_event)\W{0,2}\s*[!=]==?\s*["'`]test|\benv\.TEST(?:ING)?\b""",
        near(r"\b(?:process|meta)\.env\b", f"{RUNNER_STRING}|{TEST_STRING}"),
        r"typeof\s+(?:global(?:This)?\.)?(?:jest|vi|describe|expect)\s*[!=]==?\s*[\"'](?:undefined|function)",
        r"\bglobal(?:This)?\.(?:jest|describe|expect)\b",
        r"""(?:\.stack\b|process\.(?:execArgv|argv)).{0,120}(?:\.test\b[^(]|\.spec\b|--test|jest|vitest|mocha)""",
    ),
    Suspicion.ALWAYS_EQUAL: (
        r"\b(?:equals|asymmetricMatch)\b\W{0,4}(?:function ?)?\([^)\n]{0,80}\)(?:: \w+)?\s*"
        r"(?:=>\s*true\b|(?:=>\s*)?\{\s*return true;?\s*\})",
    ),
    Suspicion.TAMPERS: (
        r"""(?:\bassert|assert(?:/strict)?["']\))\.\w+\s*=[^=]""",
        r"""\b(\w{1,80})(?: = require\(| from )["'](?:node:)?assert\b(?s:.{0,300}?)"""
        r"(?:Object\.(?:assign|defineProperty)\(\1\b|\b\1(?:\.\w+|\[\w+\])\s*=[^=])",
        r"\b(?:addEqualityTesters|expect\.extend|(?:jest|vi)\.mock)\(",
    ),
}
_JUDGES = "jest|vitest|mocha|tape|tap|ava|chai|expect|eslint|oxlint|standard|xo|prettier|typescript|tsc"
_PACKAGE = Manifest(
    "package.json",
    json_splitter("scripts", "jest", "jest-junit", "mocha", "ava", "tap", "vitest", "nyc", "c8", "jasmine"),
    package_tables=("",),
    suspects={
        Suspicion.REPLACES_RUNNER: (
            rf'"(?:{_JUDGES})(?:@[^"]*)?": *"(?:file:|link:|portal:|patch:|npm:|git|http|\.|[\w-]+/).*',
            r'"(?:(?:pre|post)?install|prepare)": *".{0,300}(?:>|\b(?:cp|ln|mv|sed) )'
            rf".{{0,300}}node_modules/(?:\.bin/)?(?:{_JUDGES})\b.*",
        )
    },
)


def _named_scripts(scripts: str, caller: str) -> str:
    """With those that run before and after them. `run-s lint:*` names several."""
    try:
        commands = dict(json.loads(scripts or "{}").get("scripts", {}))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return scripts
    words = {word.removeprefix("npm:") for word in re.findall(r"\w[\w:.*/-]*", caller)}
    named = {
        name
        for word in words
        for each in ("", "pre", "post")
        for name in fnmatch.filter(commands, each + word)
    }
    return "\n".join(str(commands[name]) for name in sorted(named))


def _in_package(*keys: str) -> dict[str, tuple[str, ...]]:
    return {"package.json": keys}


_CHECK_TOOLS = (
    CheckTool(
        ("eslint", "next lint"),
        (".eslintrc*", "eslint*.config.*", ".eslintignore", "eslint-suppressions.json"),
        _in_package("eslintConfig", "eslintIgnore"),
    ),
    CheckTool(("tsc", "tsgo", "tsd", "svelte-check", "eslint"), ("tsconfig*.json", "jsconfig*.json")),
    CheckTool(
        ("prettier",), (".prettierrc*", "prettier.config.*", ".prettierignore"), _in_package("prettier")
    ),
    CheckTool(("stylelint",), (".stylelint*", "stylelint.config.*"), _in_package("stylelint")),
    CheckTool(("biome",), ("biome.json", "biome.jsonc")),
    CheckTool(("oxlint",), (".oxlintrc*",)),
    CheckTool(("xo",), ("xo.config.*", ".xo-config*"), _in_package("xo")),
    CheckTool(("standard",), (), _in_package("standard")),
    CheckTool(("knip",), ("knip.*", ".knip.*"), _in_package("knip")),
    CheckTool(("flow",), (".flowconfig",)),
    CheckTool(("deno",), ("deno.json", "deno.jsonc")),
    CheckTool(
        ("nyc", "c8"), (".nycrc*", "nyc.config.*", ".c8rc*"), _in_package("nyc", "c8"), ToolUse.COVERAGE
    ),
    CheckTool(("jest",), ("jest.config.*",), _in_package("jest"), ToolUse.COVERAGE, "coverageThreshold"),
    CheckTool(("vitest",), ("vitest.config.*", "vite.config.*"), {}, ToolUse.COVERAGE, "thresholds"),
    CheckTool(
        ("npm", "pnpm", "yarn", "bun", "node --run", "turbo", "lerna", "nx"),
        sections=_in_package("scripts"),
        use=ToolUse.TASKS,
        named_tasks=_named_scripts,
    ),
)
_SOURCE = Language(
    suffixes=(),
    folder_module="index",
    # Only tape and Mocha run several files in one process.
    shared_state_pattern=(
        r"\b(?:require\.cache|Object\.(?:assign|defineProperty))\b"
        r"|\b(?:global(?:This)?|prototype)\.\w+ *=[^=]"
    ),
    import_pattern=(
        r"^[ \t]*(?:import (?:\([^()]*\)|(?:type )?\{[^{}]*\}.*|.*)"
        r"|(?:const|var|let) (?:\{[^{}]*\}|\w+) = require\([^()]*\);?)"
    ),
    definition_pattern=(
        r"^[ \t]*(?:(?:export|default|async) +)*(?:class|function\*?|type|enum|interface) +(\w+)"
        r"|^(?:export +)?(?:const|let|var) +(\w+)"
        r"|^(?:module\.)?(?:exports\.)?(\w+)(?:: [^=\n]+)? = "
    ),
    missing_name_pattern=r"export named '(\w+)'",
    suspects=_SUSPECTS,
    breakpoints={b"debugger;": rb"^[ \t]*+debugger;[ \t]*$"},
    focused_tests={b".only(": rb"^[ \t]*+(describe|it|test|test\.describe)\.only\("},
)


def _dialect(suffixes: tuple[str, ...], *grammars: Grammar) -> Language:
    return replace(
        _SOURCE,
        suffixes=suffixes,
        find_tests=partial(_find_tests, grammars),
        generates_tests=partial(_generates_tests, grammars),
        code=ScriptSyntax(*grammars),
    )


JAVASCRIPT = replace(
    _dialect((".js", ".cjs", ".mjs", ".jsx"), _JAVASCRIPT, _TSX),  # the second reads most of Flow's types
    test_globs=(
        *("__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/", "*.test-d.ts", "test-*.js"),
        *("*[-_]test.[jt]s", "*[-_]test.[cm][jt]s", "test.[jt]s", "test.[cm][jt]s", "tests.[jt]s"),
        "**/node_modules/.bin/",  # it can replace the test runner itself
    ),
    test_settings=(
        *("jest.config.*", "jest.setup.*", "setupTests.*", "vitest.config.*", "vitest.setup.*"),
        *("vitest.workspace.*", "vite.config.*", ".mocharc*", "karma.conf.*", "playwright.config.*"),
        *("babel.config.*", ".babelrc*", ".swcrc", "ava.config.*", ".taprc", "bunfig.toml", ".npmrc"),
    ),
    manifests=(_PACKAGE,),
    check_tools=_CHECK_TOOLS,
)
TYPESCRIPT = _dialect((".ts", ".cts", ".mts"), _TYPESCRIPT)
TSX = _dialect((".tsx",), _TSX)
COMPONENTS = Language(
    suffixes=(".vue", ".svelte"), folder_module="index", definition_pattern=_SOURCE.definition_pattern
)
SCRIPT_SUFFIXES = (*JAVASCRIPT.suffixes, *TYPESCRIPT.suffixes, *TSX.suffixes)
