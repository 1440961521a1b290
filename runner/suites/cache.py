"""The results of the old tests on the old code, kept between runs."""

import contextlib
import hashlib
import json
import os
import posixpath
from pathlib import Path

from runner.languages import LANGUAGES, is_source
from runner.store.files import write_text
from runner.suites.cases import Case, dump_cases, load_cases
from runner.suites.change import SplitChange
from runner.suites.host import SuiteHost, TestSettings
from runner.suites.record import VERSION

_KEPT_ENTRIES = 1000
# The old code runs with the packages that the new tree asks for.
_DEPENDENCY_FILES = ("lock", *(word for language in LANGUAGES for word in language.dependency_files))


class ResultCache:
    """One entry. A cache that cannot be read or written only costs time."""

    def __init__(self, host: SuiteHost, settings: TestSettings, old_tree: str, change: SplitChange) -> None:
        dependencies = [
            change.new_text(path)
            for path in change.paths
            if any(word in posixpath.basename(path) for word in _DEPENDENCY_FILES) and not is_source(path)
        ]
        key = json.dumps([VERSION, old_tree, host.command_key, settings.format, dependencies])
        self._path = host.home.cache / "tests" / f"{hashlib.sha256(key.encode()).hexdigest()}.cases"

    def get(self) -> list[Case] | None:
        try:
            digest, _, text = self._path.read_text("utf-8").partition("\n")
            if digest != _digest(text):
                return None
            os.utime(self._path)
            return load_cases(text)
        except (OSError, ValueError):
            return None

    def put(self, cases: list[Case]) -> None:
        text = "".join(dump_cases(cases))
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_text(self._path, f"{_digest(text)}\n{text}")
            entries = sorted(self._path.parent.glob("*.cases"), key=_last_use, reverse=True)
            for unused in entries[_KEPT_ENTRIES:]:
                unused.unlink()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _last_use(path: Path) -> float:
    return path.stat().st_mtime
