"""Copies of a workspace's files, for restoring, `diff` and `undo`.

Runs in one workspace share a store, so a file is copied once however many runs see it. Each process
appends to a pack of its own, beside an index of fixed-size records, and so needs no lock.
"""

import hashlib
import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

_RECORD = struct.Struct("<32sQQ")
_PLACE = struct.Struct("<IQQ")  # pack, start, size
_CHUNK = 1 << 20


class NotKept(Exception):
    pass


def _key(digest: str) -> bytes:
    return hashlib.sha256(digest.encode()).digest() if "~" in digest else bytes.fromhex(digest)


class Originals:
    def __init__(self, directory: Path, allowance: int = 0) -> None:
        self._directory = directory
        self.allowance = allowance  # bytes that may still be kept
        self.left_out: list[str] = []
        self._known: dict[bytes, bytes] = {}  # each key's place, packed: there is one for every file
        self._packs = [directory / f"{os.urandom(8).hex()}.pack"]  # this process's own comes first
        self._pack: IO[bytes] | None = None
        self._length = 0
        self._unindexed = bytearray()
        for index in directory.glob("*.index"):
            if (pack := index.with_suffix(".pack")).exists():
                self._known.update((key, _PLACE.pack(len(self._packs), *at)) for key, *at in _records(index))
                self._packs.append(pack)

    def keep(self, name: str, digest: str, size: int, pieces: Iterable[bytes]) -> None:
        if size > self.allowance:
            self.left_out.append(name)
            return
        self.allowance -= size
        if (key := _key(digest)) in self._known:
            return
        if self._pack is None:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._pack = self._packs[0].open("ab", buffering=_CHUNK)
        start = self._length
        for piece in pieces:
            self._length += self._pack.write(piece)
        self._known[key] = _PLACE.pack(0, start, self._length - start)
        self._unindexed += _RECORD.pack(key, start, self._length - start)

    def flush(self) -> None:
        """The index follows the pack, so it never names bytes that a crash kept from being written."""
        if self._pack:
            pack, self._pack = self._pack, None
            pack.close()
            with self._packs[0].with_suffix(".index").open("ab") as index:
                index.write(self._unindexed)
            self._unindexed.clear()

    def has(self, digest: str) -> bool:
        return _key(digest) in self._known

    def size(self, digest: str) -> int:
        return self._find(digest)[2]

    def read(self, digest: str) -> Iterator[bytes]:
        """The content. It is only known to be right once the last piece has come without NotKept."""
        path, start, left = self._find(digest)
        seen = hashlib.sha256()
        with path.open("rb") as pack:
            pack.seek(start)
            while left and (piece := pack.read(min(left, _CHUNK))):
                left -= len(piece)
                seen.update(piece)
                yield piece
        if left or ("~" not in digest and seen.hexdigest() != digest):
            raise NotKept("its copy is damaged")

    def matches(self, digest: str, path: Path) -> bool:
        """Whether the file has this content, byte for byte. Without a copy, nobody can say that it has."""
        try:
            with path.open("rb") as file:
                return all(file.read(len(piece)) == piece for piece in self.read(digest)) and not file.read(1)
        except (NotKept, OSError):
            return False

    def _find(self, digest: str) -> tuple[Path, int, int]:
        if (found := self._known.get(_key(digest))) is None:
            raise NotKept("no copy was kept; see `restoreMaxBytes`")
        number, start, size = _PLACE.unpack(found)
        return self._packs[number], start, size


def _records(index: Path) -> Iterator[tuple[bytes, int, int]]:
    data = index.read_bytes()
    return _RECORD.iter_unpack(data[: len(data) - len(data) % _RECORD.size])


def drop_unused(directory: Path, wanted: Iterable[str]) -> None:
    """Remove each pack that holds none of the `wanted` digests. No run may be using the store."""
    keys = {_key(digest) for digest in wanted if len(digest) >= 64}
    for pack in directory.glob("*.pack"):
        index = pack.with_suffix(".index")
        if not index.exists() or not any(key in keys for key, _, _ in _records(index)):
            index.unlink(missing_ok=True)
            pack.unlink()
