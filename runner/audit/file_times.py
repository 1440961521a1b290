"""When files were made and last touched."""

import ctypes
import struct
import sys
from pathlib import Path

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # of `struct statx`: stx_mask, and stx_btime's two parts


def touched_at(path: Path) -> float:
    """For a file that is gone: when the nearest folder above it last changed."""
    for candidate in (path, *path.parents):
        try:
            return candidate.lstat().st_ctime
        except OSError:
            continue
    return 0.0


def created_at(path: Path) -> float:
    """A rename keeps this time. Where the system does not record it, the time of the last write is used."""
    info = path.lstat()
    # Python's stat has no birth time on Linux.
    if sys.platform == "linux" and (statx := getattr(ctypes.CDLL(None), "statx", None)):
        answer = ctypes.create_string_buffer(_STATX.size)
        failed = statx(_AT_FDCWD, bytes(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer)
        given, seconds, nanoseconds = _STATX.unpack(answer.raw)
        if not failed and given & _STATX_BTIME:
            return float(seconds + nanoseconds / 1e9)
    return float(getattr(info, "st_birthtime", info.st_mtime))
