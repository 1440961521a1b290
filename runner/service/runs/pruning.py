"""Removing old runs, and the copies of files that only they needed."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from runner.audit.changes import digest_of
from runner.audit.ledger import Ledger
from runner.audit.originals import drop_unused
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.listing import recent
from runner.store.folder import Busy, RunFolder
from runner.store.home import Home


def prune(caller: Caller, keep: int) -> list[str]:
    """Remove finished runs but the newest `keep`, and return their ids. Paused runs stay."""
    home, removed, documents = caller.home, [], set()
    with system_errors():
        for run in [each["id"] for each in recent(home) if Status(each["status"]).finished][keep:]:
            folder = RunFolder(home.runs / run)
            with suppress(Busy, FileNotFoundError):  # resumed, or pruned, just now
                with folder.locked(patience=0.05):
                    documents.add(_document_folder(folder))
                    (folder.path / "state.json").unlink()  # from here on, nobody finds it
                shutil.rmtree(folder.path)
                shutil.rmtree(home.private(run), ignore_errors=True)
                removed.append(run)
        if removed:
            _drop_submitted(home, documents)
            _drop_originals(home)
    return removed


def _document_folder(folder: RunFolder) -> Path | None:
    with suppress(OSError, ValueError, KeyError, TypeError), folder.journal.open("rb") as journal:
        return Path(json.loads(journal.readline())["origin"]["source"]).resolve().parent
    return None


def _drop_submitted(home: Home, documents: set[Path | None]) -> None:
    """Remove those that came through MCP, unless another run has the same one, as a reopened court does."""
    for unused in documents.difference(map(_document_folder, home.folders())):
        if unused and unused.parent == home.path / "documents":
            shutil.rmtree(unused, ignore_errors=True)


def _drop_originals(home: Home) -> None:
    # A live run may be adding copies that no ledger names yet; the next prune will get them.
    with home.claims() as live:
        if not live:
            ledgers = [Ledger(home.path, path) for path in home.path.glob("private/*")]
            for store in home.path.glob("originals/*"):
                users = [ledger for ledger in ledgers if ledger.exists and ledger.store == store.name]
                drop_unused(store, (digest_of(version) for each in users for version in each.versions()))
