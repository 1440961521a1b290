"""Telling the kinds of file apart that git ignores: the user's settings, build output, and other data."""

import os
import re
from pathlib import Path, PurePosixPath

from runner.languages import is_source

_SETTINGS = re.compile(
    r"\.env.*|.*\.env|\.\w+rc|.*\.(pem|key|p12|pfx|crt|jks|keystore|tfvars|ini|properties)"
    r"|(.*[._-])?(local|settings?|config|secrets?|credentials?|keys?|instance)([._-].*)?(?<!\.log)",
    re.IGNORECASE,
)
_BUILD_FOLDERS = {
    *("dist", "build", "_build", "out", "target", "obj", "coverage", "htmlcov"),
    *(".next", ".nuxt", ".output", ".svelte-kit"),
}
# Other people's code, from package managers that leave no mark in their folders.
_VENDORED = re.compile(
    r"vendor|third[-_]party|deps|Pods|bower_components|\.bundle|\.yarn|\.pnp\..*|\.terraform"
)
_EXTENSION_MODULES = (".so", ".pyd", ".dylib", ".node")
_COMPILED = (
    *_EXTENSION_MODULES,
    ".o",
    ".a",
    ".dll",
    ".exe",
    ".class",
    ".jar",
    ".wasm",
    ".pyc",
    ".css",
    ".map",
)
# Installers write these from git's tags, so no change makes them stale.
_VERSION_FILE = re.compile(r"_*version_*\.py")


def is_settings(name: str) -> bool:
    """By the name of the file or folder itself."""
    return _SETTINGS.fullmatch(os.path.basename(name)) is not None


def is_vendored(name: str) -> bool:
    return any(map(_VENDORED.fullmatch, name.split("/")))


def is_in_build_folder(name: str) -> bool:
    return not _BUILD_FOLDERS.isdisjoint(name.split("/")[:-1])


def is_extension_module(name: str) -> bool:
    """One among the source files, where only an install builds it."""
    return name.endswith(_EXTENSION_MODULES) and not is_in_build_folder(name)


def is_from_installer(name: str) -> bool:
    """Whether an ignored file outside the package folders is one that an install writes."""
    is_metadata = ".egg-info/" in name or ".eggs/" in name or _VERSION_FILE.fullmatch(os.path.basename(name))
    return bool(is_metadata) or is_vendored(name) or is_extension_module(name)


def is_build_output(top: Path, entry: str, name: str) -> bool:
    """`entry` is the outermost path that git ignores: the file `name` itself, or a folder above it."""
    own, path = PurePosixPath(entry), top / name
    if entry != name and own.name in _BUILD_FOLDERS:
        return True
    if is_vendored(name) or ".egg-info/" in name or _VERSION_FILE.fullmatch(path.name):
        return False
    is_program = not path.suffix and not is_settings(name) and path.is_file() and os.access(path, os.X_OK)
    if not (is_source(name) or name.endswith(_COMPILED) or is_program):
        return False
    if is_settings(entry) or is_settings(own.parent.name):
        return entry == name and _has_source_beside(path)
    return True


def _has_source_beside(path: Path) -> bool:
    """As `config.ts` is for `config.js`."""
    beside = (each for each in path.parent.iterdir() if each != path)
    return any(each.stem == path.stem and is_source(each.name) for each in beside)
