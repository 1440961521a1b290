"""What a run needs of the user's repository, checked before any work."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from runner.git.command import GitError, ask_git, git_installed
from runner.git.queries import head_commit, is_top, top_of
from runner.model.errors import Refused

POLICY = "formation.yaml"


@contextlib.contextmanager
def refusing_git_errors() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise Refused(str(error)) from error


def find_checkout(directory: Path, environ: Mapping[str, str]) -> tuple[Path, str]:
    """The top of the working tree around `directory`, and its HEAD commit."""
    if not git_installed(environ):
        raise Refused("git is not installed. Fix: install it, or add it to PATH")
    top = top_of(directory)
    if not is_top(top):
        raise Refused(f"{directory} is not in a git repository. Fix: git init && git add -A && git commit")
    with refusing_git_errors():
        head = head_commit(top, environ)
    if head is None:
        raise Refused(f"the repository {top} has no commit yet. Fix: git add -A && git commit")
    return top, head


def require_identity(top: Path, environ: Mapping[str, str]) -> None:
    # Without the setting, git may make an address up from the machine's name.
    strictly = () if environ.get("EMAIL") else ("-c", "user.useConfigOnly=true")
    if not all(
        ask_git(top, environ, *strictly, "var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER")
    ):
        raise Refused(
            "git has no identity to commit the result with. "
            "Fix: git config --global user.name 'Your Name' && git config --global user.email you@example.org"
        )


def folders_up_to(top: Path, directory: Path) -> list[Path]:
    """`directory` first, and `top` last."""
    return [each for each in (directory, *directory.parents) if each.is_relative_to(top)]


def is_in_commit(path: Path, top: Path, commit: str, environ: Mapping[str, str]) -> bool:
    if not path.is_relative_to(top):
        return False
    return bool(ask_git(top, environ, "cat-file", "-t", f"{commit}:{path.relative_to(top).as_posix()}"))
