"""Copies of a workspace's files, for restoring, `diff` and `undo`.

All runs of one project share a store, in which a content is kept once, under its SHA-256. A file that
is too large to hash at each scan has a sampled digest instead, and an alias leads from that to its content.
"""

import contextlib
import hashlib
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import filelock

from runner.audit.changes import is_sampled
from runner.audit.packs import CHUNK, PackWriter, compact, read_entry, read_index
from runner.store.files import write_text

_LOCATION = struct.Struct("<IQQ")  # pack, start, size
_BATCH_BYTES = 8 << 20
_LOCK_SECONDS = 20


class NotKept(Exception):
    """There is no usable copy. The message says why."""


class Originals:
    def __init__(self, directory: Path, allowance: int = 0) -> None:
        self._directory = directory
        self.allowance = allowance  # bytes that may still be kept
        self.left_out: list[str] = []  # the names of the files that did not fit
        self._packs: list[Path] = []
        self._locations: dict[bytes, bytes] = {}  # packed, because there is one for every file
        self._batch: dict[bytes, bytes] = {}
        self._batch_bytes = 0
        self._lock_seconds = _LOCK_SECONDS
        self._read_new_indexes()

    def reserve(self, name: str, size: int) -> bool:
        """Take `size` from the allowance, if it fits."""
        if size > self.allowance:
            self.left_out.append(name)
            return False
        self.allowance -= size
        return True

    def keep(self, digest: str, content: bytes) -> None:
        """Small files are written in batches, so this one is stored only after `flush`."""
        key = bytes.fromhex(digest)
        if key not in self._locations:
            self._batch[key] = content
            self._batch_bytes += len(content)
            if self._batch_bytes > _BATCH_BYTES:
                self.flush()

    def flush(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, {}, 0
        if batch:
            with self._locked(), PackWriter(self._directory) as writer:
                for key, content in batch.items():
                    if key not in self._locations:
                        writer.write(content)
                        writer.finish_entry(key)

    def copy(self, digest: str, file: IO[bytes], size: int) -> str:
        """Store a large file, unless `digest` is stored already. Returns the digest of what is stored.

        That is the hash of the very bytes that were copied, since the file may have changed after
        `digest` was computed.
        """
        if self.has(digest):
            return digest
        with self._locked(), PackWriter(self._directory) as writer:
            if self.has(digest):
                return digest
            copied = hashlib.sha256()
            file.seek(0)
            while size and (piece := file.read(min(size, CHUNK))):
                size -= len(piece)
                copied.update(piece)
                writer.write(piece)
            if copied.digest() not in self._locations:
                writer.finish_entry(copied.digest())
        return copied.hexdigest()

    def add_alias(self, sampled: str, digest: str) -> None:
        write_text(self._alias_file(sampled), digest)

    def has(self, digest: str) -> bool:
        return self._key(digest) in self._locations

    def size(self, digest: str) -> int:
        return self._locate(self._key(digest))[2]

    def read(self, digest: str) -> Iterator[bytes]:
        """The content. It is only known to be right once the last piece has come without NotKept."""
        key = self._key(digest)
        pack, start, size = self._locate(key)
        seen = hashlib.sha256()
        for piece in read_entry(pack, start, size):
            size -= len(piece)
            seen.update(piece)
            yield piece
        # Release 0.1.0 kept a sampled file under a key that is no hash of its content.
        can_check = not is_sampled(digest) or key != _sampled_key(digest)
        if size or (can_check and seen.digest() != key):
            raise NotKept("its copy is damaged")

    def matches(self, digest: str, path: Path) -> bool:
        """Whether the file has this content, byte for byte. False if there is no copy to compare with."""
        try:
            with path.open("rb") as file:
                return all(file.read(len(piece)) == piece for piece in self.read(digest)) and not file.read(1)
        except (NotKept, OSError):
            return False

    def drop_all_but(self, wanted: Iterable[str]) -> None:
        """No run may be using the store."""
        digests = {digest for digest in wanted if len(digest) >= 64}
        aliases = {self._alias_file(digest) for digest in digests if is_sampled(digest)}
        with self._locked():
            compact(self._directory, set(map(self._key, digests)))
            for unused in set(self._directory.glob("*.alias")) - aliases:
                unused.unlink()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Writers take turns and first read the new indexes, so that nothing is stored twice."""
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = filelock.FileLock(self._directory / "lock")
        try:
            lock.acquire(timeout=self._lock_seconds, poll_interval=0.01)
        except filelock.Timeout:
            self._lock_seconds = 0  # its holder may be suspended, and a second copy only costs space
        try:
            self._read_new_indexes()
            yield
        finally:
            lock.release()
        self._read_new_indexes()

    def _read_new_indexes(self) -> None:
        packs = {index.with_suffix(".pack") for index in self._directory.glob("*.index")}
        for pack in filter(Path.exists, packs.difference(self._packs)):
            number = len(self._packs)
            self._packs.append(pack)
            for key, start, size in read_index(pack):
                self._locations[key] = _LOCATION.pack(number, start, size)

    def _locate(self, key: bytes) -> tuple[Path, int, int]:
        for _ in range(2):
            if key in self._locations:
                number, start, size = _LOCATION.unpack(self._locations[key])
                if self._packs[number].exists():
                    return self._packs[number], start, size
                self._read_new_indexes()  # `prune` may just have moved it to another pack
        raise NotKept("no copy was kept; see `restoreMaxBytes`")

    def _key(self, digest: str) -> bytes:
        if not is_sampled(digest):
            return bytes.fromhex(digest)
        try:
            return bytes.fromhex(self._alias_file(digest).read_text())
        except (FileNotFoundError, ValueError):
            return _sampled_key(digest)

    def _alias_file(self, sampled: str) -> Path:
        return self._directory / f"{_sampled_key(sampled).hex()}.alias"


def _sampled_key(sampled: str) -> bytes:
    return hashlib.sha256(sampled.encode()).digest()
