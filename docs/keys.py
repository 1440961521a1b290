"""Writes reference/keys.md from the schemas: uv run python docs/keys.py"""

import json
from collections.abc import Iterator
from pathlib import Path

from runner.document.schemas import schema
from runner.model.codec import Json

DOCUMENTS = ("pipeline", "formation", "court")
PAGE = Path(__file__).parent / "reference" / "keys.md"
INTRODUCTION = """# Keys

Generated from `schemas/` by `uv run python docs/keys.py`. `a[].b` is a key of a list's entries, and `a.*.b`
one of a mapping's values. `runner schema KIND` prints the same as JSON Schema.
"""


def page() -> str:
    pipeline, formation, court = (schema(kind)["properties"] for kind in DOCUMENTS)
    step = formation["stages"]["items"]["properties"]["steps"]["items"]["properties"]
    named = {"A step": step, "An agent": formation["agent"]["properties"]}
    everywhere = {key: part for key, part in pipeline.items() if part == formation.get(key)}
    with_agents = {
        key: part for key, part in formation.items() if part == court.get(key) and key not in everywhere
    }
    sections = {"Every kind": everywhere, "Formations and courts": with_agents}
    for title, keys in (("Pipelines", pipeline), ("Formations", formation), ("Courts", court)):
        sections[title] = {key: part for key, part in keys.items() if key not in everywhere | with_agents}
    lines = [INTRODUCTION]
    for title, keys in (sections | named).items():
        elsewhere = [each for each in named.values() if each is not keys]
        lines += [
            f"## {title}\n",
            "| Key | Default | Meaning |",
            "|---|---|---|",
            *_rows(keys, "", elsewhere),
            "",
        ]
    return "\n".join(lines)


def _rows(keys: Json, prefix: str, elsewhere: list[Json]) -> Iterator[str]:
    """Keys that have a section of their own, those of steps and agents, are listed only there."""
    listed = next((each for each in elsewhere if each.keys() <= keys.keys()), {})
    for key, part in keys.items():
        if key in listed:
            continue
        yield f"| `{prefix}{key}` | {_default(part)} | {part['description']}{_bounds(part)} |"
        for inner, mark in (
            (part, "."),
            (part.get("items"), "[]."),
            (part.get("additionalProperties"), ".*."),
        ):
            if isinstance(inner, dict) and "properties" in inner:
                yield from _rows(inner["properties"], f"{prefix}{key}{mark}", elsewhere)


def _default(part: Json) -> str:
    value = part.get("default", {})
    return "" if value in ({}, []) else f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _bounds(part: Json) -> str:
    if "enum" in part and not all(f"`{name}`" in part["description"] for name in part["enum"]):
        names = [name if isinstance(name, str) else json.dumps(name) for name in part["enum"]]
        return " One of " + ", ".join(f"`{name}`" for name in names if name.isascii()) + "."
    return f" From {part['minimum']} to {part['maximum']}." if part.get("maximum", 1e9) < 1e9 else ""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
