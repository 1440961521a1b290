"""The change that a court reviews. It is read once, so that every office sees the same one."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from runner.change.base import UnrelatedBase, commit_messages, default_branch, resolve_base
from runner.change.git_change import GitChange, patch_for_agents
from runner.git.queries import head_commit, is_top, resolve_commit
from runner.git.repository import Repository

_REVISION = re.compile(r"[^\s:]+")


class ReviewText(Struct, frozen=True):
    description: str
    text: str  # the commit messages, and then the diff


class TargetReader:
    def __init__(self, workspace: Path, environ: Mapping[str, str], scratch: Path, home: Path) -> None:
        self._repository, self._scratch, self._home = Repository.around(workspace, environ), scratch, home
        self._where = self._repository.top, environ

    def read(self, target: str) -> ReviewText | None:
        """None if `target` names no commits here, as paths and prose do not. Raises GitError or OSError."""
        if not _REVISION.fullmatch(target) or not is_top(self._repository.top):
            return None
        head = head_commit(*self._where)
        if head is None:
            return None
        if ".." in target:
            return self._range(target)
        if target == "HEAD":
            return self._working_tree(head)
        tip = self._commit(target)
        return self._branch(tip) if tip else None

    def _range(self, target: str) -> ReviewText | None:
        """Both `A..B` and `A...B` are the commits of B that A lacks."""
        base, tip = (self._commit(name or "HEAD") for name in re.split(r"\.{2,3}", target, maxsplit=1))
        if base is None or tip is None:
            return None
        return self._between(resolve_base(self._repository, base, tip).fork, tip)

    def _working_tree(self, head: str) -> ReviewText | None:
        start = self._start_of_branch(head) or head
        diff = patch_for_agents(self._repository, start, self._scratch, self._home)
        if not diff:
            return self._last_commit(head)
        description = f"from {start[:10]} to the working tree, which is at {head[:10]}"
        return ReviewText(description, commit_messages(self._repository, start, head) + diff)

    def _branch(self, tip: str) -> ReviewText | None:
        start = self._start_of_branch(tip)
        if start is None or start == tip:
            return self._last_commit(tip)
        return self._between(start, tip)

    def _last_commit(self, tip: str) -> ReviewText | None:
        parent = self._commit(f"{tip}^")
        return self._between(parent, tip) if parent else None

    def _between(self, start: str, tip: str) -> ReviewText:
        text = commit_messages(self._repository, start, tip) + GitChange(self._repository, start, tip).patch()
        return ReviewText(f"from {start[:10]} to {tip[:10]}", text)

    def _start_of_branch(self, tip: str) -> str | None:
        default = default_branch(*self._where)
        if default.guessed:
            return None
        try:
            return resolve_base(self._repository, default.ref, tip).fork
        except UnrelatedBase:
            return None

    def _commit(self, revision: str) -> str | None:
        return resolve_commit(revision, *self._where)
