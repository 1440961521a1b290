"""Where a change begins: its base, the commits since then, and a project's default branch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from runner.git.command import GitError, ask_git
from runner.git.queries import head_commit, is_top, unambiguous
from runner.git.repository import Repository

# A commit by this author stands for a state of the files. A change begins there, whatever HEAD's history is.
SNAPSHOT_AUTHOR = "snapshot@formation-runner.invalid"
_USUAL_BRANCHES = ("main", "master", "trunk", "develop", "development", "default")
_NO_REPOSITORY = "The gate needs a git repository with a commit."
_MAX_MESSAGES = 100
_MAX_MESSAGE_CHARACTERS = 20_000


class NoRepository(GitError):
    pass


class UnknownBase(GitError):
    pass


class UnrelatedBase(GitError):
    pass


class Base(NamedTuple):
    """The ids of three commits."""

    head: str
    commit: str  # the base's own
    fork: str  # where `head` left the base


class Commit(NamedTuple):
    id: str
    subject: str


class DefaultBranch(NamedTuple):
    ref: str
    guessed: bool = False


def resolve_base(repository: Repository, name: str, head: str = "HEAD") -> Base:
    """`name` is a user's revision. Raises GitError, also as AmbiguousRef or one of the classes above."""
    if not is_top(repository.top):
        raise NoRepository(_NO_REPOSITORY)
    exact = unambiguous(name, repository.top, repository.environ)
    # For `A...B`, git prints B, A and then their merge bases, so one call finds all three.
    both = f"{exact}^{{commit}}...{head}"
    answer = repository.git("rev-parse", "--revs-only", "--end-of-options", both, absent=128)
    found = re.match(r"(\w+)\n(\w+)\n(?:\^(\w+)\n)?", answer)
    if found is None:
        if head_commit(repository.top, repository.environ) is None:
            raise NoRepository(_NO_REPOSITORY)
        raise UnknownBase(f"The base '{name}' is not a commit here.")
    if found[3] != found[2] and _is_snapshot(repository, found[2]):
        return Base(found[1], found[2], found[2])
    if found[3] is None:
        raise UnrelatedBase(
            f"{head} and the base '{name}' share no history here. A shallow clone needs more of it."
        )
    return Base(*found.groups())


def _is_snapshot(repository: Repository, commit: str) -> bool:
    return repository.git("rev-list", "-1", "--format=%ae", commit, "--").split()[-1] == SNAPSHOT_AUTHOR


def commits_since(repository: Repository, base: Base) -> list[Commit]:
    """Those that the base lacks, oldest first."""
    listed = repository.git("rev-list", "--reverse", "--format=>%s", base.head, f"^{base.commit}", "--")
    return [Commit(*each) for each in re.findall(r"^commit (\w+)\n>(.*)$", listed, re.MULTILINE)]


def commit_messages(repository: Repository, start: str, tip: str) -> str:
    """Those of the latest commits after `start`, oldest first."""
    options = ("--reverse", f"--max-count={_MAX_MESSAGES}", "--format=%w(0,4,4)%B")
    messages = repository.git("rev-list", *options, tip, f"^{start}", "--")
    if len(messages) > _MAX_MESSAGE_CHARACTERS:
        return messages[:_MAX_MESSAGE_CHARACTERS] + "\n(The messages are cut here.)\n"
    return messages


def default_branch(directory: Path, environ: Mapping[str, str]) -> DefaultBranch:
    """The branch that the project's changes are merged into."""

    def ask(*arguments: str) -> str:
        return ask_git(directory, environ, *arguments)

    def branches(*arguments: str) -> list[str]:
        return ask("for-each-ref", "--format=%(refname:lstrip=2)", *arguments).splitlines()

    remotes = sorted(ask("remote").splitlines(), key=lambda name: name != "origin")
    known = branches("refs/remotes", "refs/heads")
    for remote in remotes:
        default = ask("symbolic-ref", f"refs/remotes/{remote}/HEAD").removeprefix("refs/remotes/")
        if default in known:
            return DefaultBranch(default)
    for name in (*_USUAL_BRANCHES, ask("config", "init.defaultBranch")):
        for ref in (*(f"{remote}/{name}" for remote in remotes), name):
            if ref in known:
                return DefaultBranch(ref)

    current = ask("branch", "--show-current")
    if current and not known:  # there is no commit yet
        return DefaultBranch(current)
    # A topic branch holds the commits of the branch that it left.
    older = branches("--merged=HEAD", "--sort=committerdate", "refs/heads")
    newest = branches("--sort=-committerdate", "refs/heads")
    others = [name for name in (*older, *newest) if name != current]
    return DefaultBranch(others[0] if others else current or "main", guessed=bool(known))
