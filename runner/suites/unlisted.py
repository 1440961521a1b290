"""Edited tests, helpers and expected results that count as code.

The old tests run with the new version of all code, so no run shows what such an edit hides. Taking the file
for a test file would be worse: if it is part of the product after all, no old test would see its new version.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from runner.languages import is_source, language_of
from runner.languages.file_kinds import is_test_configuration
from runner.suites.change import SplitChange, changed_lines
from runner.suites.facts import FileChange, excerpt

_HELPER = re.compile(r"(?:^|[/_.-])(?:test(?:ing|utils?|helpers?|lib|kit)?|assert(?:s|ions?)?)[/_.-]")
_NOT_DATA = re.compile(r"\.(?:md|rst|lock)$|(?:^|/)(?:\.|CHANGE|VERSION|requirements)|-lock\.")
_PART_OF_A_PATH = re.compile(r"""(?<=["'`/])[\w.-]+(?=["'`/])""")
_WORD = re.compile(r"\w[\w-]*")


def unlisted_test_files(change: SplitChange) -> Iterator[FileChange]:
    edited = [
        path
        for path in (*change.code, *change.mixed)
        if change.paths[path].in_old and not change.test_files.takes_out(path)
    ]
    yield from filter(None, (_edited_inner_tests(change, path) for path in edited))
    sources = {path for path in (*change.code, *change.mixed) if is_source(path)}
    # Without a change to other source, there is nothing to hide.
    candidates = [path for path in edited if len(sources) > (path in sources)]
    helpers = {path: {_module_name(path)} for path in candidates if is_source(path) and _HELPER.search(path)}
    data = {path: set(path.split("/")[-2:]) for path in candidates if _may_be_expected_result(change, path)}
    for path in (*_only_tests_name(change, helpers, _WORD), *_only_tests_name(change, data, _PART_OF_A_PATH)):
        yield FileChange(path, *changed_lines(change.old_text(path), change.new_text(path)))


def _edited_inner_tests(change: SplitChange, path: str) -> FileChange | None:
    """Inline tests that cannot be split from the code, such as those inside another module."""
    language = language_of(path)
    if language.inline_tests is None:
        return None
    old, new = (
        {
            (each.groups, each.name): each.text
            for each in language.find_tests(language.inline_tests.split(text).code)
        }
        for text in (change.old_text(path), change.new_text(path))
    )
    edited = [test for test in old if test in new and old[test].split() != new[test].split()]
    if not edited:
        return None
    old_text, new_text = (excerpt("\n".join(side[test] for test in edited)) for side in (old, new))
    return FileChange(path, old_text, new_text)


def _module_name(path: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name == language_of(path).folder_module else name


def _may_be_expected_result(change: SplitChange, path: str) -> bool:
    if is_source(path) or is_test_configuration(path) or _NOT_DATA.search(path):
        return False
    lost_lines, _ = changed_lines(change.old_text(path), change.new_text(path))
    return bool(lost_lines)


def _only_tests_name(change: SplitChange, names: dict[str, set[str]], mention: re.Pattern[str]) -> list[str]:
    """The files with a name in the old tests, and none in the old code. The change can edit neither."""
    wanted = set().union(*names.values())

    def mentioned(paths: Iterable[str]) -> set[str]:
        return {name for path in paths for name in mention.findall(change.old_text(path)) if name in wanted}

    sources = (
        [path for path in change.old_files.paths if is_source(path) and path not in names] if names else []
    )
    in_tests = mentioned(path for path in sources if path in change.test_files)
    if not in_tests:
        return []
    in_code = mentioned(path for path in sources if path not in change.test_files)
    return [path for path, own in names.items() if own & in_tests and not own & in_code]
