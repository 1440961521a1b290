"""Folders that a package manager or cargo fills, and how to bring a copy of one up to date.

A copy shares no file with its source, so no write to it can reach the checkout.
"""

import os
import shutil
from collections.abc import Callable
from enum import Enum, auto
from threading import Event

from runner.store.files import remove
from runner.trees.files import is_copy_of, link_or_copy
from runner.trees.relocation import Relocation

_NODE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}


class Treatment(Enum):
    COPY = auto()
    RELOCATE = auto()  # a copy in which the project's path is replaced
    SKIP = auto()


# Takes the names of the folders from the package folder down, and an entry of the last one.
Layout = Callable[[tuple[str, ...], os.DirEntry[str]], Treatment]


def virtual_environment(folders: tuple[str, ...], entry: os.DirEntry[str]) -> Treatment:
    if (
        not folders
        or folders[-1] in ("site-packages", "dist-packages")
        or folders in (("bin",), ("Scripts",))
    ):
        return Treatment.RELOCATE
    # Poetry writes whole paths into a RECORD, and deletes those files before it installs again.
    if entry.name in ("direct_url.json", "RECORD") or entry.name.endswith(".egg-link"):
        return Treatment.RELOCATE
    if entry.name.startswith("__editable__"):
        return Treatment.SKIP  # the byte code of a finder, which holds the project's path
    return Treatment.COPY


def node_modules(folders: tuple[str, ...], entry: os.DirEntry[str]) -> Treatment:
    if not folders and entry.name in _NODE_CACHES:
        return Treatment.SKIP
    if not folders or folders[-1] == ".bin" or folders == (".pnpm",):
        return Treatment.RELOCATE
    return Treatment.COPY


def cargo_target(folders: tuple[str, ...], entry: os.DirEntry[str]) -> Treatment:
    # A finished program may be that of other code. Cargo puts it there again when a step builds.
    is_program = folders[-1:] in (("debug",), ("release",)) and entry.is_file()
    return Treatment.SKIP if is_program or entry.name == "incremental" else Treatment.COPY


def layout_of(folder: str) -> Layout | None:
    """None if this is not a package folder."""
    if os.path.basename(folder) == "node_modules":
        return node_modules
    if os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta"):
        return virtual_environment
    if os.path.isfile(f"{folder}/.rustc_info.json"):
        return cargo_target
    return None


def link_packages(source: str, target: str) -> None:
    """Keep the folder as it is now, where nothing may write. Installers replace files, so hard links do."""
    layout = _layout(source)
    waiting: list[tuple[str, ...]] = [()]
    while waiting:
        folders = waiting.pop()
        folder = os.path.join(target, *folders)
        os.makedirs(folder, exist_ok=True)
        for entry in list(os.scandir(os.path.join(source, *folders))):
            if layout(folders, entry) is Treatment.SKIP:
                continue
            if entry.is_symlink():
                os.symlink(os.readlink(entry), f"{folder}/{entry.name}")
            elif entry.is_dir():
                waiting.append((*folders, entry.name))
            elif entry.is_file():
                link_or_copy(entry.path, f"{folder}/{entry.name}")


class PackageCopy:
    """The copy of `source` at `target`. `origin` is where the project has these packages."""

    def __init__(self, source: str, target: str, origin: str, relocation: Relocation) -> None:
        self._source, self._target, self._origin, self._relocation = source, target, origin, relocation
        self._inodes: dict[tuple[str, ...], int] = {}  # of the folders that have been compared

    def refresh(self, right_at: int = 0) -> None:
        """Make it a copy, whatever it holds now.

        `right_at` is a time of the file system at which it was one. A folder in which nothing has changed
        since then is not compared with the source again.
        """
        try:
            self._refresh(right_at)
        except PermissionError:  # a step made a folder read-only
            remove(self._target)
            self._refresh(0)

    def begin(self, stop: Event) -> None:
        """Copy one folder after another until `stop` is set. A later `refresh` does the rest."""
        layout = _layout(self._source)
        waiting: list[tuple[str, ...]] = [()]
        while waiting and not stop.is_set():
            folders = waiting.pop()
            inner = self._compare(folders, "/".join((self._target, *folders)), layout)
            waiting += [(*folders, name) for name in inner]

    def _refresh(self, right_at: int) -> None:
        layout = _layout(self._source)
        waiting: list[tuple[str, ...]] = [()]
        while waiting:
            folders = waiting.pop()
            folder = "/".join((self._target, *folders))
            inner = _folders_if_untouched(folder, self._inodes.get(folders), right_at) if right_at else None
            if inner is None:
                inner = self._compare(folders, folder, layout)
            waiting += [(*folders, name) for name in inner]

    def _compare(self, folders: tuple[str, ...], folder: str, layout: Layout) -> list[str]:
        """Put the files of one folder right. Gives the names of the folders that it must have."""
        present, inner = _entries_of_folder(folder), []
        self._inodes[folders] = os.lstat(folder).st_ino
        for entry in list(os.scandir("/".join((self._source, *folders)))):
            treatment, copy = layout(folders, entry), f"{folder}/{entry.name}"
            if treatment is Treatment.SKIP:
                continue
            old = present.pop(entry.name, None)
            if entry.is_symlink():
                origin = os.path.join(self._origin, *folders)
                text = self._relocation.link_text(os.readlink(entry), origin, folder)
                if not (old and old.is_symlink() and os.readlink(old) == text):
                    remove(copy)
                    os.symlink(text, copy)
            elif entry.is_dir():
                inner.append(entry.name)
            elif not entry.is_file():
                remove(copy)
            elif treatment is Treatment.RELOCATE and self._relocation.copy_script(entry.path, copy):
                continue
            elif not (old and is_copy_of(entry.path, copy)):
                if old:
                    remove(copy)
                # The time is read first, so old bytes never get that of a file which replaces them.
                info = entry.stat()
                shutil.copy(entry.path, copy)
                os.utime(copy, ns=(info.st_atime_ns, info.st_mtime_ns))
        for extra in present.values():
            remove(extra.path)
        return inner


def _folders_if_untouched(folder: str, inode: int | None, since: int) -> list[str] | None:
    """The folders in it. None if it, or a file in it, has changed. No program can set a ctime back."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        info = os.fstat(descriptor)
        if info.st_ino != inode or info.st_ctime_ns >= since:
            return None
        inner = []
        for entry in list(os.scandir(descriptor)):  # by descriptor, so that no `stat` walks a long path
            if entry.is_dir(follow_symlinks=False):
                inner.append(entry.name)
            elif entry.stat(follow_symlinks=False).st_ctime_ns >= since:
                return None
        return inner
    finally:
        os.close(descriptor)


def _layout(folder: str) -> Layout:
    if layout := layout_of(folder):
        return layout
    raise FileNotFoundError(f"the packages in {folder} were removed while they were copied")


def _entries_of_folder(folder: str) -> dict[str, os.DirEntry[str]]:
    """The folder is made if it is missing, or if something else stands in its place."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        remove(folder)
        os.makedirs(folder)
    return {entry.name: entry for entry in os.scandir(folder)}
