"""Removing old runs, and the copies of files that only they needed."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from runner.audit.ledger import Ledger, drop_unneeded_originals
from runner.audit.rescue import rescue_backups, rescue_replaced_files
from runner.formation.authorship import made_by_steps
from runner.kinds import register_events
from runner.model.errors import Refused
from runner.model.status import Status
from runner.model.text import counted
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import housekeeping
from runner.service.runs.diff_and_undo import unrecorded_drift
from runner.service.runs.run_index import recent
from runner.store.files import place_for
from runner.store.folder import Busy, RunFolder
from runner.store.home import Home
from runner.trees.committer import Committer
from runner.trees.files import TreeError, files_below, tree_errors
from runner.trees.fresh_tree import ignored_work, work_set_aside
from runner.trees.worktree import FOR_QUESTION, Worktree

Tell = Callable[[str], None]


class Pruned(Struct, frozen=True):
    removed: list[str]  # the runs' ids
    freed_bytes: int
    finished: int  # the runs that were kept, by the reason
    unfinished: int
    rescued_bytes: int  # in all, also from earlier


def prune(caller: Caller, keep: int, force: bool = False, tell: Tell = lambda notice: None) -> Pruned:
    """Remove finished runs but the newest `keep`, and the caches. Paused runs stay.

    Files of which a run has the only copy are moved to `rescued/` in the home, unless `force` is set.
    """
    home = caller.home
    with system_errors():
        runs, size = recent(home), _bytes_in(home.path)
        finished = [run["id"] for run in runs if Status(run["status"]).finished]
        removed = remove_runs(caller, finished[keep:], force, tell)
        _drop_abandoned_worktrees(caller, force, tell)
        for notice in housekeeping.remove_crash_leftovers(home):
            tell(notice)
        housekeeping.remove_leftovers_in_private_folders(home)
        drop_unneeded_originals(home)
        shutil.rmtree(home.cache / "packages", ignore_errors=True)
        freed = max(0, size - _bytes_in(home.path))
        kept = len(finished) - len(removed), len(runs) - len(finished)
        return Pruned(removed, freed, *kept, _bytes_in(home.rescued))


def remove_runs(
    caller: Caller, runs: Iterable[str], force: bool = False, tell: Tell = lambda notice: None
) -> list[str]:
    """Those of them that have finished. Returns their ids."""
    home, removed, documents = caller.home, [], set()
    register_events()
    for run in runs:
        folder = RunFolder(home.runs / run)
        if not _is_still_finished(folder) or _has_open_question(folder):
            continue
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
    _drop_submitted(home, documents)
    return removed


def _bytes_in(folder: Path) -> int:
    """A file that has another name too, as in the checkout, takes no room of its own."""
    size = 0
    for name in files_below(folder):
        with suppress(FileNotFoundError):
            info = (folder / name).lstat()
            size += info.st_size if info.st_nlink == 1 else 0
    return size


def _is_still_finished(folder: RunFolder) -> bool:
    status = folder.published_status()
    return status is not None and Status(status).finished


def _has_open_question(folder: RunFolder) -> bool:
    return any(RunFolder(each).is_live() for each in folder.path.glob("questions/*"))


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
    if not force and worktree.is_complete and (names := work_set_aside(worktree)):
        place = caller.home.make(caller.home.rescued / worktree.run_id / "ignored")
        for name in names:
            shutil.move(worktree.set_aside / name, place_for(name, place))
        tell(f"Saved {counted(len(names), 'ignored file')} that a role wrote: {place}")
    worktree.remove()


def _unsaved_work(caller: Caller, worktree: Worktree) -> bytes:
    """A patch, with the ignored files that a role wrote. Raises TreeError if none can hold the work."""
    folder, created = RunFolder(caller.home.runs / worktree.run_id), set[str]()
    with tree_errors("read the worktree's changes"):
        ignored = set(ignored_work(worktree, caller.environ)).difference(worktree.record.installed)
        if (folder.path / "state.json").exists():
            state = folder.state()
            files = Ledger(caller.home.path, caller.home.private(folder.id)).created_files(state)
            created, is_built = worktree.names_of(Path(state.workspace), files), made_by_steps(state)
            ignored = {name for name in ignored if not is_built(worktree.top / name)}
        committer = Committer(worktree, caller.environ)
        return committer.patch(committer.store_tree(created | ignored).id)


def _drop_abandoned_worktrees(caller: Caller, force: bool, tell: Tell) -> None:
    """Those of runs that were killed before they began, or whose folders were removed by hand."""
    for worktree in Worktree.all(caller.home):
        folder = RunFolder(caller.home.runs / worktree.run_id)
        run, is_for_question, _ = worktree.run_id.partition(FOR_QUESTION)
        if is_for_question and _has_open_question(RunFolder(caller.home.runs / run)):
            continue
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
