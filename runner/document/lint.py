"""Warnings about valid documents that will not do what their author expects."""

import re
from collections.abc import Container, Iterator

from runner.document.inputs import ENV_REFERENCE
from runner.document.schemas import child_schema
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.errors import Place, Problem

_SHELL_VARIABLE = re.compile(r"\$\{?([A-Z_][A-Z0-9_]*)")
_CHANGES_ITS_SHELL = re.compile(
    r"(?:(?:cd|pushd|export|unset)\s|(?:source|\.)\s+\S*activate$|\w+=\S*$)[^|>&]*", re.ASCII
)


def lint(item: Item, schema: Json | None, secrets: Container[str], name: str = "") -> Iterator[Problem]:
    """`name` is the key that `item` stands under."""
    if schema is None:
        return
    if isinstance(item.value, str):
        if schema.get("x-text") == "env":
            if name not in secrets and (message := _shell_syntax_in_value(name, item.value)):
                # Without the source line, which may hold a secret that nothing masks yet.
                yield Problem(Place(item.place.file, item.place.line, item.place.column), message)
        elif found := ENV_REFERENCE.search(item.value):
            message = f'{found[0]} is replaced only in `env` values. A command reads "${found[1]}".'
            yield Problem(item.place, message)
        elif (name == "cmd" or schema.get("x-shorthand") == "cmd") and _changes_only_its_shell(item.value):
            message = (
                "this has no effect on later steps, since each step has its own shell. Use `cwd` or `env`, "
                'or write NAME=value to "$FORMATION_ENV".'
            )
            yield Problem(item.place, message)
    for key, child in item.entries.items():
        yield from lint(child, child_schema(schema, key), secrets, key)
    for child in item.items:
        yield from lint(child, schema.get("items"), secrets)


def _shell_syntax_in_value(name: str, value: str) -> str | None:
    unexpanded = f"no shell reads `env`, so {name} gets"
    if found := _SHELL_VARIABLE.search(value):
        return (
            f"{unexpanded} the text ${found[1]}. For that variable's value, write ${{{{ env.{found[1]} }}}}."
        )
    if value.startswith("~/") or ":~/" in value:
        return f"{unexpanded} a literal ~. For the home folder, write ${{{{ env.HOME }}}}."
    if "$(" in value:
        return f'{unexpanded} the text $(…). Run the command in a step that writes to "$FORMATION_ENV".'
    return None


def _changes_only_its_shell(cmd: str) -> bool:
    lines = [line for line in cmd.split("\n") if not line.lstrip().startswith("#")]
    commands = [part.strip() for line in lines for part in re.split("&&|;", line) if part.strip()]
    return bool(commands) and all(map(_CHANGES_ITS_SHELL.fullmatch, commands))
