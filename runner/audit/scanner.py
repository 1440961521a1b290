"""Walking the audited roots."""

import errno
import math
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from runner.audit import submodules
from runner.audit.changes import Snapshot
from runner.audit.git_config import ConfigVersions
from runner.audit.ignore_rules import IgnoreRules, is_ignored
from runner.audit.originals import Originals
from runner.audit.scan_rules import RuleReader, ScanRules
from runner.audit.stamps import Stamp
from runner.audit.versions import CannotRead, Versions, folder_stamp
from runner.git.command import GitError
from runner.git.queries import head_commit, is_top
from runner.model.codec import Id
from runner.model.errors import Refused
from runner.model.globs import Globs, Scope
from runner.model.plan import Writes

_GIT_FOLDER = f"{stat.S_IFDIR:o}:"
_WORKTREE_CONFIG = "config.worktree"


class Incomplete(Exception):
    """The audit could not see everything that it should."""


class Watch(Struct, frozen=True):
    """What is audited. Paths are relative to the workspace."""

    roots: tuple[Id, ...]
    ignore: tuple[Id, ...]
    protect: tuple[Id, ...]
    pinned: tuple[Id, ...]  # protected files that are watched wherever they are, ignored or not
    max_files: int
    hash_limit: int

    def scope(self, writes: Writes) -> Scope:
        return Scope(writes, self.protect, self.pinned)

    def resolved_roots(self, workspace: Path) -> list[Path]:
        """Refuses a link that loops. A root that is only missing breaks a rule of the gate instead."""
        for root in self.roots:
            try:
                (workspace / root).stat()
            except OSError as error:
                if error.errno == errno.ELOOP:
                    raise Refused(
                        f"`watch` names {root}, which cannot be reached: {error.strerror}"
                    ) from None
        return [Path(os.path.realpath(workspace / root)) for root in self.roots]


class _Folder(NamedTuple):
    path: str
    prefix: str
    ignores: IgnoreRules | None  # from above
    ignored: bool  # and walked only for the tracked files in it


class _Listing(NamedTuple):
    """What is watched in a folder."""

    stamp: Stamp | None  # of the folder, if that will show any entry that is added, removed or renamed
    files: list[str]
    subfolders: list[_Folder]
    has_git_folder: bool


class Scanner:
    """Without `rules`, the first scan records them. `home` is never looked into."""

    def __init__(
        self,
        workspace: Path,
        watch: Watch,
        environ: Mapping[str, str],
        home: Path,
        originals: Originals | None = None,
        rules: ScanRules | None = None,
    ) -> None:
        self.workspace, self.watch, self.environ, self._home = workspace, watch, environ, str(home)
        self.versions = Versions(watch.hash_limit, originals)
        self._originals = originals
        self._ignore = Globs(watch.ignore)
        self._reader = RuleReader(workspace, environ, rules)
        # Whoever protects `.env` by name wants it watched, although git ignores it.
        self._reader.never_ignore(posixpath.normpath(each.lstrip("/")) for each in watch.protect)
        self.rules = self._reader.rules
        self._listings: dict[tuple[str, str], _Listing] = {}  # by root and folder
        self._configs: dict[str, ConfigVersions] = {}
        # What the last scan found beside its snapshot:
        self.commit: str | None = None
        self.folders: dict[str, os.stat_result] = {}

    @property
    def lacks_git(self) -> bool:
        return self._reader.lacks_git

    def path_of(self, name: str) -> Path:
        return self.workspace / self.real_name(name)

    def name_of(self, path: Path) -> str:
        return self._reader.name(path)

    def real_name(self, name: str) -> str:
        """A worktree or submodule keeps the files that a snapshot calls `.git/…` somewhere else."""
        top, inside_git, rest = f"./{name}".rpartition("/.git/")
        folders = self.rules.git_folders if rest == _WORKTREE_CONFIG else self.rules.repositories
        if inside_git and (folder := folders.get(posixpath.normpath(top))):
            return f"{folder}/{rest}"
        return name

    def config_versions(self, name: str) -> ConfigVersions:
        """`name` is that of a `.git/config`."""
        if name not in self._configs:
            top = posixpath.normpath(name.removesuffix(".git/config"))
            self._configs[name] = ConfigVersions(self.environ, self.rules.gitmodules.get(top, {}))
        return self._configs[name]

    def scan(self, salvage: bool = False) -> Snapshot:
        """With `salvage`, it is no error that a root is gone or holds too many files."""
        snapshot: Snapshot = {}
        self.folders = {}
        self.versions.begin_scan()
        max_files = math.inf if salvage else self.watch.max_files
        try:
            self._add_checked_out_submodules()
            for label in self.watch.roots:
                root = self._reader.root(label)
                if not (fault := self._fault_of(root)):
                    self._scan_root(root, label, max_files, snapshot)
                elif not salvage:
                    raise Incomplete(f"the watched root {label} {fault}")
            self._add_files(self.watch.pinned, snapshot)
            # Outermost first, so that the workspace's commit is that of the nearest repository around it.
            for top in sorted(self._reader.repositories()):
                self._add_git_files(top, snapshot)
        except (CannotRead, GitError) as error:
            raise Incomplete(str(error)) from error
        finally:
            if self._originals:
                self._originals.flush()
        self._reader.recording = False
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

    def _scan_root(self, root: Path, label: str, max_files: float, snapshot: Snapshot) -> None:
        if not root.is_dir():
            self._add_files([self._reader.name(root)], snapshot)
            return
        waiting = [_Folder(str(root), self._reader.prefix(root), self._reader.ignores_above(root), False)]
        count = 0
        while waiting:
            folder = waiting.pop()
            try:
                listing = self._list(folder, label)
            except (FileNotFoundError, NotADirectoryError):
                continue  # it has just vanished
            except OSError as error:
                raise CannotRead(folder.prefix or "./", error) from error
            count += len(listing.files)
            if count > max_files:
                raise Incomplete(
                    f"the watched root {label} holds more than {self.watch.max_files:,} files; "
                    "narrow `watch`, add to `ignore`, or raise `snapshotMaxFiles`"
                )
            self.versions.add_folder(folder.path, folder.prefix, listing.files, snapshot)
            if listing.has_git_folder:
                snapshot[f"{folder.prefix}.git"] = _GIT_FOLDER
            waiting += listing.subfolders

    def _list(self, folder: _Folder, root: str) -> _Listing:
        info = os.lstat(folder.path)
        if folder.prefix:
            self.folders[folder.prefix[:-1]] = info
        # The rules are fixed, so a folder with the same entries has the same watched files.
        stamp, listing = folder_stamp(info), self._listings.get((root, folder.path))
        if listing is None or stamp is None or stamp != listing.stamp:
            with os.scandir(folder.path) as found:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
            listing = self._listings[root, folder.path] = self._select_watched(folder, entries, stamp)
        return listing

    def _select_watched(self, folder: _Folder, entries: dict[str, bool], stamp: Stamp | None) -> _Listing:
        """`entries` says of each whether it is a folder."""
        path, prefix, ignores, ignored = folder
        reader, listing = self._reader, _Listing(stamp, [], [], entries.get(".git", False))
        if ".git" in entries and reader.is_repository(Path(path)):
            ignores, ignored = reader.enter_repository(Path(path), Path(path)), False
        ignores = reader.ignores_in(path, prefix, ignores)
        has_ignore_globs = bool(self._ignore)
        for entry, is_folder in entries.items():
            name = prefix + entry
            if not is_folder:
                seen = name in reader.never_ignored or not (
                    ignored or is_ignored(path, entry, False, ignores)
                )
                if seen and not (has_ignore_globs and name in self._ignore):
                    listing.files.append(entry)
                continue
            subfolder = os.path.join(path, entry)
            if entry == ".git" or subfolder == self._home or f"{name}/" in self._ignore:
                continue
            # From above the workspace, the path may lead back down into it.
            inner_prefix = reader.prefix(subfolder) if prefix.startswith("../") else f"{name}/"
            hidden = ignored or is_ignored(path, entry, True, ignores)
            if not hidden or inner_prefix[:-1] in reader.never_ignored:
                listing.subfolders.append(_Folder(subfolder, inner_prefix, ignores, hidden))
        return listing

    def _add_files(self, names: Iterable[str], snapshot: Snapshot) -> None:
        for name in names:
            self.versions.add_file(name, os.path.join(self.workspace, self.real_name(name)), snapshot)

    def _add_git_files(self, top: Path, snapshot: Snapshot) -> None:
        prefix, common = f"{self._reader.prefix(top)}.git/", self._reader.repositories()[top]
        names = ["config", *_hooks(str(common), "hooks")]
        if self._reader.name(top) in self.rules.git_folders:
            names.append(_WORKTREE_CONFIG)
        self._add_files((prefix + name for name in names), snapshot)
        if (config := f"{prefix}config") in snapshot:
            snapshot[config] = self.config_versions(config).resolve(snapshot[config], self.path_of(config))
            if config in self.versions.rewritten:  # git rewrites it even to set what is set already
                self.versions.rewritten.remove(config)
        try:
            commit = head_commit(top, self.environ)
        except GitError:
            if self._reader.recording:
                raise
            commit = "unreadable"  # a role broke the repository: a change, which may yet be put back
        snapshot[f"{prefix}HEAD"] = f"0:{commit or ''}"
        if self.workspace.is_relative_to(top):
            self.commit = commit

    def _add_checked_out_submodules(self) -> None:
        # Adding one records its own submodules, which may have been checked out with it.
        tried: set[str] = set()
        while untried := self.rules.empty_submodules.keys() - tried:
            for name in untried:
                top, commit = self._reader.path(name), self.rules.empty_submodules[name]
                is_watched = (
                    is_top(top) and os.path.realpath(top) == str(top) and f"{name}/" not in self._ignore
                )
                if is_watched and submodules.is_fresh_clone(top, commit, self.environ):
                    self._add_submodule(top, commit)
            tried |= untried

    def _add_submodule(self, top: Path, commit: str) -> None:
        prefix, found = self._reader.prefix(top), Snapshot()
        content = submodules.files_of(top, commit, self.environ)
        # Hashed before they are compared with the commit, so that no later write joins the baseline.
        names = (prefix + file for file in (*content.files, ".git"))
        self._add_files((name for name in names if name not in self._ignore), found)
        if not submodules.has_files_of(top, commit, self.environ):
            return
        if (top / ".git").is_dir():
            found[f"{prefix}.git"] = _GIT_FOLDER
        self._reader.add_submodule(top, content)
        self._listings.clear()
        self._add_git_files(top, found)
        outer = Snapshot()
        self._add_git_files(self._reader.outer_repository(top), outer)
        for name, version in found.items():
            # A clone gets its hooks from git's template: samples, or the same as the outer repository has.
            is_own_hook = name.startswith(f"{prefix}.git/hooks") and not name.endswith(".sample")
            if not is_own_hook or version in outer.values():
                self.rules.submodule_files[name] = version


def _hooks(git_folder: str, name: str) -> Iterator[str]:
    """In git's own folder. One that `core.hooksPath` names is the user's, and watched as any other."""
    path = os.path.join(git_folder, name)
    if os.path.islink(path):
        yield name
        return
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(path) as entries:
        for entry in entries:
            inner = f"{name}/{entry.name}"
            yield from _hooks(git_folder, inner) if entry.is_dir(follow_symlinks=False) else [inner]
