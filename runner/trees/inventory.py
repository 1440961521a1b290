"""What a project's folder holds, sorted by how each thing is copied."""

import functools
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from msgspec import Struct

from runner.git.command import git, git_installed
from runner.git.queries import is_top, tracked_files
from runner.model.caches import is_cache
from runner.model.text import listing
from runner.trees.ignored_files import is_build_output
from runner.trees.index import git_folder
from runner.trees.packages import layout_of

# For all that git ignores, but not packages. Beyond this it is a data set, and copies would fill the disk.
MOST_IGNORED_BYTES = 1 << 30
MOST_IGNORED_FILES = 100_000


class Inventory(Struct):
    """Names are relative to `top`."""

    top: Path
    files: list[str] = []  # links too
    empty_folders: list[str] = []
    packages: list[str] = []
    repositories: list[str] = []  # outermost first; the top itself is ""
    environments: list[Path] = []  # Python's, outside the project
    ignored: dict[str, str] = {}  # files, each with the outermost ignored path
    too_large: list[str] = []

    @property
    def warnings(self) -> list[str]:
        if not self.too_large:
            return []
        limit = f"{MOST_IGNORED_BYTES >> 30} GiB or {MOST_IGNORED_FILES:,} files"
        return [
            f"Not copied, since what git ignores would then be over {limit}: {listing(self.too_large, 5)}"
        ]


def whole_project(top: Path, environ: Mapping[str, str], leave_out: Collection[Path]) -> Inventory:
    walker = _Walker(top, environ, leave_out)
    if is_top(top) and git_installed(environ):
        walker.add_repository("")
    else:
        walker.add_untracked(os.listdir(top))
    return walker.finish()


def installed_only(
    top: Path, repositories: list[str], environ: Mapping[str, str], leave_out: Collection[Path]
) -> Inventory:
    """What a checkout has beside its work: ignored files, and package folders, ignored or not."""
    walker = _Walker(top, environ, leave_out)
    for repository in repositories:
        ignored, untracked = walker.others(repository)
        walker.add_ignored(ignored)
        for name in untracked:
            if layout_of(os.path.join(top, name)) or name.endswith(".egg-info"):
                walker.add_untracked([name])
    return walker.finish()


def ignored_only(
    top: Path,
    repositories: list[str],
    environ: Mapping[str, str],
    leave_out: Collection[Path],
    is_wanted: Callable[[str], bool],
) -> Inventory:
    """`is_wanted` is asked about each outermost path that git ignores."""
    walker = _Walker(top, environ, leave_out)
    for repository in repositories:
        walker.add_ignored(list(filter(is_wanted, walker.list_others(repository, "--ignored"))))
    return walker.finish()


def uncommitted_files(top: Path, environ: Mapping[str, str], home: Path) -> list[str]:
    """Those that git could not bring back: edited, new and ignored ones. Build output is not among them."""
    walker = _Walker(top, environ, [home])
    ignored, untracked = walker.others("")
    walker.add_ignored(ignored)
    edited = git(top, environ, "diff-index", "-z", "--name-only", "HEAD", "--").split("\0")[:-1]
    walker.add_untracked([*edited, *untracked])
    found = walker.finish()
    built = {name for name, entry in found.ignored.items() if is_build_output(top, entry, name)}
    return [name for name in found.files if name not in built]


class _Files(Struct):
    names: list[str] = []
    size: int = 0


def _is_over_the_limit(count: int, size: int) -> bool:
    return count > MOST_IGNORED_FILES or size > MOST_IGNORED_BYTES


class _Walker:
    def __init__(self, top: Path, environ: Mapping[str, str], leave_out: Collection[Path]) -> None:
        self.found = Inventory(top)
        self._top, self._environ = top, environ
        self._ignored: dict[str, _Files] = {}  # by the outermost path that git ignores
        self._seen = {os.path.relpath(each, top) for each in leave_out}

    def add_repository(self, name: str) -> None:
        self.found.repositories.append(name)
        prefix = os.path.join(name, "")
        for own in dict.fromkeys(tracked_files(self._top / name, self._environ)):
            path = f"{self._top}/{prefix}{own}"
            if os.path.islink(path) or os.path.isfile(path):
                self.found.files.append(prefix + own)
            elif is_top(Path(path)):
                self.add_repository(prefix + own)
            elif os.path.isdir(path):
                self.add_untracked([prefix + own])  # a submodule that is not checked out, or a former file
        ignored, untracked = self.others(name)
        self.add_ignored(ignored)
        self.add_untracked(untracked)

    def others(self, repository: str) -> tuple[list[str], list[str]]:
        """What git ignores, and what is untracked.

        An untracked package folder is copied as a whole, so what git ignores inside it is left out here.
        """
        untracked = self.list_others(repository)
        top_names = set(untracked)

        @functools.cache
        def is_in_untracked_packages(folder: Path) -> bool:
            if top_names.isdisjoint(map(os.fspath, (folder, *folder.parents))):
                return False
            return bool(layout_of(os.path.join(self._top, folder))) or is_in_untracked_packages(folder.parent)

        ignored = self.list_others(repository, "--ignored")
        return [name for name in ignored if not is_in_untracked_packages(Path(name).parent)], untracked

    def list_others(self, repository: str, *options: str) -> list[str]:
        command = ("ls-files", "-z", "--others", "--directory", "--exclude-standard", *options)
        listed = git(self._top / repository, self._environ, *command)
        return [os.path.join(repository, each.rstrip("/")) for each in listed.split("\0")[:-1]]

    def add_ignored(self, names: list[str]) -> None:
        for name in sorted(names):
            if any(os.fspath(parent) in self._seen for parent in Path(name).parents):
                continue  # git also lists what is inside a folder that ignores itself
            self._ignored[name] = self._walk([name], is_limited=True)

    def add_untracked(self, names: list[str]) -> None:
        self.found.files += self._walk(names, is_limited=False).names

    def finish(self) -> Inventory:
        """The smallest ignored paths are taken first, so that a data set never keeps `.env` out."""

        def share(entry: str) -> float:
            files = self._ignored[entry]
            return max(len(files.names) / MOST_IGNORED_FILES, files.size / MOST_IGNORED_BYTES)

        found, size = self.found, 0
        for entry in sorted(self._ignored, key=share):
            files = self._ignored[entry]
            if _is_over_the_limit(len(found.ignored) + len(files.names), size + files.size):
                found.too_large.append(entry)
            else:
                found.ignored |= dict.fromkeys(files.names, entry)
                size += files.size
        found.files += found.ignored
        return found

    def _walk(self, waiting: list[str], is_limited: bool) -> _Files:
        files = _Files()
        while waiting and not (is_limited and _is_over_the_limit(len(files.names), files.size)):
            name = waiting.pop()
            path, own = os.path.join(self._top, name), os.path.basename(name)
            if name in self._seen or own == ".git":
                continue
            self._seen.add(name)
            if os.path.isdir(path) and layout_of(path):
                self.found.packages.append(name)
            elif is_cache(own) and not own.endswith(".egg-info") and own != ".eggs":
                continue
            elif os.path.islink(path) or os.path.isfile(path):
                files.names.append(name)
                files.size += os.path.getsize(path) if os.path.isfile(path) else 0
            elif os.path.isdir(path):
                waiting.extend(self._enter(name, Path(path)))
        return files

    def _enter(self, name: str, path: Path) -> list[str]:
        try:
            entries = os.listdir(path)
        except PermissionError:
            return []  # such as a database's folder, which a container made
        if "CMakeCache.txt" in entries:
            return []  # it names the workspace throughout, so a build would compile and write there
        if ".git" in entries and is_top(path):
            if (git_folder(path) / "commondir").exists():
                return []  # another worktree, kept inside this one
            self.found.repositories.append(name)
        if not entries:
            self.found.empty_folders.append(name)
        return [os.path.join(name, entry) for entry in entries]
