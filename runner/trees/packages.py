"""Folders that a package manager or cargo fills, and how to copy them quickly.

Installers replace a package's files and do not write into them, so a copy can hold hard links. The files
that tools do rewrite, and those that name the project's path, are really copied.
"""

import os
import shutil
from collections.abc import Callable
from enum import Enum, auto

from runner.trees.files import link_or_copy
from runner.trees.relocation import Relocation

_LARGEST_PRIVATE_FILE = 1 << 20
_NODE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}
_NODE_STORES = {".pnpm", ".store", ".bun", ".deno"}


class Treatment(Enum):
    LINK = auto()
    COPY = auto()
    RELOCATE = auto()  # a copy in which the project's path is replaced
    SKIP = auto()


# Takes the names of the folders from the package folder down, and the name of an entry in the last one.
Policy = Callable[[tuple[str, ...], str], Treatment]


def _virtual_environment(folders: tuple[str, ...], name: str) -> Treatment:
    if (
        not folders
        or folders[-1] in ("site-packages", "dist-packages")
        or folders in (("bin",), ("Scripts",))
    ):
        return Treatment.RELOCATE
    if name == "direct_url.json" or name.endswith(".egg-link"):
        return Treatment.RELOCATE
    if name.startswith("__editable__"):
        return Treatment.SKIP  # the byte code of a finder, which holds the project's path
    return Treatment.LINK


def _node_modules(folders: tuple[str, ...], name: str) -> Treatment:
    if not folders and name in _NODE_CACHES:
        return Treatment.SKIP
    if not folders or folders[-1] == ".bin" or folders == (".pnpm",):
        return Treatment.RELOCATE
    if folders[0].startswith(".") and folders[0] not in _NODE_STORES:
        return Treatment.COPY  # generated code, such as .prisma
    return Treatment.LINK


def _cargo_target(folders: tuple[str, ...], name: str) -> Treatment:
    if name == "incremental":
        return Treatment.SKIP
    if folders[-1:] == ("deps",) and not name.endswith(".d"):
        return Treatment.LINK
    return Treatment.COPY


def policy_for(folder: str) -> Policy | None:
    """None if this is not a package folder."""
    if os.path.basename(folder) == "node_modules":
        return _node_modules
    if os.path.isfile(os.path.join(folder, "pyvenv.cfg")) or os.path.isdir(
        os.path.join(folder, "conda-meta")
    ):
        return _virtual_environment
    if os.path.isfile(os.path.join(folder, ".rustc_info.json")):
        return _cargo_target
    return None


def copy_packages(source: str, target: str, relocation: Relocation, editable: bool) -> None:
    """If `editable`, an agent may edit any source file in the copy, so only large files are linked."""
    policy = policy_for(source)
    assert policy
    os.makedirs(os.path.dirname(target), exist_ok=True)
    waiting: list[tuple[str, str, tuple[str, ...]]] = [(source, target, ())]
    while waiting:
        source, target, folders = waiting.pop()
        os.mkdir(target)
        for entry in list(os.scandir(source)):
            treatment, copy = policy(folders, entry.name), f"{target}/{entry.name}"
            if treatment is Treatment.SKIP:
                continue
            if entry.is_symlink():
                relocation.copy_link(entry.path, copy)
            elif entry.is_dir():
                waiting.append((entry.path, copy, (*folders, entry.name)))
            elif entry.is_file():
                _copy_file(entry, copy, treatment, relocation, editable)


def _copy_file(
    entry: os.DirEntry[str], copy: str, treatment: Treatment, relocation: Relocation, editable: bool
) -> None:
    if treatment is Treatment.LINK and not editable:
        link_or_copy(entry.path, copy)
        return
    if treatment is Treatment.RELOCATE and relocation.copy_script(entry.path, copy):
        return
    if treatment is not Treatment.COPY and entry.stat().st_size > _LARGEST_PRIVATE_FILE:
        link_or_copy(entry.path, copy)
    else:
        shutil.copy2(entry.path, copy)
