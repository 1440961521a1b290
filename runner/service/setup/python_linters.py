"""A Python project's linters and type checkers, with the arguments that the project itself gives them."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from runner.service.setup.project_files import ProjectFiles, table
from runner.service.setup.toolchains import LINT, TYPES


class Linter(Struct, frozen=True):
    package: str
    verifier: str
    start: str  # of the command, as a project writes it
    options: str  # that the gate needs
    settings: tuple[str, ...]  # files of its own


_LINTERS = (
    Linter("ruff", LINT, "ruff check", "--no-fix", ("/ruff.toml", "/.ruff.toml")),
    Linter("flake8", LINT, "flake8", "--extend-exclude .venv", ("/.flake8",)),
    # Where a long message is wrapped depends on the length of its place.
    Linter("mypy", TYPES, "mypy", "--no-pretty", ("/mypy.ini", "/.mypy.ini")),
    Linter("pyright", TYPES, "pyright", "", ("/pyrightconfig.json",)),
)
_COMMAND_FILES = (
    "/tox.ini",
    "/Makefile",
    "/justfile",
    "/scripts/check*",
    "/scripts/lint*",
    "/.github/workflows/",
)
_BEFORE_PROGRAM = (
    r"(?:commands *=|- |run:|[@\s]|(?:uv|poetry|pdm) run(?: --?[\w=-]+)*|python3? -m|\$[({]\w+[)}]/?)*+"
)
# They fix files, hide a failure, or are for another reader.
_DROPPED = re.compile(
    r"--(?:fix|unsafe-fixes|exit-non-zero-on-fix|pretty|output-format=.*|format=.*)|\{posargs\}"
)
_NOT_A_CHECK = re.compile(r"--(?:exit-zero|version|diff|watch|verifytypes|install-types)\b|[$;&|<>`{}\\]")


def used_linters(files: ProjectFiles) -> Iterator[tuple[Linter, str]]:
    """Each that the project runs or has settings for, with its command."""
    lines = list(_command_lines(files))
    for linter in _LINTERS:
        arguments = _own_arguments(linter, lines, files)
        if arguments is None and not _has_settings(linter, files):
            continue
        if not arguments and linter.package == "mypy":
            arguments = _paths_for_mypy(files)
        yield linter, " ".join(filter(None, [linter.start, linter.options, shlex.join(arguments or ())]))


def _has_settings(linter: Linter, files: ProjectFiles) -> bool:
    in_ini = f"[{linter.package}]" in files.text("setup.cfg") + files.text("tox.ini")
    return (
        in_ini or files.has(*linter.settings) or linter.package in table(files.toml("pyproject.toml"), "tool")
    )


def _own_arguments(linter: Linter, lines: list[str], files: ProjectFiles) -> list[str] | None:
    """A project may never have linted its other files. None if no plain command runs the linter."""
    for line in lines:
        found = re.fullmatch(rf"{_BEFORE_PROGRAM}{linter.start}((?: .*)?)", line.rstrip())
        if not found:
            continue
        text = re.sub(r"\{(?:pos)?args:([^{}]*)\}", r"\1", found[1])
        text = re.sub(r"(--(?:output-)?format) ", r"\1=", text)
        try:
            words = [word for word in shlex.split(text, comments=True) if not _DROPPED.fullmatch(word)]
        except ValueError:
            continue
        # A list of requirements has such lines too, and a job may run in another folder.
        has_paths = any(word.startswith("-") or (files.root / word).exists() for word in words)
        if not any(_NOT_A_CHECK.search(word) or "*" in word for word in words) and (
            has_paths or _is_command(line, words)
        ):
            return words
    return None


def _is_command(line: str, words: list[str]) -> bool:
    return not words and not re.fullmatch(r"[ -]*\w+ *", line)


def _command_lines(files: ProjectFiles) -> Iterator[str]:
    tool = table(files.toml("pyproject.toml"), "tool")
    for tasks in (
        files.toml("tox.toml"),
        *(tool.get(name) for name in ("tox", "hatch", "pdm", "poe", "taskipy")),
    ):
        yield from _commands_in(tasks, is_task=False)
    for name in files.matching(*_COMMAND_FILES):
        yield from (line[:500] for line in files.text(name).splitlines())


def _commands_in(value: Any, is_task: bool) -> Iterator[str]:
    """tox writes a command as a list of words, and the other task runners as text."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _commands_in(inner, is_task or key in ("commands", "scripts", "tasks"))
    elif isinstance(value, str) and is_task:
        yield f"run: {value}"
    elif isinstance(value, list) and is_task:
        for each in value:
            if isinstance(each, list):
                each = shlex.join(word for word in each if isinstance(word, str))
            yield from _commands_in(each, is_task)


def _paths_for_mypy(files: ProjectFiles) -> list[str]:
    """It has no default, unless its settings name some."""
    settings = table(files.toml("pyproject.toml"), "tool", "mypy")
    for name in ("mypy.ini", ".mypy.ini", "setup.cfg"):
        settings = settings | table(files.ini(name), "mypy")
    if {"files", "packages", "modules"} & settings.keys():
        return []
    if files.has("/src/**/*.py"):
        return ["src"]
    packages = [name.partition("/")[0] for name in files.matching("/*/__init__.py")]
    return [name for name in packages if not name.startswith(("test", "doc", "example"))] or ["."]
