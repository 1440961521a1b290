"""A change that renames a project's folder is still judged by the policy that the base has for it."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import ask_git
from runner.trees.checkout import POLICY, is_in_commit

_ANY_POLICY = f":(glob)**/{POLICY}"


def earlier_folder(folder: Path, top: Path, base: str, environ: Mapping[str, str]) -> Path | None:
    """Where the base has the policy that is now in `folder`, if that is somewhere else.

    Of the folders whose policy the change removes, it is the one that is most like `folder`.
    """
    if is_in_commit(folder / POLICY, top, base, environ):
        return None
    fork = ask_git(top, environ, "merge-base", base, "HEAD") or base
    removed = _names(top, environ, "diff-index", "--name-only", "--diff-filter=D", fork, "--", _ANY_POLICY)

    def likeness(earlier: Path) -> tuple[float, bool]:
        tree = f"{base}:{'' if earlier == top else earlier.relative_to(top).as_posix()}"
        files = _names(top, environ, "ls-tree", "-r", "--name-only", tree)
        return sum(os.path.lexists(folder / name) for name in files) / len(files), earlier.name == folder.name

    candidates = [(top / name).parent for name in removed if is_in_commit(top / name, top, base, environ)]
    return max(candidates, key=likeness, default=None)


def later_folder(earlier: Path, top: Path, base: str, environ: Mapping[str, str]) -> Path | None:
    """The reverse of `earlier_folder`."""
    names = _names(top, environ, "ls-files", "--cached", "--others", "--exclude-standard", "--", _ANY_POLICY)
    folders = ((top / name).parent for name in names if (top / name).exists())
    return next((each for each in folders if earlier_folder(each, top, base, environ) == earlier), None)


def _names(top: Path, environ: Mapping[str, str], command: str, *arguments: str) -> list[str]:
    return ask_git(top, environ, command, "-z", *arguments).split("\0")[:-1]
