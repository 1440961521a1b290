"""The results of the old tests on the old code, kept between runs."""

import contextlib
import hashlib
import json
import os
import posixpath
import re
from collections.abc import Mapping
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
_INCIDENTAL = re.compile(r"FORMATION_\w+|_|SHLVL|PWD|OLDPWD")  # variables that differ from run to run
# Each changes when a package is installed, upgraded or removed.
_IN_PREFIX = ("bin", "lib/python*/*-packages")
_IN_WORKSPACE = ("*/lib/python*/site-packages", "node_modules", "node_modules/.p*")


class ResultCache:
    """One entry. A cache that cannot be read or written only costs time."""

    def __init__(self, host: SuiteHost, settings: TestSettings, old_tree: str, change: SplitChange) -> None:
        dependencies = [
            change.new_text(path)
            for path in change.paths
            if any(word in posixpath.basename(path) for word in _DEPENDENCY_FILES) and not is_source(path)
        ]
        environ = {name: value for name, value in host.environ.items() if not _INCIDENTAL.fullmatch(name)}
        packages = _installed_packages(change.workspace, environ)
        described = [VERSION, old_tree, host.command_key, settings.format, dependencies, environ, packages]
        self.key = _digest(json.dumps([*described, change.renames], sort_keys=True))
        self._path = host.home.cache / "tests" / f"{self.key}.cases"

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


def _installed_packages(workspace: Path, environ: Mapping[str, str]) -> list[tuple[str, int]]:
    """The places that hold them, each with the time of its last change."""
    programs = filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep))
    prefixes = [Path(folder).parent for folder in programs]
    places = [path for prefix in prefixes for pattern in _IN_PREFIX for path in prefix.glob(pattern)]
    places += [path for pattern in _IN_WORKSPACE for path in workspace.glob(pattern)]
    return [(str(path), path.lstat().st_mtime_ns) for path in places]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _last_use(path: Path) -> float:
    return path.stat().st_mtime
