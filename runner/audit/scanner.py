"""Walking the audited roots."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.audit import git
from runner.audit.changes import Snapshot
from runner.audit.ignoring import Rules, is_dropping, read_rules, stacked
from runner.audit.originals import Originals
from runner.audit.versions import CannotRead, Versions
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


@dataclass(frozen=True)
class Ground:
    """Git's rules as they stood when the run began, so that a role cannot hide a file by adding one."""

    ignore_files: dict[str, list[str]] = field(default_factory=dict)
    repositories: list[str] = field(default_factory=list)


def relative_name(path: Path | str, workspace: Path) -> str:
    return Path(os.path.relpath(path, workspace)).as_posix()


class Scanner:
    """Without `ground`, the first scan records it. `home` is never looked into."""

    def __init__(
        self,
        workspace: Path,
        watch: Watch,
        environ: Mapping[str, str],
        home: Path,
        originals: Originals | None = None,
        ground: Ground | None = None,
    ) -> None:
        self.workspace, self.watch, self._environ, self._home = workspace, watch, environ, str(home)
        self.ground = ground or Ground()
        self.versions = Versions(watch.hash_limit, originals)
        self.warnings: list[str] = []
        self.elsewhere: dict[str, Path] = {}  # where git really keeps the files that are named `.git/…`
        self.commit: str | None = None
        self._learning = ground is None
        self._ignore = Globs(watch.ignore)
        self._repositories: dict[Path, git.Repository] = {}
        self._tracked: set[str] = set()  # files, and the folders that hold them
        self._listed: set[Path] = set()

    def scan(self) -> Snapshot:
        snapshot: Snapshot = {}
        self.versions.rewritten = []
        try:
            for root in self.watch.roots:
                self._scan_root((self.workspace / root).resolve(), root, snapshot)
            for name in self.watch.pinned:
                self._add_file(name, self.workspace / name, snapshot)
            for repository in self._repositories.values():
                self._add_gits_own(repository, snapshot)
        except (CannotRead, git.GitError) as error:
            raise Incomplete(str(error)) from error
        self._learning = False
        return snapshot

    def _scan_root(self, root: Path, label: str, snapshot: Snapshot) -> None:
        if os.path.isfile(root):
            self._add_file(self._name(root), root, snapshot)
            return
        if not os.path.isdir(root):
            raise Incomplete(f"the watched root {label} does not exist")
        if root.is_relative_to(self._home):
            raise Incomplete(f"the watched root {label} is inside the runner's home; move FORMATION_HOME")
        limit = len(snapshot) + self.watch.max_files
        waiting = [(str(root), self._prefix(root), self._rules_above(root), False)]
        while waiting:
            waiting += self._scan_folder(*waiting.pop(), snapshot)
            if len(snapshot) > limit:
                raise Incomplete(
                    f"the watched root {label} holds more than {self.watch.max_files:,} files; "
                    "narrow `watch`, add to `ignore`, or raise `snapshotMaxFiles`"
                )

    def _scan_folder(
        self, folder: str, prefix: str, rules: Rules | None, only_tracked: bool, snapshot: Snapshot
    ) -> list[tuple[str, str, Rules | None, bool]]:
        """Add the folder's files, and return its subfolders."""
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise CannotRead(f"cannot read {prefix or './'}: {error.strerror}") from error
        if ".git" in entries and (repository := self._repository(Path(folder), Path(folder))):
            rules, only_tracked = self._rules_of(repository), False
        base = folder.replace(os.sep, "/").rstrip("/") + "/"
        rules = stacked(rules, base, self._lines(prefix + ".gitignore", entries.get(".gitignore")))

        subfolders = []
        for own, entry in entries.items():
            name, is_folder = prefix + own, entry.is_dir(follow_symlinks=False)
            if is_folder and own == ".git":
                snapshot[name] = _GIT_FOLDER
            elif is_folder:
                hidden = only_tracked or _left_out(own, base, rules, True)
                wanted = name in self._tracked or not hidden
                if wanted and entry.path != self._home and f"{name}/" not in self._ignore:
                    inside = "" if entry.path == str(self.workspace) else f"{name}/"
                    subfolders.append((entry.path, inside, rules, hidden))
            elif name in self.versions or (
                (name in self._tracked or not (only_tracked or _left_out(own, base, rules, False)))
                and not (self._ignore and name in self._ignore)
            ):
                self._add_file(name, entry.path, snapshot)
        return subfolders

    def _add_file(self, name: str, path: Path | str, snapshot: Snapshot) -> None:
        try:
            info = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise CannotRead(f"cannot read {name}: {error.strerror}") from error
        if (version := self.versions.of(name, os.fspath(path), info)) is not None:
            snapshot[name] = version

    def _add_gits_own(self, repository: git.Repository, snapshot: Snapshot) -> None:
        prefix = self._prefix(repository.top) + ".git/"
        files = {f"{prefix}config": repository.config}
        if repository.hooks.is_symlink():
            files[f"{prefix}hooks"] = repository.hooks
        for hook in () if repository.hooks.is_symlink() else repository.hooks.rglob("*"):
            if hook.is_symlink() or not hook.is_dir():
                files[f"{prefix}hooks/{hook.relative_to(repository.hooks).as_posix()}"] = hook
        self.elsewhere |= files
        for name, path in files.items():
            self._add_file(name, path, snapshot)
        try:
            commit = git.head_commit(repository.top, self._environ)
        except git.GitError:
            if self._learning:
                raise
            commit = "unreadable"  # a role broke the repository: a change, which may yet be put back
        snapshot[f"{prefix}HEAD"] = f"0:{commit or ''}"
        if repository.top == git.enclosing_top(self.workspace):
            self.commit = commit

    def _repository(self, top: Path, listed_from: Path) -> git.Repository | None:
        """The repository at `top`, if it was there when the run began."""
        name = self._name(top)
        if self._learning and name not in self.ground.repositories and git.is_top(top):
            if git.git_installed(self._environ):
                self.ground.repositories.append(name)
            elif not self.warnings:
                self.warnings.append(
                    "git is not installed, so the audit does not watch git's own files, "
                    "nor tracked files that an ignore rule matches"
                )
        if name not in self.ground.repositories:
            return None
        if top not in self._repositories:
            self._repositories[top] = git.Repository.at(top, self._environ)
        if listed_from not in self._listed:
            self._listed.add(listed_from)
            prefix = self._prefix(listed_from)
            names = {prefix + each for each in git.tracked_files(listed_from, self._environ)}
            while names:
                self._tracked |= names
                names = {each.rpartition("/")[0] for each in names} - self._tracked
        return self._repositories[top]

    def _rules_of(self, repository: git.Repository) -> Rules | None:
        rules = None
        for number, file in enumerate(repository.excludes):
            lines = self._lines(f"{self._name(repository.top)}/.git/excludes-{number}", file)
            rules = stacked(rules, _base(repository.top), lines)
        return rules

    def _rules_above(self, root: Path) -> Rules | None:
        """The rules that reach `root` from above it; none if they ignore the root itself."""
        top = git.enclosing_top(root)
        repository = self._repository(top, root) if top else None
        rules = self._rules_of(repository) if repository else None
        folder = top or (self.workspace if root.is_relative_to(self.workspace) else root)
        for part in root.relative_to(folder).parts:
            lines = self._lines(self._prefix(folder) + ".gitignore", folder / ".gitignore")
            rules, folder = stacked(rules, _base(folder), lines), folder / part
            if rules and rules.ignore(folder.as_posix(), True):
                return None
        return rules

    def _lines(self, name: str, file: os.PathLike[str] | None) -> list[str]:
        if self._learning and file:
            self.ground.ignore_files[name] = read_rules(Path(file))
        return self.ground.ignore_files.get(name, [])

    def _name(self, path: Path) -> str:
        return relative_name(path, self.workspace)

    def _prefix(self, folder: Path) -> str:
        return "" if folder == self.workspace else self._name(folder) + "/"


def _base(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _left_out(own: str, base: str, rules: Rules | None, is_folder: bool) -> bool:
    return bool(is_dropping(own)) or (rules is not None and rules.ignore(base + own, is_folder))
