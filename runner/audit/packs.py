"""The files that a store of originals is made of.

A pack holds file contents end to end. Its index has one record for each: a key, a start and a size.
Neither changes once it is written, and a pack without an index does not count.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

CHUNK = 1 << 20
_RECORD = struct.Struct("<32sQQ")


class PackWriter:
    """Writes one pack. Leaving the `with` block publishes it, unless it is empty or there was an error."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / f"{os.urandom(8).hex()}.pack"
        self._records = bytearray()

    def __enter__(self) -> Self:
        self._file = self._path.open("xb", buffering=CHUNK)
        self._start = self._end = 0
        return self

    def write(self, data: bytes) -> None:
        self._end += self._file.write(data)

    def finish_entry(self, key: bytes) -> None:
        """Index what was written since the last entry."""
        self._records += _RECORD.pack(key, self._start, self._end - self._start)
        self._start = self._end

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        index, draft = self._path.with_suffix(".index"), self._path.with_suffix(".draft")
        try:
            self._file.close()
            if self._records and error_type is None:
                # The index comes last, so it never names bytes that a crash kept from being written.
                draft.write_bytes(self._records)
                draft.replace(index)
        finally:
            if not index.exists():
                self._path.unlink()
                draft.unlink(missing_ok=True)


def read_index(pack: Path) -> Iterable[tuple[bytes, int, int]]:
    try:
        data = pack.with_suffix(".index").read_bytes()
    except FileNotFoundError:
        return ()
    # Release 0.1.0 appended to its indexes, so one of those may end in half a record.
    return _RECORD.iter_unpack(data[: len(data) - len(data) % _RECORD.size])


def read_entry(pack: Path, start: int, size: int) -> Iterator[bytes]:
    with pack.open("rb") as file:
        file.seek(start)
        while size and (piece := file.read(min(size, CHUNK))):
            size -= len(piece)
            yield piece


def compact(directory: Path, wanted: set[bytes]) -> None:
    """Leave one copy of each wanted entry in the directory's packs, and nothing else."""
    missing = set(wanted)
    for pack in list(directory.glob("*.pack")):
        records = list(read_index(pack))
        needed = {key: (start, size) for key, start, size in records if key in missing}
        missing.difference_update(needed)
        if needed and len(needed) == len(records):
            continue
        with PackWriter(directory) as writer:
            for key, (start, size) in needed.items():
                for piece in read_entry(pack, start, size):
                    writer.write(piece)
                writer.finish_entry(key)
        for suffix in (".index", ".draft", ".pack"):
            pack.with_suffix(suffix).unlink(missing_ok=True)
