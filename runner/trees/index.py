"""What git's index says about a working tree."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import git
from runner.git.repository import SUBMODULE_MODE
from runner.model.caches import CACHES, is_cache


def git_folder(top: Path) -> Path:
    """Where the index and HEAD of this working tree are."""
    marker = top / ".git"
    if marker.is_dir():
        return marker
    return (top / os.fsdecode(marker.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")).resolve()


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
