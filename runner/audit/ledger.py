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
from typing import NamedTuple

from msgspec.structs import asdict

from runner.audit.changes import Difference, Snapshot, apply_changes, digest_of, is_file_or_link
from runner.audit.folder_history import FolderHistory, modes_of
from runner.audit.originals import NotKept, Originals
from runner.audit.scan_rules import ScanRules
from runner.audit.scanner import Scanner, Watch
from runner.git.command import GitError
from runner.git.queries import common_folder, is_top, top_of
from runner.model import events as ev
from runner.model.codec import Json, decode, encode
from runner.model.errors import Refused
from runner.model.globs import is_git_metadata
from runner.model.state import State
from runner.store.files import write_text
from runner.store.home import Home


class ChangeList(NamedTuple):
    changes: list[Difference]
    by_run: bool
    audited: bool  # False where only file times said whose they were
    launched_at: float  # when the run was last started or resumed before these changes


def has_baseline(state: State) -> bool:
    recorded = state.last(ev.TreeRecorded)
    return recorded is not None and recorded.error is None


def store_name(workspace: Path, environ: Mapping[str, str]) -> str:
    """All worktrees of a repository have much the same files, so they share a store of originals."""
    project, top = workspace, top_of(workspace)
    if is_top(top):
        with contextlib.suppress(GitError):
            project = common_folder(top, environ)
    return hashlib.sha256(bytes(project)).hexdigest()[:16]


class Ledger:
    def __init__(self, home: Path, directory: Path) -> None:
        self.home, self.directory = home, directory

    @property
    def exists(self) -> bool:
        return (self.directory / "baseline.json").is_file()

    @property
    def store(self) -> str:
        return str(self._header["store"])

    @property
    def watch(self) -> Watch:
        return decode(Watch, self._header["watch"])

    @cached_property
    def rules(self) -> ScanRules:
        """Shared with the scanner, which adds submodules to it."""
        return decode(ScanRules, self._header["ground"])

    @property
    def backups(self) -> Path:
        return self.directory / "saved"

    def new_backup_dir(self) -> Path:
        """A place for the files that one restore or undo replaces."""
        return self.backups / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"

    def originals(self, store: str | None = None, allowance: int = 0) -> Originals:
        return Originals(self.home / "originals" / (store or self.store), allowance)

    def begin(self, scanner: Scanner, baseline: Snapshot, store: str) -> None:
        inodes = {
            "files": list(map(scanner.versions.inode, baseline)),
            "folders": [info.st_ino for info in scanner.folders.values()],
        }
        self.write("inodes.json", inodes)
        modes = modes_of(scanner.folders)
        self.save_folders(FolderHistory(modes, modes))
        digest, self._first_snapshot = self.write("files.json", baseline), baseline
        self._header, self.rules = (
            {"store": store, "watch": encode(scanner.watch), "files": digest},
            scanner.rules,
        )
        self.save_rules()

    def save_rules(self) -> None:
        self.write("baseline.json", self._header | {"ground": asdict(self.rules)})

    def scanner(self, workspace: Path, environ: Mapping[str, str], originals: Originals) -> Scanner:
        """A scanner that sees the workspace by the rules of the run's start."""
        scanner = Scanner(workspace, self.watch, environ, self.home, originals, self.rules)
        for name, version in self.all_versions():
            if name.endswith(".git/config") and is_file_or_link(version):
                with contextlib.suppress(NotKept):
                    content = b"".join(originals.read(digest_of(version)))
                    scanner.config_versions(name).remember(version, content)
        return scanner

    def baseline(self) -> Snapshot:
        return self._first_snapshot | self.rules.submodule_files

    def first_inodes(self) -> dict[int, str | None]:
        """For each inode that was watched when the run began, the file's version, or None for a folder."""
        inodes = self.read_optional("inodes.json")
        found = dict.fromkeys(inodes.get("folders", ()))
        return found | dict(zip(inodes.get("files", ()), self._first_snapshot.values(), strict=False))

    def folders(self) -> FolderHistory | None:
        """None for a run of release 0.1.0."""
        recorded = self.read_optional("folders.json")
        return FolderHistory(**recorded) if recorded else None

    def save_folders(self, folders: FolderHistory) -> None:
        self.write("folders.json", asdict(folders))

    def put(self, changes: Sequence[Difference]) -> str | None:
        """Store a list of changes, and return the name by which the journal refers to it."""
        if not changes:
            return None
        text = json.dumps({"changes": changes})
        name = hashlib.sha256(text.encode()).hexdigest()[:24]
        write_text(self.directory / f"changes-{name}.json", text)
        return name

    def changes(self, delta: str | None) -> list[Difference]:
        if not delta:
            return []
        return [Difference(*each) for each in self._read(f"changes-{delta}.json", delta)["changes"]]

    def history(self, state: State) -> Iterator[ChangeList]:
        launched_at = state.started.at
        for event in state.events:
            if isinstance(event, ev.Audited | ev.Restored):
                yield ChangeList(self.changes(event.delta), True, True, launched_at)
            elif isinstance(event, ev.Resumed):
                yield ChangeList(self.changes(event.own_delta), True, False, launched_at)
                yield ChangeList(self.changes(event.other_delta), False, False, launched_at)
                launched_at = event.at

    def checkpoint(self, state: State) -> Snapshot:
        """The workspace as the run last saw it."""
        snapshot = self.baseline()
        for each in self.history(state):
            apply_changes(snapshot, each.changes)
        return snapshot

    def created_files(self, state: State) -> set[str]:
        """The names at which the run made a file, apart from git's own. It may have been removed since."""
        changes = (change for each in self.history(state) if each.by_run for change in each.changes)
        return {name for name, before, _ in changes if before is None and not is_git_metadata(name)}

    def all_versions(self) -> Iterator[tuple[str, str]]:
        """The name and version of every file that this run may need a copy of."""
        yield from self.baseline().items()
        for path in self.directory.glob("changes-*.json"):
            for name, before, after in self.changes(path.stem.removeprefix("changes-")):
                yield from ((name, version) for version in (before, after) if version)

    def write(self, name: str, content: Mapping[str, object]) -> str:
        """Returns the file's SHA-256."""
        text = json.dumps(content)
        write_text(self.directory / name, text)
        return hashlib.sha256(text.encode()).hexdigest()

    def read_optional(self, name: str) -> Json:
        return self._read(name) if (self.directory / name).exists() else {}

    @cached_property
    def _header(self) -> Json:
        header = self._read("baseline.json")
        if not header.keys() >= {"store", "watch", "ground", "files"}:
            raise self._corrupt("baseline.json")
        return header

    @cached_property
    def _first_snapshot(self) -> Snapshot:
        return self._read("files.json", self._header["files"])

    def _read(self, name: str, digest: str = "") -> Json:
        """`digest` is how the file's SHA-256 must begin."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            data = (self.directory / name).read_bytes()
            if hashlib.sha256(data).hexdigest().startswith(digest):
                content = json.loads(data)
                if isinstance(content, dict):
                    return content
        raise self._corrupt(name)

    def _corrupt(self, name: str) -> Refused:
        return Refused(f"the run's checkpoint {self.directory / name} is missing or corrupt")


def drop_unneeded_originals(home: Home) -> None:
    stores = list(home.path.glob("originals/*"))
    if not stores:
        return
    with home.claims() as live:
        if live:
            return  # a live run may be adding copies that no ledger names yet; the next call gets them
        ledgers = [Ledger(home.path, path) for path in home.path.glob("private/*")]
        for store in stores:
            with contextlib.suppress(Refused):  # a corrupt ledger does not say what it needs, so all stays
                users = [ledger for ledger in ledgers if ledger.exists and ledger.store == store.name]
                wanted = {digest_of(version) for each in users for _, version in each.all_versions()}
                Originals(store).drop_all_but(wanted)
