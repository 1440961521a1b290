"""The branch that a worktree run ends with."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from runner.git.command import NO_HOOKS, GitError, ask_git, git
from runner.git.queries import common_folder
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.task_text import first_line

_LONGEST_SLUG = 40


def require_free(name: str, checkout: Path, environ: Mapping[str, str]) -> None:
    # `--branch` would expand a name such as `@{-1}`, so the answer must be the name itself.
    if ask_git(checkout, environ, "check-ref-format", "--branch", name) != name or name in ("", "@"):
        raise Refused(f"--branch: git does not allow '{name}' as the name of a branch")
    if other := _obstacle(name, all_branches(checkout, environ)):
        raise Refused(f"--branch: the branch '{other}' exists already. Choose another name than '{name}'")


def create_branch(
    wanted: str | None, task: str, commit: str, checkout: Path, environ: Mapping[str, str]
) -> str:
    """Under the first name that is free, also when other runs are choosing theirs at this moment."""
    taken = all_branches(checkout, environ)
    for name in _names(wanted, task, taken):
        if _obstacle(name, taken):
            continue
        try:
            move_branch(name, commit, "", checkout, environ)
        except GitError:
            taken = all_branches(checkout, environ)
            if not _obstacle(name, taken):
                raise
        else:
            return name
    raise AssertionError("the names never end")


def move_branch(name: str, commit: str, old: str, checkout: Path, environ: Mapping[str, str]) -> None:
    """Fails unless the branch is at `old`. An empty `old` means that it must not exist."""
    options = (*NO_HOOKS, "-c", "core.filesRefLockTimeout=5000")
    git(
        checkout, environ, *options, "update-ref", "-m", "formation-runner", f"refs/heads/{name}", commit, old
    )


def unused_branches_at(commit: str, checkout: Path, environ: Mapping[str, str]) -> list[str]:
    """Those that no working tree has checked out, or is rebasing."""
    fields = "--format=%(refname:lstrip=2) %(worktreepath)"
    listed = ask_git(checkout, environ, "for-each-ref", fields, f"--points-at={commit}", "refs/heads")
    folder = common_folder(checkout, environ)
    notes = (*folder.glob("rebase-*/head-name"), *folder.glob("worktrees/*/rebase-*/head-name"))
    rebasing = {os.fsdecode(each.read_bytes()).strip().removeprefix("refs/heads/") for each in notes}
    names = (line.strip() for line in listed.splitlines())
    return [name for name in names if " " not in name and name not in rebasing]


def tip_of(name: str, checkout: Path, environ: Mapping[str, str]) -> str | None:
    return ask_git(checkout, environ, "show-ref", "--verify", "--hash", f"refs/heads/{name}") or None


def is_pushed(commit: str, checkout: Path, environ: Mapping[str, str]) -> bool:
    return bool(ask_git(checkout, environ, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes"))


def require_unmoved(state: State, project: Path, environ: Mapping[str, str]) -> None:
    """Refuse unless the run's branch still holds what was judged."""
    made = state.last(ev.BranchMade)
    if made is None:
        raise Refused(f"run {state.started.id} made no branch, so there is nothing left to approve")
    now = tip_of(made.name, project, environ)
    if now != made.commit:
        what = "has moved" if now else "is gone"
        raise Refused(
            f"the branch {made.name} {what} since it was judged, at {made.commit[:12]}. "
            "Put it back, or check it out and gate it again with: runner check"
        )


def split_remote(ref: str, checkout: Path, environ: Mapping[str, str]) -> tuple[str | None, str]:
    """`origin/main` as its remote and its branch. A local branch has no remote."""
    name = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    for remote in ask_git(checkout, environ, "remote").splitlines():
        if name.startswith(f"{remote}/"):
            return remote, name.removeprefix(f"{remote}/")
    return None, name


def all_branches(checkout: Path, environ: Mapping[str, str]) -> list[str]:
    return git(checkout, environ, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()


def _obstacle(name: str, branches: list[str]) -> str | None:
    """Git cannot have both `a` and `a/b`."""
    for other in branches:
        if other == name or other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            return other
    return None


def _names(wanted: str | None, task: str, taken: list[str]) -> Iterator[str]:
    first = wanted or f"runner/{_slug(task)}"
    if any(first.startswith(f"{other}/") for other in taken):
        first = first.replace("/", "-")
    yield first
    for number in itertools.count(2):
        yield f"{first}-{number}"


def _slug(task: str) -> str:
    """The first words, in whatever script they are written."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", first_line(task)).lower())
    slug = "-".join(words)
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rpartition("-")[0] or slug[:_LONGEST_SLUG]
    return slug or "task"
