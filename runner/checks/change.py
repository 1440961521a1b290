"""The change that the checks judge: the commits after the base and, if asked, the working tree."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from runner.checks.protocol import CheckContext, CheckError, Commits
from runner.checks.repository import Repository
from runner.checks.untracked import untracked_files
from runner.git.queries import head_commit, is_top, unambiguous

_NO_REPOSITORY = "The gate needs a git repository with a commit."


class NoRepository(CheckError):
    pass


class UnknownBase(CheckError):
    pass


class UnrelatedBase(CheckError):
    pass


class Commit(NamedTuple):
    id: str
    subject: str


@dataclass(frozen=True)
class Change:
    """It is read with git's plumbing, which no `diff.*` setting alters."""

    repository: Repository
    base: str
    fork: str
    head: str
    working_tree: bool

    @cached_property
    def commits(self) -> list[Commit]:
        """Oldest first."""
        listed = self.repository.git(
            "rev-list", "--reverse", "--format=>%s", self.head, f"^{self.base}", "--"
        )
        return [Commit(*each) for each in re.findall(r"^commit (\w+)\n>(.*)$", listed, re.MULTILINE)]

    def diff_command(self, *options: str) -> list[str]:
        """The arguments of git for the whole change. Paths may follow."""
        if self.working_tree:
            return ["diff-index", *options, self.fork, "--"]
        return ["diff-tree", "-r", *options, self.fork, self.head, "--"]

    def old_text(self, path: str) -> str:
        return self._text(self.fork, path)

    def new_text(self, path: str) -> str:
        if not self.working_tree:
            return self._text(self.head, path)
        file = self.repository.top / path
        return os.readlink(file) if file.is_symlink() else os.fsdecode(file.read_bytes())

    def _text(self, commit: str, path: str) -> str:
        """Empty if that commit has no such file."""
        return self.repository.git("cat-file", "blob", f"{commit}:{path}", absent=128)


def change_of(context: CheckContext) -> Change:
    change = context.shared.get("change")
    if not isinstance(change, Change):
        change = context.shared["change"] = change_between(context, _compare(context))
    # Each step has its own environment, and its own way to be stopped.
    return replace(change, repository=replace(Repository.of(context), index=change.repository.index))


def change_between(context: CheckContext, commits: Commits) -> Change:
    repository = Repository.of(context)
    if context.working_tree:
        repository = _with_working_tree_indexed(repository, context, commits.head)
    return Change(repository, commits.base, commits.fork, commits.head, context.working_tree)


def _compare(context: CheckContext) -> Commits:
    repository = Repository.of(context)
    if not is_top(repository.top):
        raise NoRepository(_NO_REPOSITORY)
    if context.base is None and not context.working_tree:
        raise CheckError("this check judges a change, so the document needs a `base`")
    top, base = repository.top, context.base or "HEAD"
    head = head_commit(top, repository.environ)
    if head is None:
        raise NoRepository(_NO_REPOSITORY)
    if (top, base, head) not in context.compared:
        context.compared[top, base, head] = _ask_git(repository, base, head)
    return context.compared[top, base, head]


def _ask_git(repository: Repository, base: str, head: str) -> Commits:
    exact = unambiguous(base, repository.top, repository.environ)
    # For `A...B`, git prints B, A and then their merge bases, so one call finds all three.
    answer = repository.git(
        "rev-parse", "--revs-only", "--end-of-options", f"{exact}^{{commit}}...{head}", absent=128
    )
    found = re.match(r"(\w+)\n(\w+)\n(?:\^(\w+)\n)?", answer)
    if found is None:
        raise UnknownBase(f"The base '{base}' is not a commit here.")
    if found[3] is None:
        raise UnrelatedBase(f"HEAD and the base '{base}' share no history here.")
    return Commits(*found.groups())


def _with_working_tree_indexed(repository: Repository, context: CheckContext, head: str) -> Repository:
    """The repository with a private index, under which `diff-index` sees new and hidden files too."""
    index = Path(tempfile.mkdtemp(dir=context.scratch), "index")
    if (users_index := repository.index_file()).exists():
        shutil.copy2(users_index, index)  # with its time, which git needs to tell whether an entry is fresh
    # An entry without file times makes git read the file, so any object id will do and none is written.
    entries = "".join(f"100644 {head}\t{path}\0" for path in _unindexed_files(repository, context))
    private = repository.with_index(index)
    if entries:
        private.git("update-index", "--no-split-index", "-z", "--index-info", stdin=os.fsencode(entries))
    return private


def _unindexed_files(repository: Repository, context: CheckContext) -> Iterator[str]:
    yield from (path for path in repository.flagged_paths() if (repository.top / path).is_file())
    for path in untracked_files(repository, context, "--exclude-standard"):
        if not path.endswith("/"):  # a nested repository
            yield path
    yield from context.newly_ignored()
