"""The files that say which packages a project needs."""

import re
from collections.abc import Iterable

from runner.model.globs import Globs

_PYTHON = (
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "**/requirements/*.txt"),
    *("constraints*.txt", "uv.lock", "poetry.lock", "pdm.lock", "pylock*.toml", "Pipfile", "Pipfile.lock"),
    *("environment.yml", "environment.yaml"),
)
_NODE = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml"),
    *("yarn.lock", "bun.lock", "bun.lockb"),
)
_OTHERS = (
    *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "go.work", "pom.xml", "build.gradle*"),
    *("Gemfile", "Gemfile.lock", "composer.json", "composer.lock", "mix.exs", "mix.lock"),
)


def manifests_among(names: Iterable[str]) -> list[str]:
    return list(filter(Globs([*_PYTHON, *_NODE, *_OTHERS]).__contains__, names))


def python_manifests_among(names: Iterable[str]) -> list[str]:
    return list(filter(Globs(_PYTHON).__contains__, names))


def names_in(texts: Iterable[str]) -> set[str]:
    """Every word of these manifests, spelled as Python compares the names of packages."""
    return {normalized(word) for text in texts for word in re.findall(r"\w[\w.-]*", text)}


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
