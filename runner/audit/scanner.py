"""Walking the audited roots."""

import math
import os
import posixpath
import stat
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from runner.audit.changes import Snapshot
from runner.audit.ignoring import Rules, left_out
from runner.audit.originals import Originals
from runner.audit.scan_rules import ScanRules, Survey
from runner.audit.versions import CannotRead, Versions
from runner.git.command import GitError
from runner.git.queries import head_commit
from runner.model.codec import Id
from runner.model.globs import Globs, Scope
from runner.model.plan import Writes

_GIT_FOLDER = f"{stat.S_IFDIR:o}:"


class Incomplete(Exception):
    """The audit could not see everything that it should."""


@dataclass(frozen=True)
class Watch:
    """What is audited. Paths are relative to the workspace."""

    roots: tuple[Id, ...]
    ignore: tuple[Id, ...]
    protect: tuple[Id, ...]
    pinned: tuple[Id, ...]  # protected files that are watched wherever they are, ignored or not
    max_files: int
    hash_limit: int

    def scope(self, writes: Writes) -> Scope:
        return Scope(writes, self.protect, self.pinned)


class _Folder(NamedTuple):
    path: str
    prefix: str
    rules: Rules | None  # from above
    ignored: bool  # and walked only for the tracked files in it


class Scanner:
    """Without `ground`, the first scan records it. `home` is never looked into."""

    def __init__(
        self,
        workspace: Path,
        watch: Watch,
        environ: Mapping[str, str],
        home: Path,
        originals: Originals | None = None,
        ground: ScanRules | None = None,
    ) -> None:
        self.workspace, self.watch, self._environ, self._home = workspace, watch, environ, str(home)
        self.versions = Versions(watch.hash_limit, originals)
        self.commit: str | None = None
        self._ignore = Globs(watch.ignore)
        self._survey = Survey(workspace, environ, ground)
        # Whoever protects `.env` by name wants it watched, although git ignores it.
        self._survey.keep_in_view(map(posixpath.normpath, (each.lstrip("/") for each in watch.protect)))
        self.ground = self._survey.ground

    @property
    def lacks_git(self) -> bool:
        return self._survey.lacks_git

    def path_of(self, name: str) -> Path:
        return self.workspace / self.way_to(name)

    def way_to(self, name: str) -> str:
        """From the workspace. A worktree or submodule keeps the files that are named `.git/…` elsewhere."""
        top, inside_git, rest = f"./{name}".rpartition("/.git/")
        common = self.ground.repositories.get(posixpath.normpath(top)) if inside_git else None
        return name if common is None else f"{common}/{rest}"

    def scan(self, salvage: bool = False) -> Snapshot:
        """To `salvage` is to see what is left after a disaster: roots may be gone, or hold too much."""
        snapshot: Snapshot = {}
        self.versions.rewritten = []
        try:
            for label in self.watch.roots:
                root = self._survey.root(label)
                if not (fault := self._fault_of(root)):
                    self._scan_root(root, label, math.inf if salvage else self.watch.max_files, snapshot)
                elif not salvage:
                    raise Incomplete(f"the watched root {label} {fault}")
            self._add(self.watch.pinned, snapshot)
            self._add_gits_own(snapshot)
        except (CannotRead, GitError) as error:
            raise Incomplete(str(error)) from error
        self._survey.learning = False
        return snapshot

    def _fault_of(self, root: Path) -> str | None:
        if not os.path.exists(root):
            return "does not exist"
        if root.resolve() != root:
            return "is now reached through a link"
        in_private_worktree = Path(self._home, "worktrees") in root.parents
        if root.is_relative_to(self._home) and not in_private_worktree:
            return "is inside the runner's home; move FORMATION_HOME"
        return None

    def _scan_root(self, root: Path, label: str, room: float, snapshot: Snapshot) -> None:
        if not root.is_dir():
            self._add([self._survey.name(root)], snapshot)
            return
        waiting = [_Folder(str(root), self._survey.prefix(root), self._survey.rules_above(root), False)]
        while waiting:
            files = self._list(waiting.pop(), waiting, snapshot)
            if (room := room - len(files)) < 0:
                raise Incomplete(
                    f"the watched root {label} holds more than {self.watch.max_files:,} files; "
                    "narrow `watch`, add to `ignore`, or raise `snapshotMaxFiles`"
                )
            self.versions.add(files, snapshot)

    def _add(self, names: Iterable[str], snapshot: Snapshot) -> None:
        self.versions.add(((name, str(self.path_of(name))) for name in names), snapshot)

    def _list(self, folder: _Folder, waiting: list[_Folder], snapshot: Snapshot) -> list[tuple[str, str]]:
        """The name and path of each watched file in `folder`. Its subfolders join those `waiting`."""
        path, prefix, rules, ignored = folder
        survey, entries = self._survey, _entries(folder)
        if survey.learning and not entries:
            self.ground.empty_folders.append(prefix[:-1])
        if ".git" in entries and survey.is_repository(Path(path)):
            rules, ignored = survey.enter(Path(path), Path(path)), False
        rules = survey.rules_in(path, prefix, rules)

        files, known = [], self.versions.known
        for own, entry in entries.items():
            name = sys.intern(prefix + own)  # one copy for all scans
            if not entry.is_dir(follow_symlinks=False):
                if name in known or (
                    (name in survey.in_view or not (ignored or left_out(entry, rules)))
                    and not (self._ignore and name in self._ignore)
                ):
                    files.append((name, entry.path))
            elif own == ".git":
                snapshot[name] = _GIT_FOLDER
            elif entry.path != self._home and f"{name}/" not in self._ignore:
                # From above the workspace, the way may lead back down into it.
                inside = survey.prefix(entry.path) if prefix.startswith("../") else f"{name}/"
                hidden = ignored or left_out(entry, rules)
                if not hidden or inside[:-1] in survey.in_view:
                    waiting.append(_Folder(entry.path, inside, rules, hidden))
        return files

    def _add_gits_own(self, snapshot: Snapshot) -> None:
        # Outermost first, so that the workspace's commit is that of the nearest repository around it.
        for top, common in sorted(self._survey.repositories().items()):
            prefix = self._survey.prefix(top) + ".git/"
            files = (common / "config", *_hooks(common / "hooks"))
            self._add((prefix + path.relative_to(common).as_posix() for path in files), snapshot)
            try:
                commit = head_commit(top, self._environ)
            except GitError:
                if self._survey.learning:
                    raise
                commit = "unreadable"  # a role broke the repository: a change, which may yet be put back
            snapshot[f"{prefix}HEAD"] = f"0:{commit or ''}"
            if self.workspace.is_relative_to(top):
                self.commit = commit


def _entries(folder: _Folder) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder.path) as listing:
            return {entry.name: entry for entry in listing}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise CannotRead(f"cannot read {folder.prefix or './'}: {error.strerror}") from error


def _hooks(folder: Path) -> list[Path]:
    """Git's own folder for them. One that `core.hooksPath` names is the user's, and watched as any other."""
    if folder.is_symlink():
        return [folder]
    return [each for each in folder.rglob("*") if each.is_symlink() or not each.is_dir()]
