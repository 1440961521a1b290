"""Reading a working tree through a private copy of git's index."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import git
from runner.model.caches import CACHES, is_cache

SUBMODULE_MODE = "160000"


def git_folder(top: Path) -> Path:
    """Where the index and HEAD of this working tree are."""
    marker = top / ".git"
    if marker.is_dir():
        return marker
    return (top / os.fsdecode(marker.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")).resolve()


def copy_index(top: Path, environ: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Copy the index into `folder`, and give the variables that make git use the copy.

    In the copy, no flag makes git overlook an edit.
    """
    variables = {"GIT_INDEX_FILE": str(folder / "index")}
    if not (git_folder(top) / "index").exists():
        return variables
    shutil.copy2(git_folder(top) / "index", folder / "index")  # git compares the files' times with its time
    entries = git(top, environ, "ls-files", "-v", "-z", variables=variables).split("\0")[:-1]
    assumed = [entry[2:] for entry in entries if entry[0].islower()]
    # A skipped file that is not on disk belongs to a sparse checkout, and has not been removed.
    skipped = [entry[2:] for entry in entries if entry[0] in "Ss" and os.path.lexists(top / entry[2:])]
    for flag, names in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if names:
            arguments = ("-c", "core.splitIndex=false", "update-index", flag, "-z", "--stdin")
            git(top, environ, *arguments, stdin=os.fsencode("\0".join(names)), variables=variables)
    return variables


def new_files(top: Path, environ: Mapping[str, str], variables: Mapping[str, str] | None = None) -> list[str]:
    """Untracked files that are neither ignored nor caches. A nested repository's name ends in a slash."""
    caches = (f"--exclude={pattern}" for pattern in CACHES)
    listed = git(
        top, environ, "ls-files", "-z", "--others", "--exclude-standard", *caches, variables=variables
    )
    return listed.split("\0")[:-1]


def submodules(
    top: Path, environ: Mapping[str, str], variables: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The path of each, with the commit that the index records."""
    listed = git(top, environ, "ls-files", "-z", "--stage", variables=variables)
    found = re.findall(rf"\x00{SUBMODULE_MODE} (\w+) \d\t([^\0]+)", f"\0{listed}")
    return {name: commit for commit, name in found}


def has_uncommitted_work(top: Path, environ: Mapping[str, str], home: Path) -> bool:
    listed = git(top, environ, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    for entry in listed.split("\0")[:-1]:
        path = top / entry[3:]
        if not entry.startswith("??") or not (is_cache(path.name) or path.is_relative_to(home)):
            return True
    return False
