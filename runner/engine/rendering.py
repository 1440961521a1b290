"""Jinja for briefs and memorials, with filters that keep outside text from being taken as markup."""

import json
import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from runner.model.duration import format_duration
from runner.model.text import counted, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def fenced(text: str, label: str = "text") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = printable(text.replace("\r", "\n")).strip("\n")
    return f"{fence}{label}\n{body}\n{fence}"


def inline(value: object) -> str:
    """One line of Markdown that reads as `value`, also in a table's cell."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(str(value).split())))


def quoted(text: str) -> str:
    """A block quote that keeps the lines of `text`, and none of its markup."""
    return "\n".join(f"> {inline(line)}  " if line.strip() else ">" for line in text.strip().splitlines())


@cache
def environment(package: str) -> ImmutableSandboxedEnvironment:
    jinja = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("runner.engine")]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(
        fenced=fenced,
        data=lambda text: fenced(text, "data"),
        inline=inline,
        quoted=quoted,
        counted=counted,
        duration=lambda milliseconds: format_duration(milliseconds / 1000),
        tokens=lambda count: "unreported" if count is None else f"{count:,}",
        json=lambda value, indent=None: json.dumps(value, indent=indent, ensure_ascii=False),
    )
    return jinja


def render(package: str, template: str, /, **context: Any) -> str:
    return environment(package).get_template(template).render(context)
