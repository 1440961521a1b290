"""Questions about a directory that may or may not be in a git repository."""

from collections.abc import Mapping
from pathlib import Path

from runner.audit.git import GitError, git, is_top


def top_of(directory: Path) -> Path:
    """The top of its working tree, or else itself."""
    return next(filter(is_top, (directory, *directory.parents)), directory)


def ask_git(directory: Path, environ: Mapping[str, str], *arguments: str) -> str:
    """Git's answer, or nothing if it has none."""
    try:
        return git(directory, environ, *arguments).rstrip()
    except GitError:
        return ""
