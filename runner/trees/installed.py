"""Giving a tree the project's installed dependencies, and the variables that make tools use them."""

import os
import shutil
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from runner.trees.inventory import Inventory
from runner.trees.packages import copy_packages, policy_for
from runner.trees.relocation import Relocation

_CARGO_FOLDERS = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}


class Installation:
    """What is installed for the project `inventory.top`, as the tree at `top` gets it.

    `support` is a folder outside the tree, for what the project keeps outside its own folder.
    """

    def __init__(
        self,
        inventory: Inventory,
        top: Path,
        support: Path,
        environ: Mapping[str, str],
        fixed: Collection[Path],
    ) -> None:
        self._inventory, self._top, self._support, self._environ = inventory, top, support, environ
        moves = dict.fromkeys(_spellings(inventory.top, environ), top)
        self._folders = {inventory.top / name: top / name for name in inventory.packages}
        for source, target in self._folders.items():
            if source.is_symlink() and not source.resolve().is_relative_to(inventory.top):
                moves[source.resolve()] = target
        for number, outside in enumerate(self._outside_environments(Relocation(moves, fixed))):
            moves[outside] = self._folders[outside] = support / f"environment-{number}"
        self.relocation = Relocation(moves, [*fixed, top, support])

    def copy_packages(self, editable: bool) -> None:
        for source, target in self._folders.items():
            if not os.path.lexists(target):
                copy_packages(str(source), str(target), self.relocation, editable)

    def copy_file(self, name: str) -> None:
        source, target = f"{self._inventory.top}/{name}", f"{self._top}/{name}"
        if os.path.islink(source):
            self.relocation.copy_link(source, target)
        else:
            shutil.copy2(source, target)

    def variables(self, workspace: Path, names: Collection[str]) -> dict[str, str]:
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
        if any(name.endswith(".py") for name in names):
            rest = changed.get("PYTHONPATH", self._environ.get("PYTHONPATH"))
            changed["PYTHONPATH"] = os.pathsep.join(filter(None, (self._write_python_startup(), rest)))
        if any(os.path.basename(name) == "Cargo.toml" for name in names):
            # Cargo takes the same crate in two folders for one, so a shared folder would mix their builds.
            for variable in _shared_cargo_folders(workspace, self._environ):
                changed.setdefault(variable, str(self._support / variable.lower()))
        return changed

    def _outside_environments(self, relocation: Relocation) -> list[Path]:
        """The virtual environments in use that lie outside the project, and that it is installed in."""
        folders = [os.path.dirname(each) for each in self._environ.get("PATH", "").split(os.pathsep)]
        synced = self._environ.get("UV_PROJECT_ENVIRONMENT", "")
        found = []
        for name in dict.fromkeys((synced, self._environ.get("VIRTUAL_ENV", ""), *folders)):
            is_outside = os.path.isabs(name) and relocation.path(name) == name
            if not is_outside or not os.path.isfile(os.path.join(name, "pyvenv.cfg")) or not policy_for(name):
                continue
            if name == synced or _points_at_project(Path(name), relocation):
                found.append(Path(name))
        return found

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


def _points_at_project(environment: Path, relocation: Relocation) -> bool:
    for pattern in ("*.pth", "*.egg-link", "__editable__*.py", "*.dist-info/direct_url.json"):
        for path in environment.glob(f"lib/*/site-packages/{pattern}"):
            for line in os.fsdecode(path.read_bytes()).splitlines():
                if relocation.text(line) != line or relocation.path(line) != line:
                    return True
    return False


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
