"""A copy of the project in which chosen files have their old version."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Self

from msgspec import Struct

from runner.change.two_trees import Change
from runner.git.queries import project_top
from runner.store.files import remove
from runner.store.home import Home
from runner.trees.files import TreeError, tree_errors
from runner.trees.installed import Installation
from runner.trees.inventory import Inventory, whole_project
from runner.trees.package_cache import PackageCache
from runner.trees.private_repository import borrow_repository
from runner.trees.python_environments import outside_environments
from runner.trees.worktree import project_of

# A copy runs with what is installed. These stop `uv run` and `pnpm run` from installing again.
_NO_INSTALL = {
    "UV_NO_SYNC": "1",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
}

_Stamp = tuple[int, int, int]


class Tree(Struct, frozen=True):
    """A place where steps can run."""

    workspace: Path
    variables: dict[str, str]  # to set on top of the environment that the tree was made for
    warnings: tuple[str, ...] = ()
    # For a step with an `env` of its own. See Installation.additions.
    additions: Callable[[Mapping[str, str]], dict[str, str]] = lambda environ: {}


class ProjectCopy:
    """All of it lies in `folder`, which is emptied first and removed at the end.

    `environ` is what steps get in the workspace. The runner's home is not copied, and keeps the copies
    of package folders for the next run.
    """

    def __init__(self, workspace: Path, folder: Path, environ: Mapping[str, str], home: Home) -> None:
        self._original, self._folder, self._environ = workspace, folder.resolve(), environ
        self._leave_out = [self._folder, home.path]
        self._cache = PackageCache(home, project_of(workspace, home))
        self._source: tuple[Inventory, Installation] | None = None
        self._unchanged: dict[str, _Stamp] = {}  # the files that are plain copies, as they were written

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def remove(self) -> None:
        with tree_errors(f"remove {self._folder}"):
            if self._source:
                self._source[1].give_back_packages(self._cache)
            remove(self._folder)

    def prepare(
        self, old: Change | None = None, old_paths: Collection[str] = (), overlay: Path | None = None
    ) -> Tree:
        """Make the copy hold `old_paths` as `old` has them, and the rest as the workspace has it.

        A path that `old` lacks is left out. The files of the folder `overlay` are then laid over the copy's
        workspace. A later call is quicker: it keeps the files that are still right, and
        removes whatever else the steps left.
        """
        with tree_errors(f"copy {self._original}"):
            is_first = self._source is None
            inventory, installation = self._source = self._source or self._begin()
            top = self._top(inventory)
            workspace = top / self._original.relative_to(inventory.top)
            chosen = set(old_paths)
            changes = [each for each in old.paths if each.path in chosen] if old else []
            names = {each.path: self._name(each.path, inventory) for each in changes}
            wanted = set(inventory.files) - set(names.values())

            self._remove_others(top, "", wanted, set(inventory.packages))
            self._copy_files(wanted, installation, top)
            for name in inventory.empty_folders:
                (top / name).mkdir(parents=True, exist_ok=True)
            installation.copy_packages(self._cache, keep_builds=not is_first)
            for name in inventory.repositories:
                borrow_repository(inventory.top / name, top / name, self._environ)
            if old:
                restored = [each.path for each in changes if each.in_old]
                for path in restored:
                    _refuse_link_above(top / names[path], top)
                old.write_old(restored, workspace)
            workspace.mkdir(parents=True, exist_ok=True)
            if overlay:
                _lay_over(overlay, workspace)
            variables = installation.variables([*inventory.files, *names]) | _NO_INSTALL
            # Byte code kept outside the copy would outlive the version of a file that it was made from.
            if self._environ.get("PYTHONPYCACHEPREFIX"):
                variables["PYTHONPYCACHEPREFIX"] = ""
        return Tree(workspace, variables, tuple(installation.warnings), installation.additions)

    def _begin(self) -> tuple[Inventory, Installation]:
        remove(self._folder)
        inventory = whole_project(project_top(self._original, self._environ), self._environ, self._leave_out)
        inventory.environments = outside_environments(inventory.top, self._original, self._environ)
        top = self._top(inventory)
        top.mkdir(parents=True)
        fixed = [each for each in self._leave_out if not inventory.top.is_relative_to(each)]
        support = self._folder / "support"
        return inventory, Installation(inventory, self._original, top, support, self._environ, fixed)

    def _top(self, inventory: Inventory) -> Path:
        # Some tools name things after the project's folder.
        return self._folder / "tree" / (inventory.top.name or "project")

    def _name(self, path: str, inventory: Inventory) -> str:
        name = os.path.relpath(self._original / path, inventory.top)
        if name.startswith(os.pardir + os.sep):
            raise TreeError(f"cannot copy the old version of {path}: it lies outside the project")
        return name

    def _remove_others(self, top: Path, folder: str, wanted: set[str], packages: set[str]) -> bool:
        """Remove all but the package folders and the wanted files that are untouched. True if any is left."""
        any_left = False
        for entry in list(os.scandir(top / folder)):
            name = os.path.join(folder, entry.name)
            if name in packages:
                keep = True
            elif entry.is_dir(follow_symlinks=False):
                keep = os.access(entry.path, os.R_OK | os.W_OK | os.X_OK)
                keep = keep and self._remove_others(top, name, wanted, packages)
            else:
                keep = name in wanted and self._unchanged.get(name) == _stamp(entry.path)
            if not keep:
                remove(entry.path)
            any_left = any_left or keep
        return any_left

    def _copy_files(self, wanted: set[str], installation: Installation, top: Path) -> None:
        is_first = not self._unchanged
        missing = [name for name in wanted if is_first or not os.path.lexists(f"{top}/{name}")]
        for folder in {os.path.dirname(name) for name in missing}:
            os.makedirs(top / folder, exist_ok=True)
        for name in missing:
            try:
                installation.copy_file(name)
            except (FileNotFoundError, PermissionError):
                continue  # a temporary file that has gone since, or one that steps could not read either
            # Build tools go by times. A file that replaces its old version must look newer than what was
            # built from that. Cargo must rebuild all of the project, since binaries hold its path.
            if not is_first or name.endswith(".rs"):
                os.utime(f"{top}/{name}", follow_symlinks=False)
            self._unchanged[name] = _stamp(f"{top}/{name}")


def _stamp(path: str) -> _Stamp:
    info = os.lstat(path)
    return info.st_ctime_ns, info.st_mtime_ns, info.st_size


def _refuse_link_above(path: Path, top: Path) -> None:
    """Writing through a link could leave the copy."""
    if not path.parent.resolve().is_relative_to(top):
        raise TreeError(f"cannot write {path.relative_to(top)}: a folder above it is now a link")


def _lay_over(overlay: Path, target: Path) -> None:
    for entry in overlay.iterdir():
        copy = target / entry.name
        if entry.name in (".git", "__pycache__"):
            continue
        if copy.is_symlink() or not (entry.is_dir() and copy.is_dir()):
            remove(copy)
        if entry.is_dir():
            copy.mkdir(exist_ok=True)
            _lay_over(entry, copy)
        else:
            shutil.copy(entry, copy)
