"""Jinja for briefs and memorials, with filters that keep outside text from being taken as markup."""

import contextlib
import json
import os
import re
import sys
from functools import cache
from importlib.util import cache_from_source
from typing import Any

from jinja2 import ChoiceLoader, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment

from runner.model.duration import format_duration
from runner.model.text import counted, first_lines, last_lines, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# Outside code, a host would notify the person whom an `@name` in a comment names.
_CODE_OR_MENTION = re.compile(r"((?<!`)`[^`]+`(?!`)|(?<![\w`])@[\w/-]++(?!`))")


def fenced(text: str, label: str = "text") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = printable(text.replace("\r", "\n")).strip("\n")
    return f"{fence}{label}\n{body}\n{fence}"


def inline(value: object) -> str:
    """One line of Markdown that reads as `value`, also in a table's cell."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(str(value).split())))


def sentence(text: str) -> str:
    """Like `inline`, but what is between backticks stays code. Not for a table's cell."""
    parts = _CODE_OR_MENTION.split(printable(" ".join(text.split())))
    parts[::2] = [_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2]]
    parts[1::2] = [f"`{part.strip('`')}`" for part in parts[1::2]]
    return "".join(parts)


def head(message: str, count: int) -> str:
    return tail("\n".join(first_lines(message, count)), count)


def tail(text: str, count: int) -> str:
    return "\n".join(line[:300] for line in last_lines(text, count))


def quoted(text: str) -> str:
    """A block quote that keeps the lines of `text`, and none of its markup."""
    return "\n".join(f"> {inline(line)}  " if line.strip() else ">" for line in text.strip().splitlines())


def _bytecode_cache() -> FileSystemBytecodeCache | None:
    """Compiling a report's template is slow. The result is code, so it is kept beside the package's own."""
    folder = os.path.dirname(cache_from_source(__file__))
    return None if sys.dont_write_bytecode else _BytecodeCache(folder)


class _BytecodeCache(FileSystemBytecodeCache):
    """A cache that cannot be read or written, as in a read-only install, only costs time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def environment(package: str) -> ImmutableSandboxedEnvironment:
    jinja = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("runner.engine")]),
        bytecode_cache=_bytecode_cache(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(
        fenced=fenced,
        data=lambda text: fenced(text, "data"),
        inline=inline,
        sentence=sentence,
        head=head,
        tail=tail,
        quoted=quoted,
        counted=counted,
        duration=lambda milliseconds: format_duration(milliseconds / 1000),
        tokens=lambda count: "unreported" if count is None else f"{count:,}",
        json=lambda value, indent=None: json.dumps(value, indent=indent, ensure_ascii=False),
    )
    return jinja


def render(package: str, template: str, /, **context: Any) -> str:
    return environment(package).get_template(template).render(context)
