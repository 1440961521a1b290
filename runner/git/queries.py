"""Questions about a repository that several parts of the runner ask."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import GitError, git


def is_top(directory: Path) -> bool:
    """Whether a working tree starts here. A stray empty `.git` folder does not make one."""
    return os.path.isfile(directory / ".git") or os.path.isfile(directory / ".git" / "HEAD")


def top_of(directory: Path) -> Path:
    """The top of its working tree, or else itself."""
    return next(filter(is_top, (directory, *directory.parents)), directory)


def common_folder(top: Path, environ: Mapping[str, str]) -> Path:
    """Where the configuration and hooks are. Worktrees and submodules keep them outside their tree."""
    return (top / git(top, environ, "rev-parse", "--git-common-dir").removesuffix("\n")).resolve()


def users_excludes(top: Path, environ: Mapping[str, str]) -> Path:
    named = git(top, environ, "config", "--path", "core.excludesFile", absent=1).removesuffix("\n")
    settings = environ.get("XDG_CONFIG_HOME") or os.path.join(environ.get("HOME", "/"), ".config")
    return top / named if named else Path(settings, "git", "ignore")


def head_commit(top: Path, environ: Mapping[str, str]) -> str | None:
    return git(top, environ, "rev-parse", "--quiet", "--verify", "HEAD", absent=1).strip() or None


def tracked_files(directory: Path, environ: Mapping[str, str]) -> list[str]:
    return git(directory, environ, "ls-files", "-z").split("\0")[:-1]


def fork_point(base: str, directory: Path, environ: Mapping[str, str]) -> str:
    """The commit at which HEAD left `base`."""
    fork = git(directory, environ, "merge-base", "--end-of-options", base, "HEAD", absent=1).strip()
    if not fork:
        raise GitError(f"{base} and HEAD have no commit in common; a shallow clone needs more history")
    return fork


def changes_since(fork: str, directory: Path, environ: Mapping[str, str]) -> str:
    """The diff from that commit to the working tree. Untracked files are only named."""
    diff = git(directory, environ, "diff", "--no-ext-diff", "--no-textconv", "--no-color", fork, "--")
    untracked = git(directory, environ, "ls-files", "--others", "--exclude-standard", "--directory")
    return diff + "".join(f"# Untracked, and not shown: {name}\n" for name in untracked.split("\n")[:-1])
