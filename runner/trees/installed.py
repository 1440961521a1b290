"""Giving a tree the project's installed dependencies, and the variables that make tools use them."""

import os
import shutil
import tomllib
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from runner.trees.inventory import Inventory
from runner.trees.packages import copy_packages
from runner.trees.python_environments import make_installs_editable, outside_environments, poetry_environment
from runner.trees.relocation import Relocation

_CARGO_FOLDERS = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}


class Installation:
    """What is installed for `workspace` in the project `inventory.top`, as the tree at `top` gets it.

    `support` is a folder outside the tree, for what the project keeps outside its own folder.
    """

    def __init__(
        self,
        inventory: Inventory,
        workspace: Path,
        top: Path,
        support: Path,
        environ: Mapping[str, str],
        fixed: Collection[Path],
    ) -> None:
        self._inventory, self._top, self._support, self._environ = inventory, top, support, environ
        self._workspace = workspace
        self.warnings = inventory.warnings
        moves = dict.fromkeys(_spellings(inventory.top, environ), top)
        self._folders = {inventory.top / name: top / name for name in inventory.packages}
        for source, target in self._folders.items():
            if source.is_symlink() and not source.resolve().is_relative_to(inventory.top):
                moves[source.resolve()] = target
        outside = outside_environments(environ, Relocation(moves, fixed))
        self._poetry = poetry_environment(workspace, environ)
        for source in filter(None, (*outside, self._poetry)):
            name = f"environment-{zlib.crc32(bytes(source)):08x}"
            moves[source] = self._folders[source] = support / name
        self.relocation = Relocation(moves, [*fixed, top, support])

    def copy_packages(self, editable: bool) -> None:
        for source, target in self._folders.items():
            if not os.path.lexists(target):
                copy_packages(str(source), str(target), self.relocation, editable)
                self.warnings += make_installs_editable(target, self._top, self._inventory.top)

    def copy_file(self, name: str) -> None:
        source, target = f"{self._inventory.top}/{name}", f"{self._top}/{name}"
        if os.path.islink(source):
            self.relocation.copy_link(source, target)
        else:
            shutil.copy2(source, target)

    def variables(self, names: Collection[str]) -> dict[str, str]:
        """Those that must differ for a step in the tree. `names` are the tree's files."""
        changed = {}
        for name, value in self._environ.items():
            if name.startswith("FORMATION_") or name in ("HOME", "OLDPWD", "PWD", "TMPDIR"):
                continue
            if name.endswith("PATH") or name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
                moved = os.pathsep.join(map(self.relocation.path, value.split(os.pathsep)))
            else:
                moved = self.relocation.text(value)
            if moved != value:
                changed[name] = moved
        if self._poetry:
            changed["VIRTUAL_ENV"] = str(self._folders[self._poetry])
        if any(name.endswith(".py") for name in names):
            rest = changed.get("PYTHONPATH", self._environ.get("PYTHONPATH"))
            changed["PYTHONPATH"] = os.pathsep.join(filter(None, (self._write_python_startup(), rest)))
        if any(os.path.basename(name) == "Cargo.toml" for name in names):
            # Cargo takes the same crate in two folders for one, so a shared folder would mix their builds.
            for variable in _shared_cargo_folders(self._workspace, self._environ):
                changed.setdefault(variable, str(self._support / variable.lower()))
        return changed

    def _write_python_startup(self) -> str:
        folder = self._support / "python"
        folder.mkdir(parents=True, exist_ok=True)
        source = Path(__file__).with_name("python_startup.py").read_text("utf-8")
        filled = source.replace("MOVES = {}", f"MOVES = {self.relocation.moves!a}", 1)
        (folder / "sitecustomize.py").write_text(filled, "utf-8")
        return str(folder)


def _spellings(top: Path, environ: Mapping[str, str]) -> list[Path]:
    """The folder's real path, and the one through a link by which the user's shell knows it."""
    current = Path(environ.get("PWD") or top)
    return [top, *(each for each in (current, *current.parents) if each.resolve() == top)]


def _shared_cargo_folders(workspace: Path, environ: Mapping[str, str]) -> Iterator[str]:
    """The variable for each build folder that the environment or cargo's settings put outside the tree."""
    home = Path(environ.get("CARGO_HOME") or os.path.join(environ.get("HOME", "/"), ".cargo"))
    folders = [*(each / ".cargo" for each in (workspace, *workspace.parents)), home]
    settings = [_cargo_build_settings(folder / "config.toml") for folder in folders]
    for key, variable in _CARGO_FOLDERS.items():
        alias = "CARGO_BUILD_" + key.upper().replace("-", "_")
        values = [environ.get(variable), environ.get(alias), *(each.get(key) for each in settings)]
        if any(values):
            yield variable


def _cargo_build_settings(path: Path) -> dict[str, str]:
    try:
        return dict(tomllib.loads(path.read_text("utf-8")).get("build", {}))
    except (OSError, ValueError):
        return {}  # absent, or faulty in a way that cargo will report
