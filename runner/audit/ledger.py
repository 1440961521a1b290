"""A run's private record of its workspace: the baseline, and each list of changes since.

The journal says which lists count and in what order. They are kept apart from it because file names
must stay exact here, while the journal masks secrets.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from runner.audit.changes import Change, Snapshot, apply_changes
from runner.audit.originals import Originals
from runner.audit.scan_rules import ScanRules
from runner.audit.scanner import Scanner, Watch
from runner.model import events as ev
from runner.model.codec import Json, decode, encode
from runner.model.errors import Refused
from runner.model.state import State
from runner.store.evidence import file_digest
from runner.store.files import read_json, write_text


def has_baseline(state: State) -> bool:
    recorded = state.last(ev.TreeRecorded)
    return recorded is not None and recorded.error is None


class Ledger:
    def __init__(self, home: Path, directory: Path) -> None:
        self._home, self.directory = home, directory

    @property
    def exists(self) -> bool:
        return (self.directory / "baseline.json").is_file()

    def store_of(self, workspace: Path) -> str:
        return hashlib.sha256(bytes(workspace)).hexdigest()[:16]

    def originals(self, store: str | None = None, allowance: int = 0) -> Originals:
        return Originals(self._home / "originals" / (store or self.store), allowance)

    @property
    def store(self) -> str:
        return str(self._header["store"])

    @property
    def watch(self) -> Watch:
        return decode(Watch, self._header["watch"])

    def begin(self, scanner: Scanner, baseline: Snapshot) -> None:
        files = self.directory / "files.json"
        with files.open("w", encoding="ascii") as file:  # in pieces, since it grows with the workspace
            json.dump(baseline, file)
        header = {
            "store": self.store_of(scanner.workspace),
            "watch": encode(scanner.watch),
            "ground": vars(scanner.ground),
            "files": file_digest(files),
        }
        write_text(self.directory / "baseline.json", json.dumps(header))

    def scanner(self, workspace: Path, environ: Mapping[str, str], originals: Originals | None) -> Scanner:
        """A scanner that sees the workspace by the rules of the run's start."""
        ground = decode(ScanRules, self._header["ground"])
        return Scanner(workspace, self.watch, environ, self._home, originals, ground)

    def new_backup_dir(self) -> Path:
        """A place for the files that one restore or undo displaces."""
        return self.directory / "saved" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"

    def baseline(self) -> Snapshot:
        return self._read("files.json", self._header["files"])

    def put(self, changes: Sequence[Change]) -> str | None:
        if not changes:
            return None
        text = json.dumps({"changes": changes})
        name = hashlib.sha256(text.encode()).hexdigest()[:24]
        write_text(self.directory / f"changes-{name}.json", text)
        return name

    def changes(self, delta: str | None) -> list[Change]:
        listed = self._read(f"changes-{delta}.json", delta)["changes"] if delta else []
        return [Change(*each) for each in listed]

    def history(self, state: State) -> Iterator[tuple[bool, list[Change]]]:
        """Each list of changes in order, and whether the run made them."""
        for event in state.events:
            if isinstance(event, ev.Audited | ev.Restored):
                yield True, self.changes(event.delta)
            elif isinstance(event, ev.Resumed):
                yield True, self.changes(event.own_delta)
                yield False, self.changes(event.other_delta)

    def checkpoint(self, state: State) -> Snapshot:
        """The workspace as the run last saw it."""
        snapshot = self.baseline()
        for _, changes in self.history(state):
            apply_changes(snapshot, changes)
        return snapshot

    def versions(self) -> Iterator[str]:
        """Every version of a file that this run may need a copy of."""
        yield from self.baseline().values()
        for path in self.directory.glob("changes-*.json"):
            for _, *versions in self.changes(path.stem.removeprefix("changes-")):
                yield from filter(None, versions)

    @cached_property
    def _header(self) -> Json:
        header = self._read("baseline.json")
        if not header.keys() >= {"store", "watch", "ground", "files"}:
            raise self._corrupt("baseline.json")
        return header

    def _read(self, name: str, digest: str = "") -> Json:
        """`digest` is how the file's SHA-256 must begin."""
        path = self.directory / name
        with contextlib.suppress(FileNotFoundError, ValueError):
            if file_digest(path).startswith(digest) and isinstance(content := read_json(path), dict):
                return content
        raise self._corrupt(name)

    def _corrupt(self, name: str) -> Refused:
        return Refused(f"the run's checkpoint {self.directory / name} is missing or corrupt")
