"""Submodules that are empty when a run begins.

The repository already says what each holds, so checking one out changes nothing. Its files join the
baseline, but only if they are exactly those of the recorded commit.
"""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from runner.audit.git_config import is_harmless, parse_settings
from runner.git.command import GitError, git
from runner.git.queries import common_folder, head_commit

_GITLINK = "160000"
_WRITTEN_BY_CLONE = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|ignorecase|symlinks)"
    r"|core\.precomposeunicode|extensions\.(objectformat|refstorage)"
    r"|remote\.[^.]+\.(url|fetch|promisor|partialclonefilter)|submodule\..+\.url"
)


class CommitFiles(NamedTuple):
    files: list[str]
    submodules: dict[str, str]  # each with its commit


def submodules_in(folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Those that the index has below `folder`, each with its commit."""
    return _parse(git(folder, environ, "ls-files", "--stage", "-z"), commit_column=1).submodules


def files_of(top: Path, commit: str, environ: Mapping[str, str]) -> CommitFiles:
    return _parse(git(top, environ, "ls-tree", "-r", "-z", commit), commit_column=2)


def _parse(listing: str, commit_column: int) -> CommitFiles:
    found = CommitFiles([], {})
    for entry in listing.split("\0")[:-1]:
        columns, _, name = entry.partition("\t")
        if columns.startswith(_GITLINK):
            found.submodules[name] = columns.split()[commit_column]
        else:
            found.files.append(name)
    return found


def read_gitmodules(top: Path, environ: Mapping[str, str]) -> dict[str, str]:
    try:
        return dict(parse_settings((top / ".gitmodules").read_bytes(), environ))
    except (OSError, GitError):
        return {}


def is_fresh_clone(top: Path, commit: str, environ: Mapping[str, str]) -> bool:
    """Whether the repository is at `commit`, with no settings of its own that could change what git does."""
    try:
        settings = parse_settings((common_folder(top, environ) / "config").read_bytes(), environ)
        usual = all(_WRITTEN_BY_CLONE.fullmatch(key) or is_harmless(key, value) for key, value in settings)
        return usual and head_commit(top, environ) == commit
    except (OSError, GitError):
        return False


def has_files_of(top: Path, commit: str, environ: Mapping[str, str]) -> bool:
    """Whether no file of `commit` is changed or missing. A role wrote the real index, so it is not used."""
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"GIT_INDEX_FILE": str(Path(scratch, "index")), "GIT_WORK_TREE": str(top)}
        try:
            git(top, environ, "read-tree", commit, variables=variables)
            git(top, environ, "update-index", "--ignore-submodules", "--refresh", variables=variables)
        except GitError:
            return False
    return True
