"""A copy of the project in which chosen files have their old version."""

import glob
import os
import shutil
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from threading import Event
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from runner.change.two_trees import Change
from runner.git.command import GitError
from runner.git.queries import project_top
from runner.store.files import remove
from runner.store.home import Home
from runner.trees.files import TreeError, clear_path, files_below, tree_errors
from runner.trees.ignored_files import is_build_output, is_from_installer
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

_BYTE_CODE = "__pycache__"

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
        self._first_state: Inventory | None = None
        self._error: OSError | GitError | None = None
        self._source: tuple[Inventory, Installation] | None = None
        self._origins: dict[str, _Stamp] = {}  # the workspace's files, as they were when they were copied
        self._unchanged: dict[str, _Stamp] = {}  # the files that are plain copies, as they were written
        self._saved: set[str] = set()  # the files whose first state the workspace no longer has
        self._git_folders: dict[str, dict[str, _Stamp]] = {}
        self._packages_right_at = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def remove(self) -> None:
        with tree_errors(f"remove {self._folder}"):
            if self._source:
                self._source[1].give_back_packages(self._cache)
            remove(self._folder)

    def keep_state(self) -> None:
        """Make every later `prepare` start from the files that the workspace has now.

        What is installed is taken at the first `prepare`, since a step such as `uv run` installs in the
        workspace, and installs nothing in a copy. An error is raised there too.
        """
        try:
            remove(self._folder)
            inventory = self._take_inventory()
            self._top(inventory).mkdir(parents=True)
            names = {name for name in inventory.files if not _is_installed(name, inventory)}
            self._origins = {name: _stamp(f"{inventory.top}/{name}") for name in names}
            self._copy_files(names, inventory, self._installation(inventory), is_first=True)
            self._first_state = inventory
        except (OSError, GitError) as error:
            self._error = error

    def fill_package_cache(self, stop: Event) -> None:
        """After `keep_state`, and while steps run in the workspace. It makes the first `prepare` quick."""
        if self._first_state:
            self._installation(self._first_state).fill_cache(self._cache, stop)

    def build_output(self) -> list[str]:
        """The ignored files that were built before `keep_state`, relative to the workspace."""
        first = self._first_state
        if first is None:
            return []
        with tree_errors(f"read {self._original}"):
            built = [name for name, entry in first.ignored.items() if is_build_output(first.top, entry, name)]
        return [os.path.relpath(first.top / name, self._original) for name in built]

    def prepare(
        self,
        old: Change | None = None,
        old_paths: Collection[str] = (),
        overlay: Path | None = None,
        written: Mapping[str, str | None] = {},
    ) -> Tree:
        """Make the copy hold `old_paths` as `old` has them, and the rest as the workspace has it.

        A path that `old` lacks is left out. Then the files of the folder `overlay` are laid over the copy's
        workspace, and those in `written` get that text, or are removed. A later call is quicker: it keeps
        the files that are still right, with their byte code, and removes whatever else the steps left.
        """
        with tree_errors(f"copy {self._original}"):
            is_first = self._source is None
            inventory, installation = self._source = self._source or self._begin()
            top = self._top(inventory)
            workspace = top / self._original.relative_to(inventory.top)
            chosen = set(old_paths)
            changes = [each for each in old.paths if each.path in chosen] if old else []
            names = {each.path: self._name(each.path, inventory) for each in changes}
            missing = set(inventory.files) - set(names.values())

            git_folders = (os.path.join(name, ".git") for name in inventory.repositories)
            self._remove_others(str(top), "", missing, {*inventory.packages, *git_folders})
            self._copy_files(missing, inventory, installation, is_first)
            for name in inventory.empty_folders:
                (top / name).mkdir(parents=True, exist_ok=True)
            installation.copy_packages(self._cache, self._packages_right_at)
            self._packages_right_at = _time_of_file_system(self._folder)
            for name in inventory.repositories:
                self._borrow_repository(inventory.top / name, top / name)
            if old:
                restored = [each.path for each in changes if each.in_old]
                for path in restored:
                    _refuse_link_above(top / names[path], top)
                old.write_old(restored, workspace)
                for path in restored:
                    _make_newest(top / names[path])
            workspace.mkdir(parents=True, exist_ok=True)
            if overlay:
                _lay_over(overlay, workspace)
            for path, text in written.items():
                _write(workspace / path, text)
            variables = installation.variables([*inventory.files, *names]) | _NO_INSTALL
            # Byte code kept outside the copy would outlive the version of a file that it was made from.
            if self._environ.get("PYTHONPYCACHEPREFIX"):
                variables["PYTHONPYCACHEPREFIX"] = ""
        return Tree(workspace, variables, tuple(installation.warnings), installation.additions)

    def _begin(self) -> tuple[Inventory, Installation]:
        if self._error:
            raise self._error
        if self._first_state:
            inventory = _with_installs(self._first_state, self._take_inventory())
            self._save_changed_files(inventory)
        else:
            remove(self._folder)
            inventory = self._take_inventory()
            self._top(inventory).mkdir(parents=True)
        # These were copied before the workspace's last build, and must look newer than that.
        self._unchanged = {name: each for name, each in self._unchanged.items() if not name.endswith(".rs")}
        return inventory, self._installation(inventory)

    def _take_inventory(self) -> Inventory:
        inventory = whole_project(project_top(self._original, self._environ), self._environ, self._leave_out)
        inventory.environments = outside_environments(inventory.top, self._original, self._environ)
        return inventory

    def _installation(self, inventory: Inventory) -> Installation:
        fixed = [each for each in self._leave_out if not inventory.top.is_relative_to(each)]
        support = self._folder / "support"
        return Installation(inventory, self._original, self._top(inventory), support, self._environ, fixed)

    def _save_changed_files(self, inventory: Inventory) -> None:
        """No step has run in the copy yet, so it still has what the workspace has lost."""
        top = self._top(inventory)
        for name in self._unchanged:
            if _stamp(f"{inventory.top}/{name}") != self._origins[name]:
                saved = self._folder / "saved" / name
                saved.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(top / name, saved, follow_symlinks=False)
                self._saved.add(name)

    def _borrow_repository(self, source: Path, target: Path) -> None:
        folder = target / ".git"

        def stamps() -> dict[str, _Stamp]:
            return {name: _stamp(f"{folder}/{name}") for name in ("", *files_below(folder))}

        if folder.is_symlink() or self._git_folders.get(str(folder)) != stamps():
            borrow_repository(source, target, self._environ)
            self._git_folders[str(folder)] = stamps()

    def _top(self, inventory: Inventory) -> Path:
        # Some tools name things after the project's folder.
        return self._folder / "tree" / (inventory.top.name or "project")

    def _name(self, path: str, inventory: Inventory) -> str:
        name = os.path.relpath(self._original / path, inventory.top)
        if name.startswith(os.pardir + os.sep):
            raise TreeError(f"cannot copy the old version of {path}: it lies outside the project")
        return name

    def _remove_others(self, top: str, prefix: str, missing: set[str], spared: set[str]) -> bool:
        """Remove all but `spared`, and the files of `missing` that are untouched. Those are taken out of it.

        True if anything is left.
        """
        kept, has_byte_code = set(), False
        for entry in list(os.scandir(f"{top}/{prefix}")):
            name = prefix + entry.name
            if name in spared:
                keep = True
            elif entry.name == _BYTE_CODE and entry.is_dir(follow_symlinks=False):
                has_byte_code = True
                continue
            elif entry.is_dir(follow_symlinks=False):
                keep = os.access(entry.path, os.R_OK | os.W_OK | os.X_OK)
                keep = keep and self._remove_others(top, f"{name}/", missing, spared)
            else:
                keep = name in missing and self._unchanged.get(name) == _stamp(entry.path)
                if keep:
                    missing.remove(name)
            if keep:
                kept.add(entry.name)
            else:
                remove(entry.path)
        if has_byte_code:
            _keep_byte_code(Path(top, prefix, _BYTE_CODE), kept)
        return bool(kept)

    def _copy_files(
        self, names: set[str], inventory: Inventory, installation: Installation, is_first: bool
    ) -> None:
        top = self._top(inventory)
        for folder in {os.path.dirname(name) for name in names}:
            os.makedirs(top / folder, exist_ok=True)
        for name in names:
            try:
                if name in self._saved:
                    shutil.copy2(self._folder / "saved" / name, top / name, follow_symlinks=False)
                else:
                    installation.copy_file(name)
            except (FileNotFoundError, PermissionError):
                continue  # a temporary file that has gone since, or one that steps could not read either
            # Build tools go by times. A file that replaces another version must look newer than what was
            # built from that. What a build wrote keeps its time, or stale output would look up to date.
            # Cargo must rebuild all of the project, since binaries hold its path.
            may_be_built = name in inventory.ignored or name in self._saved
            if name.endswith(".rs") or not (is_first or may_be_built):
                os.utime(f"{top}/{name}", follow_symlinks=False)
            self._unchanged[name] = _stamp(f"{top}/{name}")


def _is_installed(name: str, inventory: Inventory) -> bool:
    return (name in inventory.ignored and is_from_installer(name)) or ".egg-info/" in name


def _with_installs(first: Inventory, now: Inventory) -> Inventory:
    files = [name for name in first.files if not _is_installed(name, first)]
    files += [name for name in now.files if _is_installed(name, now)]
    ignored = first.ignored | now.ignored
    return replace(first, files=files, ignored=ignored, packages=now.packages, environments=now.environments)


def _keep_byte_code(folder: Path, sources: set[str]) -> None:
    """Only that of these files. Compiling takes much of a short run's time."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        remove(folder)
        return
    for file in list(folder.iterdir()):
        is_byte_code = file.suffix == ".pyc" and file.is_file() and not file.is_symlink()
        if not is_byte_code or f"{file.name.partition('.')[0]}.py" not in sources:
            remove(file)


def _remove_byte_code(source: Path) -> None:
    """Python would take it for that of a new version with the same size, if that came in the same second."""
    folder = source.parent / _BYTE_CODE
    if source.suffix == ".py" and not folder.is_symlink():
        for file in folder.glob(f"{glob.escape(source.stem)}.*"):
            remove(file)


def _write(file: Path, text: str | None) -> None:
    is_program = file.is_file() and os.access(file, os.X_OK)
    clear_path(file)
    _remove_byte_code(file)
    if text is not None:
        file.write_text(text, "utf-8")
        if is_program:
            file.chmod(0o755)


def _stamp(path: str) -> _Stamp:
    try:
        info = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return 0, 0, 0
    return info.st_ctime_ns, info.st_mtime_ns, info.st_size


def _time_of_file_system(folder: Path) -> int:
    """Its clock is coarser than the system's, and may be that of another machine."""
    os.utime(folder)
    return folder.stat().st_ctime_ns


def _make_newest(path: Path) -> None:
    """Files that were written within one tick of the file system's clock would have the same time."""
    now = time.time_ns()
    os.utime(path, ns=(now, now), follow_symlinks=False)


def _refuse_link_above(path: Path, top: Path) -> None:
    """Writing through a link could leave the copy."""
    if not path.parent.resolve().is_relative_to(top):
        raise TreeError(f"cannot write {path.relative_to(top)}: a folder above it is now a link")


def _lay_over(overlay: Path, target: Path) -> None:
    for entry in overlay.iterdir():
        copy = target / entry.name
        if entry.name in (".git", _BYTE_CODE):
            continue
        if copy.is_symlink() or not (entry.is_dir() and copy.is_dir()):
            remove(copy)
        if entry.is_dir():
            copy.mkdir(exist_ok=True)
            _lay_over(entry, copy)
        else:
            shutil.copy(entry, copy)
            _remove_byte_code(copy)
