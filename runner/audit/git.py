"""What the audit asks git."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

# A hook of git's runs with these set, and they would point every question at the hook's repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class GitError(Exception):
    pass


def git_installed(environ: Mapping[str, str]) -> bool:
    return shutil.which("git", path=environ.get("PATH")) is not None


def git(directory: Path, environ: Mapping[str, str], *arguments: str, absent: int | None = None) -> str:
    """Git's output. The exit code `absent` is how this command says that there is no such thing."""
    try:
        done = subprocess.run(
            # A role may have written the configuration, and fsmonitor names a program to run.
            ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments],
            cwd=directory,
            env={name: value for name, value in environ.items() if name not in _REDIRECTING},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise GitError(f"git could not be run in {directory}: {error.strerror}") from error
    if done.returncode not in (0, absent):
        why = " ".join(os.fsdecode(done.stderr).split())
        raise GitError(f"git {arguments[0]} failed in {directory}: {why}")
    return os.fsdecode(done.stdout)


def is_top(directory: Path) -> bool:
    """Whether a working tree starts here. A stray empty `.git` folder does not make one."""
    return os.path.isfile(directory / ".git") or os.path.isfile(directory / ".git" / "HEAD")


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
