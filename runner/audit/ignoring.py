"""Which untracked paths the audit leaves out."""

import contextlib
import fnmatch
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

# What tools leave behind in a checkout, whether or not a .gitignore knows of it.
DROPPINGS = (
    *("__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".dmypy.json", ".hypothesis"),
    *(".import_linter_cache", ".pytype", ".pyre", ".ipynb_checkpoints", ".benchmarks"),
    *(".venv", ".tox", ".nox", ".eggs", "*.egg-info", ".coverage", ".coverage.*"),
    *("node_modules", ".eslintcache", ".nyc_output", ".parcel-cache", ".turbo", "*.tsbuildinfo"),
    *(".gradle", ".DS_Store", "Thumbs.db"),
)
is_dropping = re.compile("|".join(map(fnmatch.translate, DROPPINGS))).match
# pathspec lets a pattern match all that is below a folder too, so `!src` would bring back src/a.o.
# Git matches one level at a time, as the walk does.
_OR_BELOW = "(?:(?P<ps_d>/)|$)"


def read_rules(path: Path) -> list[str]:
    """The lines of an ignore file; none if it cannot be read, which only makes the audit see more."""
    try:
        return path.read_text("utf-8-sig", "surrogateescape").split("\n") if path.is_file() else []
    except OSError:
        return []


@dataclass(frozen=True)
class Rules:
    """One ignore file, and the weaker ones that it overrides."""

    directory: str  # absolute, with forward slashes, and ending in one
    lines: tuple[str, ...]
    weaker: "Rules | None"

    def ignore(self, path: str, is_directory: bool) -> bool:
        """Whether the rules name `path` itself. Its parents are the walk's concern."""
        relative = path[len(self.directory) :].replace("\n", "\ufffd")
        for pattern, ignores, folders_only in _compile(self.lines):
            if (is_directory or not folders_only) and pattern.search(relative):
                return ignores
        return self.weaker is not None and self.weaker.ignore(path, is_directory)


def stacked(weaker: Rules | None, directory: str, lines: list[str]) -> Rules | None:
    return Rules(directory, tuple(lines), weaker) if lines else weaker


@cache
def _compile(lines: tuple[str, ...]) -> list[tuple[re.Pattern[str], bool, bool]]:
    """Strongest first. As in git, a line that is no pattern is passed over."""
    compiled = []
    for line in reversed(lines):
        folders_only = line.rstrip().endswith("/")
        with contextlib.suppress(ValueError, re.error):
            for pattern in GitIgnoreSpec.from_lines([line.rstrip()[:-1] if folders_only else line]).patterns:
                if pattern.regex is not None and pattern.include is not None:
                    itself = re.compile(pattern.regex.pattern.replace(_OR_BELOW, "$"))
                    compiled.append((itself, pattern.include, folders_only))
    return compiled
