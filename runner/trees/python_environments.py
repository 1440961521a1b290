"""Python environments that hold the project in some other way than a `.venv` with an editable install."""

import base64
import csv
import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from runner.store.files import remove
from runner.trees.manifests import normalized
from runner.trees.packages import layout_of, virtual_environment
from runner.trees.relocation import Relocation, spellings_of

_SITE_PACKAGES = "lib/*/site-packages"


def outside_environments(top: Path, workspace: Path, environ: Mapping[str, str]) -> list[Path]:
    """Those that a tree gets a copy of: the active one, and any other that the project is installed in."""
    project = Relocation(dict.fromkeys(spellings_of(top, environ), Path(os.devnull)), ())
    active = _active_environments(environ)
    found = [
        Path(name)
        for name in environments_in_use(environ)
        if project.path(name) == name and (name in active or _points_at_project(Path(name), project))
    ]
    return [*found, *filter(None, [poetry_environment(workspace, environ)])]


def environments_in_use(environ: Mapping[str, str]) -> list[str]:
    """The active ones, and the virtual environments on PATH."""
    on_path = (os.path.dirname(each) for each in environ.get("PATH", "").split(os.pathsep))
    virtual = (name for name in on_path if os.path.isabs(name) and os.path.isfile(f"{name}/pyvenv.cfg"))
    return list(dict.fromkeys([*_active_environments(environ), *virtual]))


def _active_environments(environ: Mapping[str, str]) -> list[str]:
    names = [environ.get(each, "") for each in ("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV")]
    conda = environ.get("CONDA_PREFIX", "")
    # Conda's base environment is active in every shell, and it holds all the others.
    if not any(names) and not os.path.isdir(f"{conda}/condabin"):
        names.append(conda)
    return [name for name in names if os.path.isabs(name) and layout_of(name) is virtual_environment]


def poetry_environment(project: Path, environ: Mapping[str, str]) -> Path | None:
    """Poetry names it after the project's path, so in a copy it would start a new and empty one."""
    if not (project / "poetry.lock").exists() or (project / ".venv").exists() or environ.get("VIRTUAL_ENV"):
        return None
    home = Path(environ.get("HOME", "/"))
    caches = [Path(environ.get("XDG_CACHE_HOME") or home / ".cache"), home / "Library/Caches"]
    folders = [each / "pypoetry/virtualenvs" for each in caches]
    if cache := environ.get("POETRY_CACHE_DIR"):
        folders = [Path(cache, "virtualenvs")]
    if named := environ.get("POETRY_VIRTUALENVS_PATH"):
        folders = [Path(named)]
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(project)).digest()).decode()[:8]
    found = [each for folder in folders for each in folder.glob(f"*-{mark}-py*")]
    return max(found, key=os.path.getmtime, default=None)


def make_installs_editable(environment: Path, top: Path, original_top: Path) -> Iterator[str]:
    """After `pip install .`, a copied environment still holds the workspace's code. Yields warnings."""
    for origin in environment.glob(f"{_SITE_PACKAGES}/*.dist-info/direct_url.json"):
        project = _installed_folder(origin)
        if project is None or not project.is_relative_to(top):
            continue
        record, packages = origin.with_name("RECORD"), origin.parents[1]
        path_file = packages / f"_{origin.parent.stem}.pth"
        own_row = f"{path_file.name},,\n"
        listed = os.fsdecode(record.read_bytes()).removesuffix(own_row)  # an earlier call added it
        files = [
            row[0] for row in csv.reader(listed.splitlines()) if row and _is_code(row[0], origin.parent.name)
        ]
        original = original_top / project.relative_to(top)
        roots = [
            root for root in ("src", ".", "lib") if all((original / root / each).exists() for each in files)
        ]
        if not roots:
            name = origin.parent.name.partition("-")[0]
            yield f"{name} is installed as a built copy: a step must install it again to test its code"
            continue
        for name in files:
            remove(packages / name)
        for folder in {packages / name.partition("/")[0] for name in files if "/" in name}:
            if not any(folder.rglob("*.py")):  # else it is a namespace that other packages share
                remove(folder)
        path_file.write_bytes(bytes(project / roots[0]) + b"\n")
        record.write_bytes(os.fsencode(f"{listed.rstrip()}\n{own_row}"))


def uninstall(environment: Path, names: Collection[str]) -> Iterator[str]:
    """Remove the packages with these normalized names, but not the installers. Yields each name."""
    for record in list(environment.glob(f"{_SITE_PACKAGES}/*.dist-info/RECORD")):
        name, packages = normalized(record.parent.name.partition("-")[0]), record.parents[1].resolve()
        if name not in names or name in ("pip", "setuptools", "uv"):
            continue
        rows = csv.reader(os.fsdecode(record.read_bytes()).splitlines())
        files = [Path(os.path.realpath(packages / row[0])) for row in rows if row]
        for file in files:
            if file.is_relative_to(environment.resolve()):
                remove(file)
        # Python would import a folder that is left as an empty package.
        for folder in {
            packages / each.relative_to(packages).parts[0] for each in files if packages in each.parents
        }:
            if not any(folder.rglob("*.py")):
                remove(folder)
        yield name


def _installed_folder(direct_url: Path) -> Path | None:
    """The folder that a package was built from (PEP 610), unless it is editable."""
    try:
        origin = json.loads(direct_url.read_bytes())
        if not origin["dir_info"].get("editable") and direct_url.with_name("RECORD").exists():
            return Path(unquote(urlsplit(origin["url"]).path))
    except (ValueError, KeyError):
        pass
    return None


def _is_code(name: str, metadata: str) -> bool:
    return not name.startswith(("/", "../", f"{metadata}/")) and not name.endswith(".pyc")


def _points_at_project(environment: Path, relocation: Relocation) -> bool:
    for pattern in ("*.pth", "*.egg-link", "__editable__*.py", "*.dist-info/direct_url.json"):
        for path in environment.glob(f"{_SITE_PACKAGES}/{pattern}"):
            for line in os.fsdecode(path.read_bytes()).splitlines():
                if relocation.text(line) != line or relocation.path(line) != line:
                    return True
    return False
