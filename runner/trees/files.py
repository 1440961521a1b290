"""Copying and removing files."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from runner.git.command import GitError
from runner.model.errors import RunnerError


class TreeError(RunnerError):
    """A tree could not be read or made."""


@contextlib.contextmanager
def tree_errors(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, GitError) as error:
        raise TreeError(f"cannot {action}: {error}") from error


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)  # another file system, or one without hard links


def remove(path: Path | str) -> None:
    """Remove a file, link or folder if it exists, also where a tool made the folders read-only."""
    if os.path.islink(path) or not os.path.isdir(path):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _make_writable(path)
        shutil.rmtree(path)


def clear_path(path: Path) -> None:
    """Make room for a new file at `path`."""
    remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)


def _make_writable(folder: Path | str) -> None:
    # Only folders: a file may be a hard link, which shares its mode with the workspace's file.
    os.chmod(folder, stat.S_IRWXU)
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            _make_writable(entry.path)
