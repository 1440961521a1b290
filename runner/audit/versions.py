"""The versions of files. A file is hashed again only when its stat has changed."""

import hashlib
import os
import stat
import sys
import time
from io import BufferedReader
from typing import NamedTuple

from runner.audit.changes import Snapshot, is_sampled
from runner.audit.originals import Originals
from runner.audit.stamps import READ_FLAGS, Stamp, opened, stamp_of, still_have

_SMALL = 1 << 20  # a file up to this size is read in one piece
_SAMPLE = 1 << 16
# A write in the same tick of the file system's clock as the last one leaves the times as they were.
_COARSEST_TICK_NS = 2_000_000_000
_FINE_TICK_NS = 50_000_000


class CannotRead(Exception):
    """Not an OSError, which here means that the runner could not write its own copy."""

    def __init__(self, name: str, error: OSError) -> None:
        super().__init__(f"cannot read {name}: {error.strerror}")


class _FolderFiles(NamedTuple):
    path: str
    files: list[str]
    stamps: list[Stamp]
    versions: Snapshot


class Versions:
    def __init__(self, hash_limit: int, originals: Originals | None) -> None:
        self._hash_limit, self._originals = hash_limit, originals
        self._versions: Snapshot = {}  # the last version of every file that was ever seen
        self._stamps: dict[str, Stamp] = {}
        self._folders: dict[str, _FolderFiles] = {}
        self.rewritten: list[str] = []  # files that were written again with the same bytes

    def begin_scan(self) -> None:
        self.rewritten = []

    def inode(self, name: str) -> int | None:
        return self._stamps[name][2] if name in self._stamps else None

    def add_folder(self, path: str, prefix: str, files: list[str], snapshot: Snapshot) -> None:
        """Put the versions of some of a folder's files into `snapshot`, each under `prefix` and its name."""
        if not files:
            return
        last = self._folders.get(prefix)
        same_names = last and (last.path, last.files) == (path, files)
        if not (last and same_names and still_have(path, files, last.stamps)):
            versions: Snapshot = {}
            with opened(path) as (handle, start):
                for file in files:
                    self.add_file(sys.intern(prefix + file), start + file, versions, handle)
            if len(versions) < len(files):  # one has just vanished
                files = []
            last = _FolderFiles(path, files, [self._stamps[name] for name in versions], versions)
            self._folders[prefix] = last
        snapshot.update(last.versions)

    def add_file(self, name: str, path: str, snapshot: Snapshot, folder: int | None = None) -> None:
        """Put the file's version into `snapshot`, if it exists. `path` is relative to the open `folder`."""
        try:
            info = os.lstat(path, dir_fd=folder)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise CannotRead(name, error) from error
        stamp, old_stamp = stamp_of(info), self._stamps.get(name)
        if stamp != old_stamp:
            reliable, old_version = _has_settled(info), self._versions.get(name, "")
            digest = self._digest(name, path, folder, info, old_version)
            if digest is None:
                return
            self._versions[name] = version = f"{info.st_mode:o}:{digest}"
            if old_stamp and version == old_version and old_stamp[1:3] != stamp[1:3]:
                self.rewritten.append(name)
            self._stamps[name] = stamp if reliable else (None, *stamp[1:])
        snapshot[name] = self._versions[name]

    def _digest(self, name: str, path: str, folder: int | None, info: os.stat_result, old: str) -> str | None:
        """Hash the file, and keep a copy unless it is the `old` version. None if it has just vanished."""
        size, content = info.st_size, None
        try:
            if stat.S_ISLNK(info.st_mode):
                content = os.fsencode(os.readlink(path, dir_fd=folder))
            elif not stat.S_ISREG(info.st_mode):
                return ""  # a pipe, socket or device has no content, and reading it could block
            elif size <= _SMALL and size <= self._hash_limit:
                content = _read_small(path, folder, size)
            else:
                file = open(os.open(path, READ_FLAGS, dir_fd=folder), "rb")  # noqa: SIM115
        except FileNotFoundError:
            return None
        except OSError as error:
            raise CannotRead(name, error) from error
        if content is None:
            with file:
                return self._digest_large(name, file, info, old)
        digest = hashlib.sha256(content).hexdigest()
        if self._originals and not old.endswith(digest) and self._originals.reserve(name, size):
            self._originals.keep(digest, content)
        return digest

    def _digest_large(self, name: str, file: BufferedReader, info: os.stat_result, old: str) -> str:
        try:
            if info.st_size <= self._hash_limit:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            else:
                digest = _sampled_digest(file, info)
        except OSError as error:
            raise CannotRead(name, error) from error
        originals = self._originals
        if not originals or old.endswith(digest) or not originals.reserve(name, info.st_size):
            return digest
        stored = originals.copy(digest, file, info.st_size)
        if not is_sampled(digest):
            return stored
        if stored != digest and stamp_of(os.fstat(file.fileno())) == stamp_of(info):
            originals.add_alias(digest, stored)
        return digest


def folder_stamp(info: os.stat_result) -> Stamp | None:
    """None if the folder's entries could change and leave it the same.

    The file systems that keep no times for folders, such as FAT, are among those with a coarse clock.
    """
    if _has_fine_clock(info) and _has_settled(info):
        return stamp_of(info)
    return None


def _has_fine_clock(info: os.stat_result) -> bool:
    return info.st_ctime_ns % 1_000_000 != 0


def _has_settled(info: os.stat_result) -> bool:
    """Whether any further write would change the ctime. On Windows that is the time of creation."""
    tick = _FINE_TICK_NS if _has_fine_clock(info) else _COARSEST_TICK_NS
    return sys.platform != "win32" and time.time_ns() - info.st_ctime_ns > tick


def _read_small(path: str, folder: int | None, size: int) -> bytes:
    handle = os.open(path, READ_FLAGS, dir_fd=folder)
    try:
        data = os.read(handle, size + 1)
        while len(data) != size and (more := os.read(handle, _SMALL)):
            data += more
        return data
    finally:
        os.close(handle)


def _sampled_digest(file: BufferedReader, info: os.stat_result) -> str:
    head = file.read(_SAMPLE)
    file.seek(max(0, info.st_size - _SAMPLE))
    sample = hashlib.sha256(b"%d " % info.st_size + head + file.read(_SAMPLE))
    return f"{sample.hexdigest()}~{info.st_mtime_ns}~{info.st_ctime_ns}"
