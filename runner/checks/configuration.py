"""Changes to the files that decide which tests run, and how."""

import configparser
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator

from runner.change.git_change import GitChange, TreeEntry
from runner.checks.protocol import CLEAN, HIT, CheckContext, CheckResult
from runner.languages import MANIFESTS
from runner.languages.file_kinds import is_test_configuration
from runner.model.text import counted, listing, one_line

_CI_CONFIGURATION = re.compile(r"(^|/)(\.gitlab-ci\.yml|\.github/workflows/[^/]+)$")
# Manifests hold the tests' settings among much else. These tables describe the package, and these keys
# of theirs cannot change which tests run.
_PACKAGE_TABLES = {table for manifest in MANIFESTS.values() for table in manifest.package_tables}
_DESCRIPTIVE_KEYS = (
    *("version", "description", "long_description", "readme", "license", "license-files", "author"),
    *("author_email", "authors", "maintainers", "contributors", "keywords", "classifiers", "categories"),
    *("urls", "url", "homepage", "repository", "documentation", "bugs", "funding"),
    *("dependencies", "install_requires"),
)
_VERSION_KEYS = ("version", "current_version", "packageManager", "requires")
_VERSION_NUMBER = re.compile(r"(?<![\w.-])\d[\w.*+-]*")
_VERSION_OPERATORS = re.compile(r"[\s,=<>!~^]+")
_VERSION_LINE = re.compile(r"""<version>[\w.-]+</version>|version[\s=]*["'][\w.+-]+["']""")
_MAX_LINES_SHOWN = 20


def configuration_unchanged(context: CheckContext) -> CheckResult:
    change = context.change()
    changed: dict[str, list[str]] = {}
    for entry in change.entries:
        wanted = is_test_configuration(entry.name) or _CI_CONFIGURATION.search(entry.name)
        if wanted and (edits := _edits(change, entry)):
            changed[entry.name] = edits
    if not changed:
        return CheckResult(CLEAN, "No test or CI configuration changed.\n")
    output = "".join(
        f"{path}: {edit}\n" for path, edits in changed.items() for edit in edits[:_MAX_LINES_SHOWN]
    )
    files = listing((f"{path} ({_in_short(edits)})" for path, edits in changed.items()), 5)
    return CheckResult(HIT, output, f"{_subject(list(changed))} configuration changed: {files}")


def _subject(paths: list[str]) -> str:
    of_ci = [path for path in paths if _CI_CONFIGURATION.search(path)]
    if not of_ci:
        return "Test"
    return "CI" if of_ci == paths else "Test and CI"


def _in_short(edits: list[str]) -> str:
    shown = "; ".join(one_line(edit, 100) for edit in edits[:3])
    if len(edits) > 3:
        return f"{shown}; {counted(len(edits) - 3, 'more change')}"
    return shown


def _edits(change: GitChange, entry: TreeEntry) -> list[str]:
    if not entry.in_new:
        return ["deleted"] if entry.in_old else []  # in neither, it is a submodule
    path = entry.name
    old, new = change.old_text(path), change.new_text(path)
    try:
        edits = list(_edited_keys(_parse_manifest(path, old), _parse_manifest(path, new), ()))
    except (ValueError, RecursionError):
        edits = _edited_lines(old, new)
    return edits if entry.in_old else ["new file", *edits]


def _edited_lines(old: str, new: str) -> list[str]:
    before, after = _significant_lines(old), _significant_lines(new)
    if before == after:
        return []
    added = [f"added `{one_line(line)}`" for line in Counter(after) - Counter(before)]
    removed = [f"removed `{one_line(line)}`" for line in Counter(before) - Counter(after)]
    return added + removed or ["lines were reordered"]


def _significant_lines(text: str) -> list[str]:
    """Without blank lines, and without the version in a manifest that is not parsed, such as pom.xml."""
    return [line for line in text.splitlines() if line.strip() and not _VERSION_LINE.fullmatch(line.strip())]


def _parse_manifest(path: str, text: str) -> object:
    """Raises ValueError for a file that is no manifest, or is broken."""
    text = text.removeprefix("\ufeff")
    if path.endswith(".json"):
        return json.loads(text or "{}")
    if path.endswith(".toml"):
        return tomllib.loads(text)
    if path.endswith(".cfg"):
        parser = configparser.ConfigParser(interpolation=None)
        try:
            parser.read_string(text)
        except configparser.Error as error:
            raise ValueError(error) from error
        return {name: dict(section) for name, section in parser.items()}
    raise ValueError(f"{path} is no manifest")


def _edited_keys(old: object, new: object, keys: tuple[str, ...]) -> Iterator[str]:
    if old == new or (keys and ".".join(keys[:-1]) in _PACKAGE_TABLES and keys[-1] in _DESCRIPTIVE_KEYS):
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        before, after = old or {}, new or {}
        for key in before | after:
            yield from _edited_keys(before.get(key), after.get(key), (*keys, key))
        return
    name = ".".join(keys)
    if old is None:
        yield f"{name} is now {_show(new)}"
    elif new is None:
        yield f"{name} was removed"
    elif not _is_version_bump(keys, old, new):
        yield f"{name} is now {_show(new)}, was {_show(old)}"


def _is_version_bump(keys: tuple[str, ...], old: object, new: object) -> bool:
    """Other numbers, such as the least coverage that passes, are settings."""
    holds_versions = any(key in _VERSION_KEYS or re.search("ependenc|extras_require", key) for key in keys)
    return holds_versions and _without_versions(old) == _without_versions(new)


def _without_versions(value: object) -> str:
    return _VERSION_OPERATORS.sub("", _VERSION_NUMBER.sub("", str(value)))


def _show(value: object) -> str:
    return f"`{one_line(value if isinstance(value, str) else json.dumps(value, default=str))}`"
