"""Splitting a manifest into its settings of the tests and the rest, for each file format.

If a file cannot be split, all of it counts as tests, since that hides nothing.
"""

import json
import re
import tomllib
from collections.abc import Callable
from functools import partial
from typing import Any

from runner.languages.language import Parts, Splitter

_TOML_HEADER = r"\[\[? *([\w.\"' -]+?) *\]\]? *(#.*)?"


def json_splitter(*keys: str) -> Splitter:
    return Splitter(partial(_split_json, keys), _join_json)


def toml_splitter(*tables: str) -> Splitter:
    """Each table is given by its dotted name."""
    return Splitter(partial(_split_toml, [table.split(".") for table in tables]))


def ini_splitter(header_pattern: str) -> Splitter:
    return Splitter(partial(_split_ini, header_pattern))


def _split_json(keys: tuple[str, ...], text: str) -> Parts:
    try:
        document = json.loads(text or "{}")
        tests = {key: value for key, value in document.items() if key in keys}
        code = {key: value for key, value in document.items() if key not in keys}
        return Parts(json.dumps(code, indent=2), json.dumps(tests, indent=2) if tests else "")
    except (ValueError, RecursionError, AttributeError):
        return Parts("", text)


def _join_json(parts: Parts) -> str:
    if not parts.code or not parts.tests:
        return f"{parts.code}{parts.tests}\n"
    try:
        return json.dumps(json.loads(parts.code) | json.loads(parts.tests), indent=2) + "\n"
    except (ValueError, TypeError):
        return parts.tests


def _split_toml(tables: list[list[str]], text: str) -> Parts:
    def starts_tests(line: str) -> bool | None:
        header = re.fullmatch(_TOML_HEADER, line.strip()[:300])
        if header is None:
            return None
        keys = [key.strip("\"' ") for key in header[1].split(".")]
        return any(keys[: len(table)] == table for table in tables)

    parts = _split_sections(text, starts_tests)
    try:
        rest = tomllib.loads(parts.code)
    except (ValueError, RecursionError):
        return Parts("", text)
    # Dotted keys and inline tables can put the same settings under any header.
    if any(_has_table(rest, table) for table in tables):
        return Parts("", text)
    return parts


def _has_table(document: Any, keys: list[str]) -> bool:
    for key in keys:
        if not isinstance(document, dict) or key not in document:
            return False
        document = document[key]
    return True


def _split_ini(header_pattern: str, text: str) -> Parts:
    def starts_tests(line: str) -> bool | None:
        return bool(re.match(header_pattern, line)) if line.startswith("[") else None

    return _split_sections(text, starts_tests)


def _split_sections(text: str, starts_tests: Callable[[str], bool | None]) -> Parts:
    """`starts_tests` gives None for a line that is no header."""
    code: list[str] = []
    tests: list[str] = []
    part = code
    for line in text.split("\n"):
        is_about_tests = starts_tests(line)
        if is_about_tests is not None:
            part = tests if is_about_tests else code
        part.append(line)
    return Parts("\n".join(code).strip(), "\n".join(tests).strip())
