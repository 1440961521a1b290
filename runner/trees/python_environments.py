"""Python environments that hold the project in some other way than a `.venv` with an editable install."""

import base64
import csv
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from runner.trees.files import remove
from runner.trees.relocation import Relocation

_SITE_PACKAGES = "lib/*/site-packages"


def outside_environments(environ: Mapping[str, str], relocation: Relocation) -> list[Path]:
    """The virtual environments in use that lie outside the project, and that it is installed in."""
    folders = [os.path.dirname(each) for each in environ.get("PATH", "").split(os.pathsep)]
    synced = environ.get("UV_PROJECT_ENVIRONMENT", "")
    found = []
    for name in dict.fromkeys((synced, environ.get("VIRTUAL_ENV", ""), *folders)):
        is_outside = os.path.isabs(name) and relocation.path(name) == name
        if not is_outside or not os.path.isfile(os.path.join(name, "pyvenv.cfg")):
            continue
        if name == synced or _points_at_project(Path(name), relocation):
            found.append(Path(name))
    return found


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
        listed = os.fsdecode(record.read_bytes())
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
        path_file = packages / f"_{origin.parent.stem}.pth"
        path_file.write_bytes(bytes(project / roots[0]) + b"\n")
        remove(record)  # it may be a hard link
        record.write_bytes(os.fsencode(f"{listed.rstrip()}\n{path_file.name},,\n"))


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
