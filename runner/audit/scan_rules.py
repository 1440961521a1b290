"""What decides which paths the audit sees, as it stood when the run began.

It is recorded during the first scan and never again. So no role can hide a file, or make the audit read
files elsewhere, by adding an ignore rule, editing git's index or turning a root into a link.
"""

import os
import posixpath
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from runner.audit.changes import Snapshot
from runner.audit.ignore_rules import IgnoreRules, read_rules, with_ignore_file
from runner.audit.submodules import CommitFiles, read_gitmodules, submodules_in
from runner.git.command import git, git_installed
from runner.git.queries import common_folder, is_top, tracked_files, users_excludes


class ScanRules(Struct, frozen=True):
    """Names are relative to the workspace. A top is the folder at which a working tree starts."""

    roots: dict[str, str] = {}  # where each entry of `watch` led
    ignore_files: dict[str, list[str]] = {}
    repositories: dict[str, str] = {}  # by top: where its config and hooks are
    git_folders: dict[str, str] = {}  # by top: where its `config.worktree` is
    gitmodules: dict[str, dict[str, str]] = {}  # by top: that file's settings
    tracked: list[str] = []
    empty_submodules: dict[str, str] = {}  # each with its commit
    submodule_files: Snapshot = {}  # of those that were checked out later
    empty_folders: list[str] = []  # only release 0.1.0 recorded these


def relative_name(path: Path | str, workspace: Path) -> str:
    return Path(os.path.relpath(path, workspace)).as_posix()


class RuleReader:
    """Answers the scanner from `rules`. While `recording`, it first fills them from the workspace."""

    def __init__(self, workspace: Path, environ: Mapping[str, str], rules: ScanRules | None) -> None:
        self._workspace, self._environ = workspace, environ
        self.recording, self.rules = rules is None, rules or ScanRules()
        self.lacks_git = False
        self.never_ignored: set[str] = set()  # files that no ignore rule hides, and the folders above them
        self.never_ignore(self.rules.tracked)

    def never_ignore(self, files: Iterable[str]) -> None:
        names = set(files)
        while names:
            self.never_ignored |= names
            names = {each.rpartition("/")[0] for each in names} - self.never_ignored

    def name(self, path: Path | str) -> str:
        return relative_name(path, self._workspace)

    def path(self, name: str) -> Path:
        return Path(os.path.normpath(self._workspace / name))

    def prefix(self, folder: Path | str) -> str:
        """What the names of the folder's files begin with."""
        name = self.name(folder)
        return "" if name == "." else f"{name}/"

    def root(self, label: str) -> Path:
        name = self.rules.roots.setdefault(label, self.name(os.path.realpath(self._workspace / label)))
        return self.path(name)

    def ignores_above(self, root: Path) -> IgnoreRules | None:
        """The ignore rules that reach `root` from above it; none if they ignore the root itself."""
        top = next(filter(self.is_repository, (root, *root.parents)), None)
        ignores = None
        if top is None:
            folder = self._workspace if root.is_relative_to(self._workspace) else root
        else:
            folder = top
            if top != root:
                ignores = self.enter_repository(top, root)
        for part in root.relative_to(folder).parts:
            ignores = self.ignores_in(str(folder), self.prefix(folder), ignores)
            folder /= part
            if ignores and ignores.ignore(str(folder), True):
                return None
        return ignores

    def ignores_in(self, folder: str, prefix: str, weaker: IgnoreRules | None) -> IgnoreRules | None:
        name = f"{prefix}.gitignore"
        if self.recording:
            self._record_ignore_file(name, os.path.join(folder, ".gitignore"))
        return with_ignore_file(weaker, folder, self.rules.ignore_files.get(name, []))

    def is_repository(self, top: Path) -> bool:
        name = self.name(top)
        if self.recording and name not in self.rules.repositories and is_top(top):
            self.lacks_git = not git_installed(self._environ)
            if not self.lacks_git:
                self._record_repository(top)
        return name in self.rules.repositories

    def repositories(self) -> dict[Path, Path]:
        """Each top, with the folder in which git keeps its configuration and hooks."""
        return {self.path(top): self.path(common) for top, common in self.rules.repositories.items()}

    def enter_repository(self, top: Path, folder: Path) -> IgnoreRules | None:
        """The ignore rules of the repository at `top`, of which `folder` is about to be walked."""
        name = _exclude_file(self.name(top))
        if self.recording:
            self._record_tracked(folder, tracked_files(folder, self._environ))
            if self.name(top) in self.rules.gitmodules:
                self._record_empty_submodules(folder)
            files = users_excludes(top, self._environ), self.repositories()[top] / "info" / "exclude"
            self.rules.ignore_files[name] = [line for file in files for line in read_rules(file)]
        return with_ignore_file(None, str(top), self.rules.ignore_files.get(name, []))

    def outer_repository(self, top: Path) -> Path:
        return next(folder for folder in top.parents if self.name(folder) in self.rules.repositories)

    def add_submodule(self, top: Path, content: CommitFiles) -> None:
        """Record the rules of a submodule that was empty at first, and now has the files of its commit."""
        name, prefix = self.name(top), self.prefix(top)
        # The user's own ignore file may have been edited since the run began, so it is not read again.
        outer_excludes = self.rules.ignore_files.get(_exclude_file(self.name(self.outer_repository(top))), [])
        self.rules.ignore_files[_exclude_file(name)] = outer_excludes
        self._record_repository(top)
        self._record_tracked(top, [*content.files, *content.submodules])
        for file in content.files:
            if posixpath.basename(file) == ".gitignore":
                self._record_ignore_file(prefix + file, str(top / file))
        del self.rules.empty_submodules[name]
        self.rules.empty_submodules.update({prefix + each: at for each, at in content.submodules.items()})

    def _record_repository(self, top: Path) -> None:
        name, git_folder = self.name(top), top / ".git"
        if not git_folder.is_dir():  # a linked worktree or a submodule
            git_folder = Path(git(top, self._environ, "rev-parse", "--absolute-git-dir").removesuffix("\n"))
        self.rules.repositories[name] = self.name(common_folder(top, self._environ))
        self.rules.git_folders[name] = self.name(git_folder.resolve())
        if (top / ".gitmodules").is_file():
            self.rules.gitmodules[name] = read_gitmodules(top, self._environ)

    def _record_ignore_file(self, name: str, path: str) -> None:
        if os.path.lexists(path) and not os.path.islink(path):  # git follows no link here
            self.rules.ignore_files[name] = read_rules(Path(path))

    def _record_tracked(self, folder: Path, files: list[str]) -> None:
        prefix = self.prefix(folder)
        names = [sys.intern(prefix + each) for each in files]
        if prefix.startswith("../"):  # some may lead back down into the workspace
            names = [self.name(self._workspace / each) for each in names]
        self.rules.tracked.extend(names)
        self.never_ignore(names)

    def _record_empty_submodules(self, folder: Path) -> None:
        for name, commit in submodules_in(folder, self._environ).items():
            if not any((folder / name).glob("*")):
                self.rules.empty_submodules[self.name(folder / name)] = commit


def _exclude_file(top: str) -> str:
    return f"{top}/.git/info/exclude"
