"""Where a document's text comes from: a file, a built-in, or a git commit."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from runner.document.parse import decode_text
from runner.document.shipped import folder_of
from runner.git.blobs import read_at_commit
from runner.git.command import GitError
from runner.model.errors import InvalidDocument, Place, Problem, Refused
from runner.model.text import for_system, suggestion

MAX_BYTES = 5 << 20
BUILTIN = "builtin:"


class Source(Struct, frozen=True):
    name: str  # as messages show it
    text: str
    path: Path | None  # None for a built-in


class Unreadable(Refused):
    pass


def builtin_names(package: str) -> list[str]:
    names = (entry.name for entry in folder_of(package).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def read_builtin(name: str) -> Source:
    packages = {
        known: package
        for package in ("runner.formations", "runner.edict_templates")
        for known in builtin_names(package)
    }
    if name not in packages:
        raise Unreadable(f"there is no built-in document '{name}'. {suggestion(name, packages)}")
    data = (folder_of(packages[name]) / f"{name}.yaml").read_bytes()
    return Source(BUILTIN + name, decode_text(name, data), None)


class Sources(Struct, frozen=True):
    directory: Path
    environ: Mapping[str, str]
    commit: str | None = None  # read files as this commit has them, not from the working tree
    builtins: Mapping[str, str] = {}  # texts that replace this release's, by name

    def read(self, name: str, beside: Source | None = None) -> Source:
        if name in self.builtins:
            return Source(name, self.builtins[name], None)
        if name.startswith(BUILTIN):
            return read_builtin(name.removeprefix(BUILTIN))
        if beside:
            name = os.path.normpath(os.path.join(os.path.dirname(beside.name), name))
        return self.read_path(name)

    def read_path(self, name: str) -> Source:
        path = Path(os.path.abspath(self.directory / for_system(name)))
        data = self._from_git(name, path) if self.commit else read_file(name, path)
        if len(data) > MAX_BYTES:
            message = f"the file is larger than the limit of {MAX_BYTES >> 20} MiB"
            raise InvalidDocument([Problem(Place(name), message)])
        return Source(name, decode_text(name, data), path)

    def _from_git(self, name: str, path: Path) -> bytes:
        assert self.commit
        try:
            found = read_at_commit(self.commit, path, self.directory, self.environ)
        except GitError as error:
            raise Unreadable(f"cannot read {name} from commit {self.commit}: {error}") from None
        return read_file(name, found) if isinstance(found, Path) else found


def read_file(name: str, path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"cannot read {name}: {error.strerror}") from None
