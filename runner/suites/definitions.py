"""Where a source file defines its tests.

The files may be in any version of four languages, and may not compile. So a test is found by its first
line, and it ends where the indentation does.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_C_COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_MAX_NESTING = 50

_PYTHON_START = re.compile(r"(?:async +)?def +(test\w*)|class +(\w+)")
_GO_START = re.compile(r"func +((?:Test|Example|Fuzz)\w*) *\(")
_RUST_START = re.compile(r"(?:#\[[^\]]*\] *)*(?:pub(?:\(\w+\))? +)?(?:async +)?(?:fn +(\w+)|mod +(\w+))")
_RUST_TEST = re.compile(r"#\[(?:\w+::)*(?:rs)?test(?:_case)?\b")
_SCRIPT_START = re.compile(
    r"(?:await +|return +)?(?:\w+\.)?[xf]?(?:(it|test|tape|specify)|describe|suite|context)(?:\.\w+)* *[(`<]"
)
_SCRIPT_NAME = re.compile(r"""\(\s*(["'`])((?:\\.|(?!\1)[^\\\n])*+)\1\s*[,)+]""")
_SCRIPT_NAME_AFTER_TABLE = re.compile(r"[)`]" + _SCRIPT_NAME.pattern)


class Definition(NamedTuple):
    name: str
    groups: tuple[str, ...]  # the classes, modules or `describe` blocks around it
    line: int  # of its first decorator, counted from 1
    text: str

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


class _Start(NamedTuple):
    name: str
    is_test: bool


@dataclass(frozen=True)
class _Language:
    literals: re.Pattern[str]  # comments and strings, which may span lines with any indentation
    decorators: tuple[str, ...]
    # From a line, the decorators above it and the lines after it.
    start: Callable[[str, str, Callable[[], str]], _Start | None]


def _python_start(line: str, decorators: str, following: Callable[[], str]) -> _Start | None:
    found = _PYTHON_START.match(line)
    if not found or re.search(r"@[\w.]*fixture\b", decorators):
        return None
    return _Start(found[1] or found[2], bool(found[1]))


def _go_start(line: str, decorators: str, following: Callable[[], str]) -> _Start | None:
    found = _GO_START.match(line)
    return _Start(found[1], True) if found and found[1] != "TestMain" else None


def _rust_start(line: str, decorators: str, following: Callable[[], str]) -> _Start | None:
    found = _RUST_START.match(line)
    if not found or (found[1] and not _RUST_TEST.search(decorators + line)):
        return None
    return _Start(found[1] or found[2], bool(found[1]))


def _script_start(line: str, decorators: str, following: Callable[[], str]) -> _Start | None:
    found = _SCRIPT_START.match(line)
    if not found:
        return None
    if re.search(r"\.(each|for|skipIf|runIf)\b", found[0]):
        name = _SCRIPT_NAME_AFTER_TABLE.search(following())
    else:
        name = _SCRIPT_NAME.match(following().lstrip(), found.end() - 1)
    return _Start(re.sub(r"\\(.)", r"\1", name[2]), bool(found[1])) if name else None


def _literals(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.DOTALL)


_PYTHON = _Language(
    _literals(r"#[^\n]*", r'"""(?:\\.|.)*?(?:"""|\Z)', r"'''(?:\\.|.)*?(?:'''|\Z)", _QUOTED),
    ("@",),
    _python_start,
)
_GO = _Language(_literals(_C_COMMENTS, r"`[^`]*`?", _QUOTED), (), _go_start)
_RUST = _Language(
    _literals(_C_COMMENTS, r'\bb?r(#*)".*?(?:"\1|\Z)', r"'(?:\\.|[^'\\])'", r'"(?:[^"\\]|\\.)*+"?'),
    ("#[",),
    _rust_start,
)
_SCRIPT = _Language(
    # The second pattern is a regular expression, which may hold quotes.
    _literals(_C_COMMENTS, r"(?<=[(,= ])/(?![ =])(?:[^/\\\n]|\\.){1,200}+/", r"`(?:[^`\\]|\\.)*+`?", _QUOTED),
    (),
    _script_start,
)
_LANGUAGES = {
    ".py": _PYTHON,
    ".go": _GO,
    ".rs": _RUST,
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"), _SCRIPT),
}


def has_known_language(path: str) -> bool:
    return posixpath.splitext(path)[1] in _LANGUAGES


def code_lines(path: str, text: str) -> Iterator[tuple[int, int, str]]:
    """The index, indentation and text of each line that starts with code, not inside a string or comment."""
    inside: set[int] = set()
    position = number = 0
    for literal in _LANGUAGES[posixpath.splitext(path)[1]].literals.finditer(text):
        if breaks := literal[0].count("\n"):
            number += text.count("\n", position, literal.start())
            inside.update(range(number + 1, number + breaks + 1))
            number, position = number + breaks, literal.end()
    comments = ("#",) if path.endswith(".py") else ("//", "/*")
    for number, line in enumerate(text.split("\n")):
        code = line.lstrip()
        if code and number not in inside and not code.startswith(comments):
            yield number, len(line) - len(code), code


class _Block(NamedTuple):
    start: _Start
    indent: int
    first: int


def find_definitions(path: str, text: str) -> list[Definition]:
    """In the order of their lines. None for a language that is not known."""
    language = _LANGUAGES.get(posixpath.splitext(path)[1])
    if language is None:
        return []
    lines = text.split("\n")
    found: list[Definition] = []
    blocks: list[_Block] = []
    decorated: tuple[int, int] | None = None  # the first line and the indentation of pending decorators

    def close(end: int) -> None:
        block = blocks.pop()
        while not lines[end - 1].strip() or _is_comment_outside(lines[end - 1], block.indent):
            end -= 1
        if block.start.is_test:
            groups = tuple(each.start.name for each in blocks)
            found.append(
                Definition(block.start.name, groups, block.first + 1, "\n".join(lines[block.first : end]))
            )

    for number, indent, code in code_lines(path, text):
        is_closer = code.startswith((")", "]", "}", "{"))
        while blocks and (indent < blocks[-1].indent or (indent == blocks[-1].indent and not is_closer)):
            close(number)
        if decorated and (indent > decorated[1] or is_closer):
            continue
        first = decorated[0] if decorated else number
        if code.startswith(language.decorators) and not _RUST_START.match(code[:300]):
            decorated = (first, indent)
            continue

        def following(number: int = number) -> str:
            return "\n".join(lines[number : number + 200])[:20_000]

        start = language.start(code[:300], "\n".join(lines[first:number]), following)
        decorated = None
        is_python_local = language is _PYTHON and blocks and blocks[-1].start.is_test
        if start and not is_python_local and len(blocks) < _MAX_NESTING:
            blocks.append(_Block(start, indent, first))
    while blocks:
        close(len(lines))
    return sorted(found, key=lambda definition: definition.line)


def _is_comment_outside(line: str, indent: int) -> bool:
    code = line.lstrip()
    return code.startswith(("#", "//", "/*", "*")) and len(line) - len(code) <= indent + 1


def outside_definitions(text: str, definitions: list[Definition]) -> str:
    lines = text.split("\n")
    for each in definitions:
        lines[each.line - 1 : each.last_line] = [""] * (each.last_line - each.line + 1)
    return "\n".join(lines)
