"""Globs in gitignore syntax, and the write scopes made of them."""

import re
from collections.abc import Collection, Iterable

from pathspec import GitIgnoreSpec

from runner.model.plan import Writes


class Globs:
    def __init__(self, patterns: Iterable[str]) -> None:
        # To git, `./src` and `.` match nothing. Nobody who protects a folder means that.
        self.patterns = [
            "**" if pattern in (".", "./") else re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns
        ]
        self._spec = GitIgnoreSpec.from_lines(self.patterns)

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def __contains__(self, path: str) -> bool:
        # A newline is an ordinary character in a file name, but not to pathspec's expressions.
        return self._spec.match_file(path.replace("\n", "\ufffd"))


def is_glob(text: str) -> bool:
    try:
        return "\n" not in text.strip() and all(
            each.include is not None for each in GitIgnoreSpec.from_lines([text]).patterns
        )
    except (ValueError, re.error):
        return False


def literal_glob(path: str) -> str:
    """The glob that matches this path and no other, to git and to `Globs`."""
    return "/" + re.sub(r"([][*?\\ ])", r"\\\1", path).replace("\n", "?")


def is_git_metadata(path: str) -> bool:
    return ".git" in path.split("/")


class Scope:
    """What one role may write."""

    def __init__(self, writes: Writes, protect: Iterable[str] = (), pinned: Collection[str] = ()) -> None:
        self.writes, self.protect, self.pinned = writes, tuple(protect), pinned
        self._allowed = None if writes is None else Globs(writes)
        # `writes: [config]` is not about .git/config.
        self._allowed_in_git = Globs(each for each in writes or () if is_git_metadata(each))
        # Nor is `writes: [src/]` about a folder of that name beside the workspace.
        reaches_up = (each for each in writes or () if each.lstrip("!").startswith(("../", "/../", "*")))
        self._allowed_above = Globs(reaches_up)
        self._protected = Globs(self.protect)

    @property
    def read_only(self) -> bool:
        return self.writes == ()

    def allows(self, path: str) -> bool:
        if path in self.pinned or path in self._protected:
            return False
        if self._allowed is None:
            return True
        if is_git_metadata(path):
            return path in self._allowed_in_git
        return path in (self._allowed_above if path.startswith("../") else self._allowed)
