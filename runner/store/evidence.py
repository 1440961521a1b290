"""Texts kept in a run's folder under their SHA-256: cited documents, briefs and raw replies."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from runner.model.text import encode_escaped

CHUNK = 1 << 20


def read_pieces(path: Path, encoding: str = "utf-8-sig") -> Iterator[str]:
    """A text file of any size, piece by piece."""
    with path.open(encoding=encoding, errors="replace") as file:
        while piece := file.read(CHUNK):
            yield piece


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Evidence:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def path(self, blob: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", blob):
            raise ValueError(f"{blob!r} is not a SHA-256")
        return self.directory / f"{blob}.txt"

    def put(self, pieces: Iterable[str]) -> str:
        self.directory.mkdir(exist_ok=True)
        digest, draft = hashlib.sha256(), self.directory / f".{os.urandom(8).hex()}.tmp"
        try:
            with draft.open("wb") as file:
                for data in map(encode_escaped, pieces):
                    digest.update(data)
                    file.write(data)
            draft.replace(self.path(digest.hexdigest()))
        finally:
            draft.unlink(missing_ok=True)
        return digest.hexdigest()

    def digests(self) -> list[str]:
        return [path.stem for path in self.directory.glob("[0-9a-f]" * 64 + ".txt")]

    def intact(self, blob: str) -> bool:
        path = self.path(blob)
        return path.is_file() and file_digest(path) == blob

    def text(self, blob: str, limit: int = -1) -> str:
        with self.path(blob).open(encoding="utf-8", errors="replace") as file:
            return file.read(limit)

    def contains(self, blob: str, quote: str) -> bool:
        """Whether the text is intact and holds `quote`, once white space is collapsed in both."""
        wanted, window = " ".join(quote.split()), ""
        if not self.intact(blob):
            return False
        for piece in read_pieces(self.path(blob)):
            window = re.sub(r"\s+", " ", window[-len(wanted) :] + piece)
            if wanted in window:
                return True
        return False
