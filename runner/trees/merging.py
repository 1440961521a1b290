"""Merging a base into a branch, away from the user's checkout."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from runner.git.command import NO_HOOKS, GitError, git
from runner.git.queries import common_folder
from runner.store.files import remove
from runner.trees.private_repository import borrow_repository

# Git must not resolve a conflict from memory, with nobody asked.
_OPTIONS = (*NO_HOOKS, "-c", "rerere.enabled=false", "-c", "core.splitIndex=false")


class Merge(NamedTuple):
    commit: str  # with the markers of each conflict in its files. No branch names it
    conflicts: tuple[str, ...]  # in git's words


def merge(tip: str, base: str, checkout: Path, scratch: Path, environ: Mapping[str, str]) -> Merge:
    """`scratch` is an empty folder. The user's repository gets only objects. Raises GitError."""
    borrow_repository(checkout, scratch, environ)
    remove(scratch / ".git/index")
    (scratch / ".git/HEAD").write_text(f"{tip}\n")
    objects = str(common_folder(checkout, environ) / "objects")
    variables = {"GIT_OBJECT_DIRECTORY": objects, "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}

    def run(*arguments: str, absent: int | None = None) -> str:
        return git(scratch, environ, *_OPTIONS, *arguments, absent=absent, variables=variables)

    run("read-tree", "-u", "--reset", "--no-recurse-submodules", tip)
    said = run("merge", "--no-ff", "--no-commit", "--no-stat", base, absent=1)
    if not (scratch / ".git/MERGE_HEAD").exists():
        raise GitError(f"git could not merge {base[:12]}: {' '.join(said.split())}")
    conflicts = re.findall(r"^CONFLICT .*", said, re.MULTILINE)
    if unmerged := run("diff", "--name-only", "--diff-filter=U").splitlines():
        conflicts = conflicts or [f"CONFLICT in {name}" for name in unmerged]
        run("add", "--update", "--sparse")
    commit = run("commit-tree", "-p", tip, "-p", base, "-m", "Merge the base", run("write-tree").strip())
    return Merge(commit.strip(), tuple(conflicts))
