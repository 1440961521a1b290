"""Where tools keep what they download or compile. A confined process may write there."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from runner.agents.state_folders import user_home

# Cargo's home also holds the user's programs and settings, so only these parts of it may be written.
_CARGO_FOLDERS = ("registry", "git")
_CARGO_LOCKS = (".package-cache", ".package-cache-mutate")


def user_cache(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("XDG_CACHE_HOME") or user_home(environ) / ".cache")


def tool_caches(environ: Mapping[str, str], workspace: Path) -> Iterator[Path]:
    """Those of the tools that are installed. They need not exist yet."""
    if sys.platform == "darwin":
        yield user_home(environ) / "Library/Caches"
    for programs, folders in _folders_by_program(environ).items():
        if _is_installed(programs, environ, workspace):
            yield from (Path(folder) for folder in folders if folder and os.path.isabs(folder))


def cargo_locks(environ: Mapping[str, str]) -> Iterator[Path]:
    """With these, a confined cargo takes turns with the user's own."""
    for lock in (_cargo_home(environ) / name for name in _CARGO_LOCKS):
        with contextlib.suppress(OSError):  # cargo is not installed
            lock.open("a").close()
            yield lock


def _folders_by_program(environ: Mapping[str, str]) -> dict[str, list[Path | str | None]]:
    home, cache, setting = user_home(environ), user_cache(environ), environ.get
    data = Path(setting("XDG_DATA_HOME") or home / ".local/share")
    state = Path(setting("XDG_STATE_HOME") or home / ".local/state")
    pnpm = home / "Library/pnpm" if sys.platform == "darwin" else data / "pnpm"
    poetry = Path(setting("POETRY_CACHE_DIR") or cache / "pypoetry")
    go = Path(setting("GOPATH", "").partition(os.pathsep)[0] or home / "go")
    return {
        "pip pip3 python python3": [setting("PIP_CACHE_DIR") or cache / "pip"],
        "uv": [setting("UV_CACHE_DIR") or cache / "uv"],
        "poetry": [poetry / "artifacts", poetry / "cache"],
        "npm": [setting("npm_config_cache") or setting("NPM_CONFIG_CACHE") or home / ".npm"],
        # If pnpm cannot write directly in its home, it takes that for another disk and starts a new store.
        "pnpm": [setting("PNPM_HOME") or pnpm, state / "pnpm", setting("npm_config_store_dir")],
        "yarn": [setting("YARN_CACHE_FOLDER"), setting("YARN_GLOBAL_FOLDER") or home / ".yarn/berry"],
        "bun": [setting("BUN_INSTALL_CACHE_DIR") or home / ".bun/install/cache"],
        "cargo": [_cargo_home(environ) / name for name in _CARGO_FOLDERS],
        "go": [go / "pkg", setting("GOMODCACHE"), setting("GOCACHE") or cache / "go-build"],
        "mvn mvnw": [home / ".m2/repository", home / ".m2/wrapper"],
        "gradle gradlew": [setting("GRADLE_USER_HOME") or home / ".gradle"],
    }


def _cargo_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CARGO_HOME") or user_home(environ) / ".cargo")


def _is_installed(programs: str, environ: Mapping[str, str], workspace: Path) -> bool:
    """A project may bring its own, as `mvnw` and `gradlew` are."""
    path = os.pathsep.join([environ.get("PATH", os.defpath), str(workspace)])
    return any(shutil.which(program, path=path) for program in programs.split())
