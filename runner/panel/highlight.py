"""Source text as runs of text with a CSS class each. The templates escape them like all other text."""

import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename

_LONGEST_LINE = 1_000  # longer ones are generated, and can make a lexer very slow
# The first class that a token belongs to counts.
_CLASSES = (
    (token.Comment, "comment"),
    (token.String, "string"),
    (token.Number, "literal"),
    (token.Keyword.Constant, "literal"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "title"),
    (token.Name.Class, "title"),
    (token.Name.Decorator, "title"),
    (token.Name.Tag, "title"),
    (token.Generic.Heading, "title"),
    (token.Generic.Subheading, "title"),
)
# These would hide a change from the reviewer, or show a line in another order than a compiler reads it.
_INVISIBLE = re.compile("[\r\u200b\u202a-\u202e\u2066-\u2069\ufeff]")


class Span(NamedTuple):
    style: str
    text: str


def highlight(lines: list[str], path: str) -> list[list[Span]]:
    """One list of spans for each line."""
    lines = [_INVISIBLE.sub(_visible, line) for line in lines]
    plain = [[Span("", line)] for line in lines]
    lexer = _lexer(PurePosixPath(path).name)
    if lexer is None or any(len(line) > _LONGEST_LINE for line in lines):
        return plain
    found: list[list[Span]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        for number, piece in enumerate(text.split("\n")):
            if number:
                found.append([])
            if piece:
                _append(found[-1], Span(_style(kind), piece))
    # A reviewer must see the exact text, also where a lexer drops or rewrites some of it.
    if ["".join(span.text for span in line) for line in found[:-1]] != lines:
        return plain
    return found[:-1]


def _append(line: list[Span], span: Span) -> None:
    if line and line[-1].style == span.style:
        line[-1] = Span(span.style, line[-1].text + span.text)
    else:
        line.append(span)


def _visible(found: re.Match[str]) -> str:
    return "␍" if found[0] == "\r" else f"<U+{ord(found[0]):04X}>"


@lru_cache(maxsize=512)
def _style(kind: tuple[str, ...]) -> str:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), "")


@lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    lexer: Lexer | None = found() if found else None
    return lexer
