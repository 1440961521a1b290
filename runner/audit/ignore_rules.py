"""Which untracked paths the audit leaves out."""

import contextlib
import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from pathspec import GitIgnoreSpec

from runner.model.caches import is_cache
from runner.model.text import encode_lossless

# pathspec lets a pattern match all that is below a folder too, so `!src` would bring back src/a.o.
# Git matches one level at a time, as the walk does.
_OR_BELOW = "(?:(?P<ps_d>/)|$)"
_NEGATED_SET = re.compile(r"\[\^(?!/\])")  # to git, `[!a]` never matches a slash
# Git knows these inside brackets, and pathspec does not.
_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}


def read_rules(path: Path) -> list[str]:
    """The lines of an ignore file; none if it cannot be read, which only makes the audit see more."""
    try:
        return path.read_text("utf-8-sig", "surrogateescape").split("\n") if path.is_file() else []
    except OSError:
        return []


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool


class IgnoreRules(Struct, frozen=True):
    """One ignore file, and the weaker ones that it overrides."""

    directory: str  # absolute, and ending in a separator
    patterns: list[_Pattern]
    weaker: "IgnoreRules | None"

    def ignore(self, path: str, is_directory: bool) -> bool:
        """Whether the rules name `path` itself. The scanner checks its parents on the way down."""
        relative = _bytewise(path[len(self.directory) :]).replace(os.sep, "/").replace("\n", "\ufffd")
        for pattern, ignores, folders_only in self.patterns:
            if (is_directory or not folders_only) and pattern.search(relative):
                return ignores
        return self.weaker is not None and self.weaker.ignore(path, is_directory)


def with_ignore_file(weaker: IgnoreRules | None, directory: str, lines: list[str]) -> IgnoreRules | None:
    if not lines:
        return weaker
    return IgnoreRules(os.path.join(directory, ""), _compile(tuple(lines)), weaker)


def is_ignored(folder: str, name: str, is_directory: bool, rules: IgnoreRules | None) -> bool:
    """Whether an entry of `folder` is left out, if git does not track it."""
    if is_cache(name):
        return True
    return rules is not None and rules.ignore(os.path.join(folder, name), is_directory)


def _bytewise(text: str) -> str:
    """One character for each byte, which is what git's `?` and `[…]` match."""
    return encode_lossless(text).decode("ascii", "surrogateescape")


@cache
def _compile(lines: tuple[str, ...]) -> list[_Pattern]:
    """Strongest first. As in git, a line that is no pattern is skipped."""
    compiled = []
    for line in map(_bytewise, reversed(lines)):
        for name, members in _CLASSES.items():
            line = line.replace(name, members)
        folders_only = line.rstrip().endswith("/")
        with contextlib.suppress(ValueError, re.error):
            for pattern in GitIgnoreSpec.from_lines([line.rstrip()[:-1] if folders_only else line]).patterns:
                if pattern.regex is not None and pattern.include is not None:
                    itself = _NEGATED_SET.sub("(?!/)[^", pattern.regex.pattern.replace(_OR_BELOW, "$"))
                    compiled.append(_Pattern(re.compile(itself), pattern.include, folders_only))
    return compiled
