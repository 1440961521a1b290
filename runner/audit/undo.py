"""Taking a run's changes back, but only where that can be done without harm."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from runner.audit.changes import Difference, content_of, digest_of, folders_above, is_file_or_link
from runner.audit.drift import (
    CurrentTree,
    files_between,
    find_drift,
    head_moves,
    net_changes,
    unaudited,
    update_folders,
)
from runner.audit.file_times import created_at
from runner.audit.folder_history import FolderHistory, modes_of
from runner.audit.ledger import Ledger
from runner.audit.restore import Restorer
from runner.git.command import ask_git
from runner.git.queries import is_top
from runner.model import events as ev
from runner.model.state import State

_CLOCK_TICK = 0.01  # a file's times may lag behind the system's clock by this much
_MOVED_HERE = "it is older than the run, so it was moved here and may be the only copy"
_REPOSITORY_GONE = "the repository is gone, and the audit keeps no commits"
_AFTER_CRASH = "changed after the run was cut off"


class Undone(Struct, frozen=True):
    """A folder's name ends in a slash."""

    undone: list[str]
    left: dict[str, str]  # each path with the reason
    saved: Path | None  # where the run's versions of the files now are


class Undo:
    def __init__(self, ledger: Ledger, state: State, current: CurrentTree, last_beat: float) -> None:
        self._ledger, self._state, self._current, self._last_beat = ledger, state, current, last_beat
        self._scanner = current.scanner
        self._drift = find_drift(ledger, state, current, last_beat)
        self._net = net_changes(ledger, state, self._drift)
        self._standing = [change for change in self._net if not current.holds(change.path, change.before)]

    def perform(self) -> Undone:
        left = {}
        if unaudited(self._state):
            unsure = set(self._drift.other).difference(self._drift.maybe_own)
            left = dict.fromkeys(sorted(change.path for change in unsure), _AFTER_CRASH)
        files = []
        for change in self._standing:
            if git_folder := self._missing_git_folder(change):
                left[git_folder] = _REPOSITORY_GONE
            elif reason := self._reason_to_leave(change):
                left[change.path] = reason
            else:
                files.append(change)
        history = self._ledger.folders() or self._folders_of_an_old_run()
        folders = self._folders_to_revert(history, left)
        backup_dir = self._ledger.new_backup_dir()
        restorer = Restorer(
            self._scanner, self._current.originals, backup_dir, history.first, clear_way=False
        )
        result = restorer.revert(files, folders)
        left |= result.failed
        # A folder needs no line of its own where a file in it has one.
        with_files = _folders_holding(change.path for change in self._net)
        with_left_files = _folders_holding(left)
        return Undone(
            undone=sorted(name for name in result.done if name not in with_files),
            left={name: reason for name, reason in left.items() if name not in with_left_files},
            saved=result.saved,
        )

    def _reason_to_leave(self, change: Difference) -> str | None:
        name, before, after = change
        if not self._is_as_the_run_left_it(name, after):
            return "edited since the run" if name in self._current.snapshot else "gone since the run"
        if name in self._switched_by_git:
            return "HEAD is on another line of history now, where this file differs"
        if after and content_of(after) in self._lost:
            return f"it is the only copy of what was {self._lost[content_of(after)]}"
        if before is None and (top := self._new_repository_around(name)):
            return f"it is in a repository that the run put at {top}"
        if before is None and after and is_file_or_link(after) and not self._run_created(name, after):
            return _MOVED_HERE
        return None

    def _is_as_the_run_left_it(self, name: str, version: str | None) -> bool:
        if not self._current.holds(name, version):
            return False
        path = self._scanner.path_of(name)
        if version and name.endswith(".git/config") and not path.is_symlink():
            # The snapshot hides harmless settings, which are the user's all the same.
            return hashlib.sha256(path.read_bytes()).hexdigest() == digest_of(version)
        return True

    @cached_property
    def _switched_by_git(self) -> set[str]:
        """Files that are as they are because of a change of branch. To commit the run's work is not one."""
        names: set[str] = set()
        for move in head_moves(self._drift.other):
            top = self._scanner.workspace / move.prefix
            if ask_git(top, self._scanner.environ, "merge-base", move.old, move.new) != move.old:
                names.update(files_between(move, self._scanner))
        return names

    @cached_property
    def _lost(self) -> dict[str, str]:
        """The contents that the run replaced and that have no copy, each with the name that it had."""
        return {
            content_of(before): name
            for name, before, _ in self._standing
            if before and is_file_or_link(before) and not self._current.originals.has(digest_of(before))
        }

    def _missing_git_folder(self, change: Difference) -> str | None:
        """The `.git` that the change is about, if it is gone. `config` and hooks alone make a broken one."""
        top, is_gits, rest = f"./{change.path}/".rpartition("/.git/")
        is_git_file = not rest and change.before and is_file_or_link(change.before)  # only points to one
        if not is_gits or is_git_file or not change.before:
            return None
        if self._scanner.path_of(f"{top}/.git/HEAD").is_file():
            return None
        return f"{top}/.git".removeprefix("./")

    def _new_repository_around(self, name: str) -> str | None:
        return next((top for top in folders_above(name) if top in self._new_repositories), None)

    @cached_property
    def _new_repositories(self) -> set[str]:
        """Their commits are not audited, and a repository without its files would look damaged."""
        tops = (name.removesuffix("/.git") for name, before, _ in self._net if not before)
        return {top for top in tops if f"{top}/.git" in self._current.snapshot and self._is_top(top)}

    def _is_top(self, name: str) -> bool:
        return is_top(self._scanner.path_of(name))

    def _run_created(self, name: str, version: str) -> bool:
        """False for a file that may have been moved here from a place that the audit does not watch."""
        path, originals = self._scanner.path_of(name), self._current.originals
        if created_at(path) >= self._launched_before.get(name, self._last_launch) - _CLOCK_TICK:
            return True
        # It is older, but a watched file that was renamed has a copy.
        first_version = self._first_inodes.get(path.lstat().st_ino)
        if first_version:
            return originals.has(digest_of(first_version))
        return digest_of(version) in self._replaced and originals.has(digest_of(version))

    @cached_property
    def _first_inodes(self) -> dict[int, str | None]:
        return self._ledger.first_inodes()

    @cached_property
    def _replaced(self) -> set[str]:
        recorded = (change for each in self._ledger.history(self._state) for change in each.changes)
        return {digest_of(change.before) for change in (*recorded, *self._net) if change.before}

    @cached_property
    def _launched_before(self) -> dict[str, float]:
        """For each new file, when the run was last started or resumed before it appeared."""
        history = self._ledger.history(self._state)
        launches = {name: each.launched_at for each in history for name, old, _ in each.changes if not old}
        return launches | {change.path: self._last_launch for change in self._drift.own if not change.before}

    @property
    def _last_launch(self) -> float:
        return (self._state.last(ev.Resumed) or self._state.started).at

    def _folders_to_revert(self, history: FolderHistory, left: dict[str, str]) -> dict[str, int | None]:
        """Those that are left alone are added to `left`."""
        now = modes_of(self._scanner.folders)
        differing, recorded = history.differing(now), history.standing_changes()
        update_folders(history, self._state, self._scanner, self._last_beat)
        with_files = _folders_holding(change.path for change in (*self._net, *self._drift.other))
        for name in sorted(differing.difference(history.before)):
            if name in recorded and recorded[name] != now.get(name):
                left[f"{name}/"] = "changed since the run"
            elif unaudited(self._state) and name not in recorded and f"{name}/" not in with_files:
                left[f"{name}/"] = _AFTER_CRASH
        wanted = {}
        for name, mode in history.standing_changes().items():
            if mode is None and self._new_repository_around(f"{name}/"):
                continue
            if mode is None and not self._run_created_folder(name):
                left[f"{name}/"] = _MOVED_HERE
            else:
                wanted[name] = mode
        return wanted

    def _run_created_folder(self, name: str) -> bool:
        is_new = created_at(self._scanner.path_of(name)) >= self._state.started.at - _CLOCK_TICK
        return is_new or self._scanner.folders[name].st_ino in self._first_inodes

    def _folders_of_an_old_run(self) -> FolderHistory:
        """Release 0.1.0 recorded only empty folders. The others follow from the names of files."""
        now = modes_of(self._scanner.folders)
        names = (*self._ledger.baseline(), *(f"{each}/" for each in self._ledger.rules.empty_folders))
        old = {folder for name in names for folder in folders_above(name)}
        new = {folder for change in self._standing for folder in folders_above(change.path)} - old
        return FolderHistory({}, now, dict.fromkeys(new & now.keys()))


def _folders_holding(names: Iterable[str]) -> set[str]:
    """Each with a slash at its end."""
    return {f"{folder}/" for name in names for folder in folders_above(name.removesuffix("/"))}
