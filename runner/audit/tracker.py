"""Following a workspace while a run is going, and keeping the run's ledger of it."""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.audit.changes import Difference, Snapshot, compare, folders_above
from runner.audit.drift import CurrentTree, Drift, find_drift, update_folders
from runner.audit.folder_history import modes_of
from runner.audit.ledger import Ledger
from runner.audit.patch import PatchWriter
from runner.audit.restore import Restoration, Restorer
from runner.audit.scanner import Scanner, Watch
from runner.audit.written_secrets import FindSecrets, WrittenSecrets
from runner.model.codec import Mask
from runner.model.state import State


class Scan(Struct, frozen=True):
    snapshot: Snapshot
    changes: list[Difference]  # since the last scan that was accepted
    rewritten: list[str]  # with the same bytes
    began_at: float


class Tracker:
    """Its methods block. Those that scan raise Incomplete.

    `new_store` names the store of originals for a run that has no baseline yet. `allowance` is how many
    bytes of the workspace may be copied there, and as many again of what the run writes.
    """

    def __init__(
        self,
        ledger: Ledger,
        workspace: Path,
        watch: Watch,
        environ: Mapping[str, str],
        allowance: int,
        new_store: str | None,
    ) -> None:
        self.ledger, self._allowance = ledger, allowance
        self._store = new_store or ledger.store
        self.originals = ledger.originals(self._store, allowance)
        if new_store:
            self.scanner = Scanner(workspace, watch, environ, ledger.home, self.originals)
        else:
            self.scanner = ledger.scanner(workspace, environ, self.originals)
        self.secrets = WrittenSecrets(ledger, self.originals)
        self.snapshot: Snapshot = {}  # of the last scan that was accepted
        self._folders = ledger.folders()
        self._submodule_files = set(self.scanner.rules.submodule_files)

    def begin(self) -> None:
        """Record the baseline."""
        self.snapshot = self.scanner.scan()
        self.ledger.begin(self.scanner, self.snapshot, self._store)
        self._folders = self.ledger.folders()
        self.originals.allowance = self._allowance

    def catch_up(self, state: State, last_beat: float) -> Drift:
        """See what has changed since an earlier process last scanned. Only `accept_drift` records it."""
        self.snapshot = self.scanner.scan()
        self.originals.allowance = self._allowance
        drift = find_drift(
            self.ledger, state, CurrentTree(self.scanner, self.snapshot, self.originals), last_beat
        )
        if self._folders:
            update_folders(self._folders, state, self.scanner, last_beat)
        # A submodule that has been checked out since is no one's write, but earlier roles did not see it.
        checked_out = sorted(self.scanner.rules.submodule_files.keys() - self._submodule_files)
        return replace(drift, changed=(*drift.changed, *checked_out))

    def accept_drift(self, drift: Drift, find: FindSecrets | None) -> tuple[str | None, str | None]:
        """Returns the ledger's names for the run's own changes and for the others."""
        self._save_new_submodules()
        if self._folders:
            self.ledger.save_folders(self._folders)
        return self._put(drift.own, find), self._put(drift.other, find)

    def scan(self) -> Scan:
        began_at, snapshot = time.time(), self.scanner.scan()
        self._save_new_submodules()
        return Scan(snapshot, compare(self.snapshot, snapshot), self.scanner.versions.rewritten, began_at)

    def accept(self, scan: Scan, find: FindSecrets | None) -> str | None:
        """Record the latest scan as the run's work. Returns the ledger's name for its changes."""
        self.snapshot, folders = scan.snapshot, modes_of(self.scanner.folders)
        if self._folders and self._folders.last != folders:
            # The folders of a submodule that was checked out belong to the baseline, as its files do.
            checked_out = {folder for name in self._submodule_files for folder in folders_above(name)}
            checked_out -= self._folders.last.keys()
            self._folders.update(folders, made_by_run=lambda name: name not in checked_out)
            self.ledger.save_folders(self._folders)
        return self._put(scan.changes, find)

    def restore(self, changes: Iterable[Difference]) -> Restoration:
        modes = self._folders.first if self._folders else {}
        restorer = Restorer(self.scanner, self.originals, self.ledger.new_backup_dir(), modes, clear_way=True)
        return restorer.revert(changes)

    def diff(self, mask: Mask | None, stop: threading.Event) -> bytes:
        """From the baseline to the last scan."""
        writer = PatchWriter(self.originals, self.scanner.environ, mask, stop=stop)
        return b"".join(writer.patches(compare(self.ledger.baseline(), self.snapshot)))

    def _put(self, changes: Sequence[Difference], find: FindSecrets | None) -> str | None:
        if find:
            self.secrets.note(changes, find)
        return self.ledger.put(changes)

    def _save_new_submodules(self) -> None:
        files = self.scanner.rules.submodule_files
        if new := files.keys() - self._submodule_files:
            self.snapshot = {name: files[name] for name in new} | self.snapshot
            self._submodule_files |= new
            self.ledger.save_rules()
