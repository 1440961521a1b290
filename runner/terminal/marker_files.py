"""A command's marker as an open file that its processes inherit.

macOS shows nobody the environment of its own programs, such as /bin/sh. It does show their open files.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

import psutil

HIDES_ENVIRONMENTS = sys.platform == "darwin"
_PREFIX = "formation-tree-"
# Out of a script's way. A stranger that opens the file, such as an indexer, gets a low number.
_LOWEST_DESCRIPTOR = 100


def _path(marker: str) -> Path:
    return Path(tempfile.gettempdir(), _PREFIX + quote(marker, safe=""))


@contextlib.contextmanager
def marker_descriptors(marker: str) -> Iterator[list[int]]:
    """For a new process to inherit. The file stays until `remove_marker_file`."""
    if not HIDES_ENVIRONMENTS:
        yield []
        return
    import fcntl

    with open(os.open(_path(marker), os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o400), "rb") as file:
        descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
    try:
        yield [descriptor]
    except BaseException:
        remove_marker_file(marker)
        raise
    finally:
        os.close(descriptor)


def remove_marker_file(marker: str) -> None:
    if HIDES_ENVIRONMENTS:
        _path(marker).unlink(missing_ok=True)


def markers_in_open_files(process: psutil.Process) -> list[str]:
    if not HIDES_ENVIRONMENTS:
        return []
    try:
        names = [Path(file.path).name for file in process.open_files() if file.fd >= _LOWEST_DESCRIPTOR]
    except (psutil.Error, OSError, RuntimeError):
        return []
    return [unquote(name.removeprefix(_PREFIX)) for name in names if name.startswith(_PREFIX)]
