"""The files of a project, as detection reads them."""

import configparser
import json
import os
import re
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from runner.git.command import ask_git
from runner.model.caches import is_cache
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.globs import Globs


class ProjectFiles(Struct, frozen=True):
    root: Path
    names: tuple[str, ...]  # sorted, relative to the root, and without what git ignores

    @classmethod
    def read(cls, root: Path, environ: Mapping[str, str]) -> "ProjectFiles":
        listed = ask_git(root, environ, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        names = listed.split("\0")[:-1] or _walk(root)
        return cls(root, tuple(sorted(name for name in names if not any(map(is_cache, name.split("/"))))))

    def under(self, folder: str) -> "ProjectFiles":
        names = (name.removeprefix(f"{folder}/") for name in self._starting_with(f"{folder}/"))
        return ProjectFiles(self.root / folder, tuple(names))

    def matching(self, *globs: str) -> Iterator[str]:
        """The globs are in gitignore syntax: only one that starts with `/` is tied to the root."""
        for glob in globs:
            # Plain comparisons first, since a large repository has too many files to match each one.
            literals = re.split(r"\*\*/|[*?]|\[.*?\]", glob.removeprefix("/"))
            candidates = self._starting_with(literals[0]) if glob.startswith("/") else self.names
            longest, wanted = max(literals, key=len), Globs([glob])
            yield from (name for name in candidates if longest in name and name in wanted)

    def _starting_with(self, prefix: str) -> tuple[str, ...]:
        return self.names[bisect_left(self.names, prefix) : bisect_left(self.names, f"{prefix}\U0010ffff")]

    def has(self, *globs: str) -> bool:
        return any(self.matching(*globs))

    def text(self, name: str) -> str:
        path = self.root / name
        if not path.is_file():
            return ""
        return path.read_text("utf-8-sig", "replace")

    def toml(self, name: str) -> Json:
        return self._parsed(name, tomllib.loads)

    def json(self, name: str) -> Json:
        return self._parsed(name, json.loads)

    def ini(self, name: str) -> Json:
        return self._parsed(name, _parse_ini)

    def _parsed(self, name: str, parse: Callable[[str], object]) -> Json:
        text = self.text(name)
        if not text.strip():
            return {}
        try:
            return table(parse(text))
        except (ValueError, configparser.Error) as error:
            raise Refused(f"cannot tell how this project is tested: {self.root / name}: {error}") from None


def table(value: Any, *keys: str) -> Json:
    """The mapping under these keys. It is empty if there is none, or something else."""
    for key in keys:
        value = table(value).get(key)
    if isinstance(value, dict):
        return value
    return {}


def path_pattern(path: str) -> str:
    """The glob that matches this path and no other."""
    return "/" + re.sub(r"([][*?\\])", r"\\\1", path)


def _parse_ini(text: str) -> Json:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _walk(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not is_cache(name) and name != ".git"]
        for name in files:
            yield Path(folder, name).relative_to(root).as_posix()
