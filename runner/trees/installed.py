"""Giving a tree the project's installed dependencies, and the variables that make tools use them."""

import contextlib
import os
import shutil
import tomllib
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from threading import Event

from runner.trees.files import link_or_copy
from runner.trees.ignored_files import is_settings
from runner.trees.inventory import Inventory
from runner.trees.package_cache import PackageCache
from runner.trees.packages import PackageCopy, cargo_target, layout_of, link_packages
from runner.trees.python_environments import make_installs_editable, poetry_environment
from runner.trees.relocation import Relocation, spellings_of

_CARGO_FOLDERS = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}
# These installers would hard-link a package's files from a store, to which the checkout's are linked too.
_NO_HARD_LINKS = {
    ".py": {"UV_LINK_MODE": "copy"},
    "pnpm-lock.yaml": {
        "npm_config_package_import_method": "clone-or-copy",
        "pnpm_config_package_import_method": "clone-or-copy",
    },
    ".yarnrc.yml": {"YARN_NM_MODE": "classic"},
}
_LARGEST_COPIED = 1 << 20
_ENVIRONMENT = "environment-"


class Installation:
    """What is installed for `workspace` in the project `inventory.top`, as the tree at `top` gets it.

    `support` is a folder outside the tree, for what the project keeps outside its own folder. Files are read
    from the folder `saved` if one is given, where `save` has put them, and else from the project.
    """

    def __init__(
        self,
        inventory: Inventory,
        workspace: Path,
        top: Path,
        support: Path,
        environ: Mapping[str, str],
        fixed: Collection[Path],
        saved: Path | None = None,
    ) -> None:
        self._inventory, self._top, self._support, self._environ = inventory, top, support, environ
        self._workspace, self._saved = workspace, saved
        self._ignored = set(inventory.ignored)
        self.warnings = inventory.warnings

        moves = dict.fromkeys(spellings_of(inventory.top, environ), top)
        self.folders = {inventory.top / name: top / name for name in inventory.packages}
        for source, target in self.folders.items():
            if source.is_symlink() and not source.resolve().is_relative_to(inventory.top):
                moves[source.resolve()] = target
        for source in inventory.environments:
            moves[source] = self.folders[source] = support / environment_name(source)
        self.relocation = Relocation(moves, [*fixed, top, support])
        self._copies = {
            origin: PackageCopy(str(self._source(origin)), str(target), str(origin), self.relocation)
            for origin, target in self.folders.items()
        }

    def save(self) -> None:
        """Keep the ignored files and the packages as they are now. The user goes on working on them."""
        for name in self._inventory.files:
            origin, saved = self._inventory.top / name, self._source(self._inventory.top / name)
            # One that has gone since it was listed was temporary.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                saved.parent.mkdir(parents=True, exist_ok=True)
                if self._stays_a_link(name, origin):
                    saved.symlink_to(origin.readlink())
                elif origin.stat().st_size > _LARGEST_COPIED:
                    link_or_copy(os.path.realpath(origin), str(saved))
                else:
                    shutil.copy2(origin, saved)
        for origin in self.folders:
            link_packages(str(origin), str(self._source(origin)))

    def copy_packages(self, cache: PackageCache | None = None, right_at: int = 0) -> None:
        """Also over what is there.

        With `right_at`, the time of an earlier call's end, only what steps have touched since is put back,
        and cargo's folders stay as the steps left them.
        """
        for origin, target in self.folders.items():
            if right_at and layout_of(str(target)) is cargo_target:
                continue
            if os.path.realpath(target.parent) != str(target.parent):
                continue  # a folder above it has become a link
            if cache and not os.path.lexists(target):
                cache.take(self._name(target), target)
            self._copies[origin].refresh(right_at)
            for warning in make_installs_editable(target, self._top, self._inventory.top):
                if warning not in self.warnings:
                    self.warnings.append(warning)

    def fill_cache(self, cache: PackageCache, stop: Event) -> None:
        """Copy what it lacks, until `stop` is set. Not cargo's folders, since every build rewrites them."""
        for origin, target in self.folders.items():
            if not cache.has(self._name(target)) and layout_of(str(origin)) is not cargo_target:
                # A step may be installing there.
                with contextlib.suppress(OSError), cache.new_copy(self._name(target)) as copy:
                    PackageCopy(str(origin), str(copy), str(origin), self.relocation).begin(stop)

    def give_back_packages(self, cache: PackageCache) -> None:
        for target in self.folders.values():
            cache.keep(self._name(target), target)

    def copy_file(self, name: str) -> None:
        origin, target = f"{self._inventory.top}/{name}", f"{self._top}/{name}"
        source = str(self._source(Path(origin))) if self._saved else origin
        if self._stays_a_link(name, source):
            folders = os.path.dirname(origin), os.path.dirname(target)
            os.symlink(self.relocation.link_text(os.readlink(source), *folders), target)
        # Settings may name a file of the checkout, such as a database that the tests then wipe.
        elif not (
            name in self._ignored and is_settings(name) and self.relocation.copy_script(source, target)
        ):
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
        if (poetry := poetry_environment(self._workspace, self._environ)) in self.folders:
            changed["VIRTUAL_ENV"] = str(self.folders[poetry])
            path = changed.get("PATH", self._environ.get("PATH", os.defpath))
            changed["PATH"] = os.pathsep.join([str(self.folders[poetry] / "bin"), path])
        for ending, settings in _NO_HARD_LINKS.items():
            if any(name.endswith(ending) for name in names):
                changed |= settings
        if any(name.endswith(".py") for name in names):
            self._write_python_startup()
            changed |= self.additions({**self._environ, **changed})
        if any(os.path.basename(name) == "Cargo.toml" for name in names):
            # Cargo takes the same crate in two folders for one, so a shared folder would mix their builds.
            for variable in _shared_cargo_folders(self._workspace, self._environ):
                changed.setdefault(variable, str(self._support / variable.lower()))
        return changed

    def additions(self, environ: Mapping[str, str]) -> dict[str, str]:
        """What the tree needs in the variables of `environ`, which a step may have set for itself."""
        folder = self._support / "python"
        if not folder.is_dir():
            return {}
        own = environ["PYTHONPATH"].split(os.pathsep) if environ.get("PYTHONPATH") else []
        return {"PYTHONPATH": os.pathsep.join(dict.fromkeys([str(folder), *own]))}

    def _source(self, origin: Path) -> Path:
        if self._saved is None:
            return origin
        if origin in self._inventory.environments:
            return self._saved / environment_name(origin)
        return self._saved / "project" / origin.relative_to(self._inventory.top)

    def _name(self, target: Path) -> str:
        return target.name if target.parent == self._support else str(target.relative_to(self._top))

    def _stays_a_link(self, name: str, path: Path | str) -> bool:
        """An ignored link to a file outside the project becomes a file, so no write goes through it."""
        if not os.path.islink(path):
            return False
        destination = Path(os.path.realpath(self._inventory.top / name))
        leads_out = destination.is_file() and not destination.is_relative_to(self._inventory.top)
        return not (name in self._ignored and leads_out)

    def _write_python_startup(self) -> None:
        folder = self._support / "python"
        folder.mkdir(parents=True, exist_ok=True)
        source = Path(__file__).with_name("python_startup.py").read_text("utf-8")
        filled = source.replace("MOVES = {}", f"MOVES = {self.relocation.moves!a}", 1)
        (folder / "sitecustomize.py").write_text(filled, "utf-8")


def environment_name(source: Path) -> str:
    """That of its copy. A copy of a worktree's copy keeps the name, so that both use the same cache."""
    if source.name.startswith(_ENVIRONMENT) and source.parent.name == "support":
        return source.name
    return f"{_ENVIRONMENT}{zlib.crc32(bytes(source)):08x}"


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
