"""Untracked files, apart from those that are never part of a change."""

from collections.abc import Iterable

from runner.checks.protocol import CheckContext
from runner.checks.repository import Repository
from runner.model.caches import CACHES


def untracked_files(repository: Repository, context: CheckContext, *options: str) -> list[str]:
    """Paths from the top of the repository. `options` say which ignore rules apply."""
    top, home = repository.top.resolve(), context.home.resolve()
    paths = []
    if home.is_relative_to(top) and home != top:
        paths.append(f":(exclude,literal){home.relative_to(top)}")
    excludes = exclude_options([*CACHES, "formation.schema.json"])
    return repository.records("ls-files", "-z", "--others", *options, *excludes, "--", ".", *paths)


def exclude_options(patterns: Iterable[str]) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]
