"""The results of marked and faulty runs, kept between runs of the gate."""

import contextlib
import hashlib
import json
import os
from typing import TypeVar

import msgspec

from runner.model.version import VERSION
from runner.store.files import write_text
from runner.suites.host import SuiteHost

T = TypeVar("T")

_KEPT_ENTRIES = 5000
_MAX_CHARACTERS = 1 << 20


class KeptResults:
    """`setting` is all that every result depends on. A result that cannot be kept only costs time."""

    def __init__(self, host: SuiteHost, setting: object) -> None:
        self._folder, self._mask = host.home.cache / "proof", host.mask
        self._setting = _digest([VERSION, setting])

    def get(self, key: object, kind: type[T]) -> T | None:
        path = self._folder / _digest([self._setting, key])
        try:
            digest, _, text = path.read_text("utf-8").partition("\n")
            os.utime(path)
            return msgspec.json.decode(text, type=kind) if digest == _digest(text) else None
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def put(self, key: object, result: object) -> None:
        with contextlib.suppress(OSError, ValueError):
            text = msgspec.json.encode(result).decode()
            if len(text) <= _MAX_CHARACTERS and self._mask(text) == text:
                self._folder.mkdir(parents=True, exist_ok=True)
                write_text(self._folder / _digest([self._setting, key]), f"{_digest(text)}\n{text}")

    def remove_oldest(self) -> None:
        with contextlib.suppress(OSError):
            entries = sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
            for unused in entries[_KEPT_ENTRIES:]:
                unused.unlink()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
