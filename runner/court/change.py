"""The change that a court reviews. It is read once, so that every office sees the same one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from runner.git.command import GitError, git
from runner.git.queries import (
    DIFF_OPTIONS,
    changes_since,
    commit_messages,
    head_commit,
    is_top,
    resolve_commit,
    top_of,
)

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_REVISION = re.compile(r"[^\s:]+")


@dataclass(frozen=True)
class Change:
    description: str
    text: str  # the commit messages, and then the diff


class ChangeReader:
    def __init__(self, workspace: Path, environ: Mapping[str, str]) -> None:
        self._where = workspace, environ

    def read(self, target: str) -> Change | None:
        """None if `target` names no commits here, as paths and prose do not. Raises GitError."""
        if not _REVISION.fullmatch(target) or not is_top(top_of(self._where[0])):
            return None
        if head_commit(*self._where) is None:
            return None
        if ".." in target:
            return self._range(target)
        if target == "HEAD":
            return self._working_tree()
        tip = self._commit(target)
        return self._branch(tip) if tip else None

    def _range(self, target: str) -> Change | None:
        """Both `A..B` and `A...B` are the commits of B that A lacks."""
        base, tip = (self._commit(name or "HEAD") for name in re.split(r"\.{2,3}", target, maxsplit=1))
        if base is None or tip is None:
            return None
        fork = self._fork(base, tip)
        if fork is None:
            raise GitError(f"the ends of {target} have no commit in common")
        return self._between(fork, tip)

    def _working_tree(self) -> Change | None:
        head = self._commit("HEAD")
        assert head
        start = self._start_of_branch(head) or head
        diff = changes_since(start, *self._where)
        if not diff:
            return self._last_commit(head)
        description = f"from {start[:10]} to the working tree, which is at {head[:10]}"
        return Change(description, commit_messages(start, head, *self._where) + diff)

    def _branch(self, tip: str) -> Change | None:
        start = self._start_of_branch(tip)
        if start is None or start == tip:
            return self._last_commit(tip)
        return self._between(start, tip)

    def _last_commit(self, tip: str) -> Change | None:
        parent = self._commit(f"{tip}^")
        return self._between(parent, tip) if parent else None

    def _between(self, start: str, tip: str) -> Change:
        diff = git(*self._where, "diff", *DIFF_OPTIONS, start, tip, "--")
        return Change(f"from {start[:10]} to {tip[:10]}", commit_messages(start, tip, *self._where) + diff)

    def _start_of_branch(self, tip: str) -> str | None:
        default = next(filter(None, map(self._commit, _DEFAULT_BRANCHES)), None)
        return self._fork(default, tip) if default else None

    def _fork(self, base: str, tip: str) -> str | None:
        return git(*self._where, "merge-base", base, tip, absent=1).strip() or None

    def _commit(self, revision: str) -> str | None:
        return resolve_commit(revision, *self._where)
