"""Removing old runs, and the copies of files that only they needed."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runner.audit.changes import digest_of
from runner.audit.ledger import Ledger
from runner.audit.originals import Originals
from runner.audit.rescue import rescue_backups, rescue_replaced_files
from runner.audit.restore import place_for
from runner.kinds import register_events
from runner.model.errors import Refused
from runner.model.status import Status
from runner.model.text import counted
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.changes import unrecorded_drift
from runner.service.runs.listing import recent
from runner.store.folder import Busy, RunFolder
from runner.store.home import Home
from runner.trees.committing import unsaved_work
from runner.trees.files import TreeError
from runner.trees.worktree import Worktree

Tell = Callable[[str], None]


def prune(caller: Caller, keep: int, force: bool = False, tell: Tell = lambda notice: None) -> list[str]:
    """Remove finished runs but the newest `keep`, and return their ids. Paused runs stay.

    Files of which a run has the only copy are moved to `rescued/` in the home, unless `force` is set.
    """
    home, removed, documents = caller.home, [], set()
    register_events()
    with system_errors():
        finished = [run["id"] for run in recent(home) if Status(run["status"]).finished]
        for run in finished[keep:]:
            folder = RunFolder(home.runs / run)
            try:
                with folder.locked(timeout=0.05):
                    if not _is_still_finished(folder):
                        continue
                    if not force:
                        _rescue(caller, folder, tell)
                    _remove_worktree(caller, Worktree(home, run), force, tell)
                    documents.add(_document_folder(folder))
                    (folder.path / "state.json").unlink()  # from here on, nobody finds it
            except (Busy, FileNotFoundError):
                continue  # it was resumed, or pruned, just now
            except (Refused, TreeError) as why:
                tell(f"Kept run {run}, which may have the only copy of some work: {why}. --force removes it.")
                continue
            shutil.rmtree(folder.path, ignore_errors=True)
            shutil.rmtree(home.private(run), ignore_errors=True)
            removed.append(run)
        _drop_abandoned_worktrees(caller, force, tell)
        _drop_submitted(home, documents)
        _drop_originals(home)
    return removed


def _is_still_finished(folder: RunFolder) -> bool:
    status = folder.published_status()
    return status is not None and Status(status).finished


def _rescue(caller: Caller, folder: RunFolder, tell: Tell) -> None:
    home = caller.home
    ledger, destination = Ledger(home.path, home.private(folder.id)), home.rescued / folder.id
    if not ledger.exists:
        return
    state = folder.state()
    # The files of a private worktree all came from the checkout.
    if not Path(state.workspace).is_relative_to(home.worktrees):
        drift = unrecorded_drift(caller, folder, state, ledger, ledger.originals())
        place = destination / "replaced"
        if count := rescue_replaced_files(ledger, state, (*drift.own, *drift.other), caller.environ, place):
            tell(f"Saved {counted(count, 'uncommitted file')} that the run replaced or removed: {place}")
    place = destination / "undone"
    if count := rescue_backups(ledger, place):
        tell(f"Saved {counted(count, 'file')} that an undo or a restore had set aside: {place}")


def _remove_worktree(caller: Caller, worktree: Worktree, force: bool, tell: Tell) -> None:
    if not worktree.folder.exists():
        return
    if not force and worktree.is_complete and (patch := _unsaved_work(caller, worktree)):
        path = place_for("work.patch", caller.home.make(caller.home.rescued / worktree.run_id))
        path.write_bytes(patch)
        tell(f"Saved the work in a run's worktree, as a patch on {worktree.record.commit[:12]}: {path}")
    worktree.remove()


def _unsaved_work(caller: Caller, worktree: Worktree) -> bytes:
    """With the files that a role made and then told git to ignore."""
    folder = RunFolder(caller.home.runs / worktree.run_id)
    if not (folder.path / "state.json").exists():
        return unsaved_work(worktree, caller.environ)
    state = folder.state()
    created = Ledger(caller.home.path, caller.home.private(folder.id)).created_files(state)
    return unsaved_work(worktree, caller.environ, worktree.names_of(Path(state.workspace), created))


def _drop_abandoned_worktrees(caller: Caller, force: bool, tell: Tell) -> None:
    """Those of runs that were killed before they began, or whose folders were removed by hand."""
    for worktree in Worktree.all(caller.home):
        folder = RunFolder(caller.home.runs / worktree.run_id)
        # In this order, since a run that begins in between is live at first and has the file afterwards.
        if not folder.is_live() and not (folder.path / "state.json").exists():
            try:
                _remove_worktree(caller, worktree, force, tell)
            except TreeError as why:
                tell(f"Kept {worktree.folder}, which may have the only copy of some work: {why}")


def _document_folder(folder: RunFolder) -> Path | None:
    with suppress(OSError, ValueError, KeyError, TypeError), folder.journal.open("rb") as journal:
        return Path(json.loads(journal.readline())["origin"]["source"]).resolve().parent
    return None


def _drop_submitted(home: Home, documents: set[Path | None]) -> None:
    """Remove those that came through MCP, unless another run has the same one, as a reopened court does."""
    if not documents:
        return
    for unused in documents.difference(map(_document_folder, home.folders())):
        if unused and unused.parent == home.path / "documents":
            shutil.rmtree(unused, ignore_errors=True)


def _drop_originals(home: Home) -> None:
    stores = list(home.path.glob("originals/*"))
    if not stores:
        return
    with home.claims() as live:
        if live:
            return  # a live run may be adding copies that no ledger names yet; the next prune gets them
        ledgers = [Ledger(home.path, path) for path in home.path.glob("private/*")]
        for store in stores:
            with suppress(Refused):  # a corrupt ledger does not say what it needs, so all stays
                users = [ledger for ledger in ledgers if ledger.exists and ledger.store == store.name]
                wanted = {digest_of(version) for each in users for _, version in each.all_versions()}
                Originals(store).drop_all_but(wanted)
