"""The version of one file, hashed again only when its stat has moved."""

import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from operator import attrgetter

from runner.audit.changes import Snapshot
from runner.audit.originals import Originals

_WHOLE = 1 << 20  # a file up to this size is read in one piece
_SAMPLE = 1 << 16
# A write in the same tick of the file system's clock as the last one leaves the times as they were.
_COARSEST_TICK_NS = 2_000_000_000
_FINE_TICK_NS = 50_000_000
_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_stamp = attrgetter("st_ctime_ns", "st_mtime_ns", "st_ino", "st_size")


class CannotRead(Exception):
    """Apart from OSError, which here means that the runner could not write its own copy."""


class Versions:
    def __init__(self, hash_limit: int, originals: Originals | None) -> None:
        self._hash_limit, self._originals = hash_limit, originals
        self.known: Snapshot = {}  # the last version of every file that was ever seen
        self._stamps: dict[str, tuple[int | None, ...]] = {}  # no ctime where it might not show a write
        self.rewritten: list[str] = []

    def add(self, files: Iterable[tuple[str, str]], snapshot: Snapshot) -> None:
        """Put the version of each file, given by name and path, into `snapshot` if it exists."""
        known, stamps = self.known, self._stamps
        for name, path in files:
            try:
                info = os.lstat(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise CannotRead(f"cannot read {name}: {error.strerror}") from error
            if stamps.get(name) == _stamp(info) or self._look_again(name, path, info):
                snapshot[name] = known[name]

    def _look_again(self, name: str, path: str, info: os.stat_result) -> bool:
        """False if the file has just vanished."""
        # The ctime cannot be set back, so it shows any write. On Windows it is the time of creation.
        tick = _FINE_TICK_NS if info.st_ctime_ns % 1_000_000 else _COARSEST_TICK_NS
        trusted = sys.platform != "win32" and time.time_ns() - info.st_ctime_ns > tick
        earlier, stamp = self.known.get(name, ""), _stamp(info)
        if (digest := self._digest(name, path, info, earlier)) is None:
            return False
        self.known[name] = f"{info.st_mode:o}:{digest}"
        if self.known[name] == earlier and self._stamps[name][1:3] != stamp[1:3]:
            self.rewritten.append(name)
        self._stamps[name] = stamp if trusted else (None, *stamp[1:])
        return True

    def _digest(self, name: str, path: str, info: os.stat_result, earlier: str) -> str | None:
        if not (stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
            return ""  # a pipe, socket or device has no content, and reading it could block
        try:
            if stat.S_ISLNK(info.st_mode):
                data = os.fsencode(os.readlink(path))
            elif info.st_size <= min(_WHOLE, self._hash_limit):
                data = _read_small(path, info.st_size)
            else:
                data = None
            digest = self._large_digest(path, info) if data is None else hashlib.sha256(data).hexdigest()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise CannotRead(f"cannot read {name}: {error.strerror}") from error
        if self._originals and not earlier.endswith(digest):
            self._originals.keep(name, digest, info.st_size, _pieces(name, path) if data is None else (data,))
        return digest

    def _large_digest(self, path: str, info: os.stat_result) -> str:
        with open(os.open(path, _FLAGS), "rb") as file:
            if info.st_size <= self._hash_limit:
                return hashlib.file_digest(file, "sha256").hexdigest()
            head = file.read(_SAMPLE)
            file.seek(max(0, info.st_size - _SAMPLE))
            sample = hashlib.sha256(b"%d " % info.st_size + head + file.read(_SAMPLE))
        return f"{sample.hexdigest()}~{info.st_mtime_ns}~{info.st_ctime_ns}"


def _read_small(path: str, size: int) -> bytes:
    handle = os.open(path, _FLAGS)
    try:
        data = os.read(handle, size + 1)
        while len(data) != size and (more := os.read(handle, _WHOLE)):
            data += more
        return data
    finally:
        os.close(handle)


def _pieces(name: str, path: str) -> Iterator[bytes]:
    try:
        with open(os.open(path, _FLAGS), "rb") as file:
            while piece := file.read(_WHOLE):
                yield piece
    except OSError as error:
        raise CannotRead(f"cannot read {name}: {error.strerror}") from error
