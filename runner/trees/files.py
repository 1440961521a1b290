"""Copying and removing files."""

import contextlib
import filecmp
import itertools
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from runner.git.command import GitError
from runner.model.errors import RunnerError
from runner.store.files import remove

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


def is_copy_of(source: str, copy: str) -> bool:
    """Whether `copy`, which was made with its source's time, is still the same, and has no other name."""
    theirs, ours = os.lstat(source), os.lstat(copy)
    if (theirs.st_mode, theirs.st_size, theirs.st_mtime_ns) != (ours.st_mode, ours.st_size, ours.st_mtime_ns):
        return False
    # A time in whole seconds may come from an archive, in which every version of a file has the same one.
    is_exact = theirs.st_mtime_ns % 1_000_000_000 != 0
    return ours.st_nlink == 1 and (is_exact or _same_bytes(source, copy))


def _same_bytes(one: str, other: str) -> bool:
    filecmp.clear_cache()  # it remembers its answers by size and time
    return filecmp.cmp(one, other, shallow=False)


def files_below(folder: Path) -> list[str]:
    """Files and links, sorted, and relative to the folder. It need not exist."""
    found = []
    for parent, folders, files in os.walk(folder):
        links = (name for name in folders if os.path.islink(os.path.join(parent, name)))
        found += [os.path.relpath(os.path.join(parent, name), folder) for name in (*files, *links)]
    return sorted(found)


def remove_soon(folder: Path) -> None:
    """The name is free at once. Deleting many files can take far longer than writing them did."""
    names = (name for _, _, files in os.walk(folder) for name in files)
    if folder.is_symlink() or next(itertools.islice(names, _MANY_FILES, None), None) is None:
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
