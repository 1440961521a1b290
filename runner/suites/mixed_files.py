"""Files that hold both product and tests: manifests, and Rust source with a `#[cfg(test)]` module.

To run old tests on new code, such a file needs the tests' part of one version and the rest of the other.
Taking it whole would either keep a new test script, or undo a new dependency or version number.
"""

import json
import posixpath
import re
import tomllib
from typing import Any, NamedTuple

from runner.suites.definitions import code_lines

_PACKAGE_KEYS = ("scripts", "jest", "jest-junit", "mocha", "ava", "tap", "vitest", "nyc", "c8", "jasmine")
# The tables about tests, each as its path of keys.
_TOML_TABLES = {
    "pyproject.toml": (
        *(("tool", name) for name in ("pytest", "pytest_env", "coverage", "tox", "poe", "taskipy")),
        *(("tool", "hatch", "envs"), ("tool", "pdm", "scripts")),
    ),
    "Cargo.toml": (("test",), ("dev-dependencies",), ("profile", "test")),
}
_INI_SECTIONS = re.compile(r"\[(tool:pytest|pytest|coverage:.*|tox:.*|testenv.*|aliases)\]")
_HEADER = re.compile(r"\[\[? *([\w.\"' -]+?) *\]\]? *(#.*)?")
_TEST_ONLY = re.compile(r"#\[cfg\((?:all\()?test\b")


class Parts(NamedTuple):
    code: str
    tests: str


def is_mixed(path: str) -> bool:
    name = posixpath.basename(path)
    return name in (*_TOML_TABLES, "package.json", "setup.cfg") or name.endswith(".rs")


def split(path: str, text: str) -> Parts:
    """If the file cannot be split, all of it counts as tests, since that hides nothing."""
    name = posixpath.basename(path)
    if name.endswith(".rs"):
        return _split_rust(path, text)
    if name == "setup.cfg":
        return _split_ini(text)
    try:
        if name == "package.json":
            return _split_package(text)
        return _split_toml(text, _TOML_TABLES[name])
    except (ValueError, RecursionError, AttributeError):
        return Parts("", text)


def join(path: str, code: str, tests: str) -> str:
    if posixpath.basename(path) == "package.json" and code and tests:
        try:
            return json.dumps(json.loads(code) | json.loads(tests), indent=2) + "\n"
        except (ValueError, TypeError):
            return tests
    return f"{code}\n{tests}\n"


def _split_package(text: str) -> Parts:
    package = json.loads(text or "{}")
    tests = {key: value for key, value in package.items() if key in _PACKAGE_KEYS}
    code = {key: value for key, value in package.items() if key not in _PACKAGE_KEYS}
    return Parts(json.dumps(code, indent=2), json.dumps(tests, indent=2) if tests else "")


def _split_toml(text: str, tables: tuple[tuple[str, ...], ...]) -> Parts:
    code: list[str] = []
    tests: list[str] = []
    part = code
    for line in text.split("\n"):
        if header := _HEADER.fullmatch(line.strip()[:300]):
            keys = tuple(key.strip("\"' ") for key in header[1].split("."))
            part = tests if any(keys[: len(table)] == table for table in tables) else code
        part.append(line)
    parts = Parts("\n".join(code).strip(), "\n".join(tests).strip())
    # Dotted keys and inline tables can put the same settings under any header.
    rest = tomllib.loads(parts.code)
    if any(_has_table(rest, table) for table in tables):
        raise ValueError("settings of the tests stand outside their tables")
    return parts


def _has_table(document: Any, keys: tuple[str, ...]) -> bool:
    for key in keys:
        if not isinstance(document, dict) or key not in document:
            return False
        document = document[key]
    return True


def _split_ini(text: str) -> Parts:
    code: list[str] = []
    tests: list[str] = []
    part = code
    for line in text.split("\n"):
        if line.startswith("["):
            part = tests if _INI_SECTIONS.match(line) else code
        part.append(line)
    return Parts("\n".join(code).strip(), "\n".join(tests).strip())


def _split_rust(path: str, text: str) -> Parts:
    """The tests are the top-level items marked `#[test]` or `#[cfg(test)]`."""
    if "test" not in text:
        return Parts(text.rstrip(), "")
    lines = text.split("\n")
    code: list[str] = []
    tests: list[str] = []
    starts = [0]
    after_attribute = False
    for number, indent, line in code_lines(path, text):
        if indent == 0 and not line.startswith((")", "]", "}", "{", "where")):
            if not after_attribute:
                starts.append(number)
            after_attribute = line.startswith("#[") and not line.rstrip().endswith(("{", "}", ";"))
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        item = lines[start:end]
        # The comments at its end describe the next item.
        body = len(item)
        while body and (not item[body - 1].strip() or item[body - 1].startswith("//")):
            body -= 1
        if _is_rust_test("\n".join(item[:body])):
            tests += item[:body]
        else:
            code += item[:body]
        code += item[body:]
    return Parts("\n".join(code).rstrip(), "\n".join(tests))


def _is_rust_test(item: str) -> bool:
    head = re.split(r"[{;]", item[:2000], maxsplit=1)[0]
    if not head.startswith("#["):
        return False
    return "#[test]" in head or bool(_TEST_ONLY.search(head))
