"""Copying and removing files."""

import contextlib
import itertools
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

from runner.git.command import GitError
from runner.model.errors import RunnerError

_MANY_FILES = 2000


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


def remove_soon(folder: Path) -> None:
    """The name is free at once. Deleting many files can take far longer than writing them did."""
    names = (name for _, _, files in os.walk(folder) for name in files)
    if next(itertools.islice(names, _MANY_FILES, None), None) is None:
        remove(folder)
        return
    renamed = folder.rename(folder.with_name(f"{folder.name}.removed-{os.urandom(4).hex()}"))
    command = ["sh", "-c", 'rm -rf -- "$0" &', str(renamed)]
    nowhere = subprocess.DEVNULL
    subprocess.run(command, cwd="/", stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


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
