"""Stamps: what `lstat` says of a file that shows whether it was written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter

READ_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))

# The ctime cannot be set back, so it shows any write. It is None in a stamp that is too new to rely on.
Stamp = tuple[int | None, int, int, int]
stamp_of = attrgetter("st_ctime_ns", "st_mtime_ns", "st_ino", "st_size")


@contextmanager
def opened(folder: str) -> Iterator[tuple[int | None, str]]:
    """A handle on the folder, and what the paths of its files then begin with.

    With a handle, the system need not follow the whole path for each file. Windows gives none.
    """
    try:
        handle = os.open(folder, READ_FLAGS)
    except OSError:
        handle = None
    try:
        yield handle, os.path.join(folder, "") if handle is None else ""
    finally:
        if handle is not None:
            os.close(handle)


def still_have(folder: str, files: list[str], stamps: list[Stamp]) -> bool:
    """Whether the files have these stamps. Nearly all the time of a later scan is spent here."""
    with opened(folder) as (handle, start), suppress(OSError):
        return stamps == [stamp_of(os.lstat(start + file, dir_fd=handle)) for file in files]
    return False
