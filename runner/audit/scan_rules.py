"""What decides which paths the audit sees, as it stood when the run began.

It is learnt during the first scan and never again, so that no role can hide a file, or bring a
stranger's files into view, by adding an ignore rule, editing git's index or turning a root into a link.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.audit.ignoring import Rules, read_rules, stacked
from runner.git.command import git_installed
from runner.git.queries import common_folder, is_top, tracked_files, users_excludes


@dataclass(frozen=True)
class ScanRules:
    """Names are relative to the workspace."""

    roots: dict[str, str] = field(default_factory=dict)  # where each entry of `watch` led
    ignore_files: dict[str, list[str]] = field(default_factory=dict)
    repositories: dict[str, str] = field(default_factory=dict)  # each top, with git's folder for it
    tracked: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)


def relative_name(path: Path | str, workspace: Path) -> str:
    return Path(os.path.relpath(path, workspace)).as_posix()


class Survey:
    """Answers from `ground`. Without one it looks, and notes the answers down, while `learning`."""

    def __init__(self, workspace: Path, environ: Mapping[str, str], ground: ScanRules | None) -> None:
        self._workspace, self._environ = workspace, environ
        self.learning, self.ground = ground is None, ground or ScanRules()
        self.lacks_git = False
        self.in_view: set[str] = set()  # files that no ignore rule hides, and the folders that hold them
        self.keep_in_view(self.ground.tracked)

    def keep_in_view(self, files: Iterable[str]) -> None:
        names = set(files)
        while names:
            self.in_view |= names
            names = {each.rpartition("/")[0] for each in names} - self.in_view

    def name(self, path: Path | str) -> str:
        return relative_name(path, self._workspace)

    def prefix(self, folder: Path | str) -> str:
        """What the names of the folder's files begin with."""
        return "" if (name := self.name(folder)) == "." else f"{name}/"

    def root(self, label: str) -> Path:
        name = self.ground.roots.setdefault(label, self.name(os.path.realpath(self._workspace / label)))
        return self._path(name)

    def rules_above(self, root: Path) -> Rules | None:
        """The rules that reach `root` from above it; none if they ignore the root itself."""
        top = next(filter(self.is_repository, (root, *root.parents)), None)
        rules = self.enter(top, root) if top and top != root else None
        folder = top or (self._workspace if root.is_relative_to(self._workspace) else root)
        for part in root.relative_to(folder).parts:
            rules, folder = self.rules_in(str(folder), self.prefix(folder), rules), folder / part
            if rules and rules.ignore(str(folder), True):
                return None
        return rules

    def rules_in(self, folder: str, prefix: str, weaker: Rules | None) -> Rules | None:
        name, file = f"{prefix}.gitignore", os.path.join(folder, ".gitignore")
        if self.learning and os.path.lexists(file) and not os.path.islink(file):  # git follows none here
            self.ground.ignore_files[name] = read_rules(Path(file))
        return stacked(weaker, folder, self.ground.ignore_files.get(name, []))

    def is_repository(self, top: Path) -> bool:
        name = self.name(top)
        if self.learning and name not in self.ground.repositories and is_top(top):
            self.lacks_git = not git_installed(self._environ)
            if not self.lacks_git:
                self.ground.repositories[name] = self.name(common_folder(top, self._environ))
        return name in self.ground.repositories

    def repositories(self) -> dict[Path, Path]:
        """The top of each working tree, with the folder in which git keeps its configuration and hooks."""
        return {self._path(top): self._path(common) for top, common in self.ground.repositories.items()}

    def enter(self, top: Path, folder: Path) -> Rules | None:
        """The ignore rules of the repository at `top`, of which `folder` is about to be walked."""
        name = f"{self.name(top)}/.git/info/exclude"
        if self.learning:
            self._learn_tracked(folder)
            files = users_excludes(top, self._environ), self.repositories()[top] / "info" / "exclude"
            self.ground.ignore_files[name] = [line for file in files for line in read_rules(file)]
        return stacked(None, str(top), self.ground.ignore_files.get(name, []))

    def _learn_tracked(self, folder: Path) -> None:
        prefix = self.prefix(folder)
        names = [sys.intern(prefix + each) for each in tracked_files(folder, self._environ)]
        if prefix.startswith("../"):  # some may lead back down into the workspace
            names = [self.name(self._workspace / each) for each in names]
        self.ground.tracked.extend(names)
        self.keep_in_view(names)

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._workspace / name))
