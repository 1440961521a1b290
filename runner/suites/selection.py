"""Which tests the runs in copies can leave out, because the ordinary run has shown all that they can.

A narrowed run names the tests that it leaves out, and never those that it runs. So a test that only the old
tree has runs without anyone knowing of it in advance.
"""

import posixpath
import re
from collections.abc import Sequence
from itertools import dropwhile

from runner.languages import is_source, language_of
from runner.suites.cases import Case, Result, without_parameters
from runner.suites.change import SplitChange
from runner.suites.facts import ChangeFacts, FileChange

_ASSIGNED_OBJECT = re.compile(
    r"(?m)^[ \t]*(?:del(?:ete)? +)?(\w+)(?:\.\w+|\[[^]\n]*\])+ *(?:[-+|]?=[^=]|;?$)"
)
_CHANGED_OBJECT = re.compile(
    r"(?<![\w.])(\w+)(?:\.\w+|\[[^]\n]*\])*"
    r"\.(?:append|extend|insert|update|setdefault|add|pop|popitem|remove|discard|clear|push|splice|set)\("
)
_SETTER = re.compile(
    r"(?<![\w.])(?=(\w+))(?:\w+\.)*(?:set|use|enable|disable|configure|(?:un)?register|(?:de)?activate|install)"
    r"(?:[A-Z_]\w*)?\("
)
_TOP_LEVEL_NAME = re.compile(r"(?m)^(?:export +)?(?:(?:class|const|let|var|def|function) +)?(\w+)")
_GLOBAL = re.compile(r"(?m)^[ \t]+global +\w")
_SHORTEST_NAME = 6  # a task may have a shorter one by chance
_SPARE_SECONDS, _SPARE_SHARE = 5.0, 0.15  # of the ordinary run's time, for `later_tests`
_ALIAS = re.compile(r"\b(\w+) *= *(\w+)(?:\.\w+)*;?$", re.MULTILINE)


def unaffected_tests(change: SplitChange, facts: ChangeFacts, ordinary: Sequence[Case]) -> frozenset[str]:
    """The ids of the tests that passed, and whose files the change leaves alone. See also `later_tests`."""
    if not facts.code_changed and may_leave_state(change, facts):
        return frozenset()  # no run of the old tests on the new code will have the later ones
    old, new = change.old_locator, change.new_locator
    reported = {path for case in ordinary for path in (new.file_of(case), new.running_file(case))}
    files = _affected_files(change, facts, reported)
    if files is None:
        return frozenset()
    if any(path not in reported and change.new_text(path) for path in files):
        return frozenset()  # what looks like a test in it is a helper, or data that another test reads
    # Most runners leave tests out by name, which would also hit an affected test of the same name.
    names = {test.name for path in files for side in (old, new) for test in side.definitions(path)}
    found = set()
    for case in ordinary:
        if case.result is Result.PASSED:
            source = new.locate(case)
            is_affected = source.file in files or source.name in names or new.running_file(case) in files
            if source.file and not is_affected:
                found.add(case.id)
    return frozenset(found)


def later_tests(
    change: SplitChange, ordinary: Sequence[Case], unaffected: frozenset[str], seconds: float
) -> frozenset[str]:
    """The unaffected tests that ran after an affected one, and so may have met what that left behind.

    No reading of the source can rule that out. So they run with the old test files too, the quickest
    files first, as far as they fit into a small part of the `seconds` that the ordinary run took.
    """
    locator = change.new_locator
    changed = {*change.tests, *change.mixed}
    later = dropwhile(lambda case: locator.file_of(case) not in changed, ordinary)
    by_file: dict[str, list[Case]] = {}
    for case in later:
        if case.id in unaffected:
            by_file.setdefault(locator.running_file(case) or locator.file_of(case), []).append(case)
    # Some reports have no times, and none has the time that it takes to load a test.
    unreported = max(0, seconds - sum(case.seconds for case in ordinary)) / len(ordinary)
    costs = {file: sum(case.seconds + unreported for case in own) for file, own in by_file.items()}
    spare, found = max(_SPARE_SECONDS, _SPARE_SHARE * seconds), []
    for file in sorted(costs, key=costs.__getitem__):
        spare -= costs[file]
        if spare >= 0:
            found += [case.id for case in by_file[file]]
    return frozenset(found)


def _affected_files(change: SplitChange, facts: ChangeFacts, reported: set[str]) -> set[str] | None:
    """The changed test files and those that use them. None if the change may affect every test."""
    sources = [path for path in change.new_files.paths if is_source(path) and path in change.test_files]
    affected = set()
    for file in facts.test_files:
        if owners := _owners_of_snapshot(file.path, sources):
            affected.update(owners)
        elif not file.defines_tests or _changes_shared_helpers(file):
            return None
        else:
            affected.add(file.path)
    texts = {path: change.new_text(path) for path in sources if path not in affected}
    unread = list(affected)
    while unread:
        # A test function often has the name of another test file.
        mention = re.compile(rf"(?<!def )\b{re.escape(_stem(unread.pop()))}\b")
        for path in [path for path, text in texts.items() if mention.search(text)]:
            if path not in reported:
                return None  # a helper, which any test may use
            del texts[path]
            affected.add(path)
            unread.append(path)
    return affected


def _owners_of_snapshot(path: str, sources: Sequence[str]) -> list[str]:
    """The test file beside a `__snapshots__` folder that a file in that folder is named after."""
    folder, name = posixpath.split(path)
    if posixpath.basename(folder) != "__snapshots__":
        return []
    beside = [each for each in sources if posixpath.dirname(each) == posixpath.dirname(folder)]
    return [each for each in beside if _stem(name) in (posixpath.basename(each), _stem(each))]


def _changes_shared_helpers(file: FileChange) -> bool:
    is_edited = file.support_changed or bool(file.old_support and not file.new)
    return is_edited and language_of(file.path).shares_test_helpers


def may_leave_state(change: SplitChange, facts: ChangeFacts) -> bool:
    """Whether a changed test may leave something behind that makes a test in another file pass."""
    if facts.test_files and any(_adds_shared_state(change, path) for path in change.code if is_source(path)):
        return True  # any call from a changed test may
    return any(_changes_shared_state(change, file) for file in facts.test_files if file.defines_tests)


def _changes_shared_state(change: SplitChange, file: FileChange) -> bool:
    language = language_of(file.path)
    source = change.new_text(file.path)
    added = change.added_test_lines(file.path)
    if re.search(language.shared_state_pattern, added, re.MULTILINE):
        return True
    shared = set(re.findall(r"\w+", language.imports(source)))
    shared |= {alias for alias, name in _ALIAS.findall(source) if name in shared}
    return not shared.isdisjoint([*_objects_changed_by(added), *_SETTER.findall(added)])


def _adds_shared_state(change: SplitChange, path: str) -> bool:
    """Whether the new lines of a code file keep something from one call to the next."""
    source = change.new_text(path)
    old_lines = set(change.old_text(path).split("\n"))
    added = "\n".join(line for line in source.split("\n") if line[:1].isspace() and line not in old_lines)
    shared = {"cls", *_TOP_LEVEL_NAME.findall(source), *re.findall(r"\w+", language_of(path).imports(source))}
    return bool(_GLOBAL.search(added)) or not shared.isdisjoint(_objects_changed_by(added))


def _objects_changed_by(lines: str) -> list[str]:
    return [*_ASSIGNED_OBJECT.findall(lines), *_CHANGED_OBJECT.findall(lines)]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def is_untouched(change: SplitChange, facts: ChangeFacts, task: str, case: Case) -> bool:
    """Whether the test is unedited, and the task does not name it."""
    new = change.new_locator.locate(case)
    names = [new.name or without_parameters(case.name), posixpath.basename(new.file)]
    if any(
        len(name) >= _SHORTEST_NAME and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", task) for name in names
    ):
        return False
    return is_unedited(change, facts, case)


def is_unedited(change: SplitChange, facts: ChangeFacts, case: Case) -> bool:
    """Whether the test, and the helpers in its file, are as the old tree has them."""
    old, new = change.old_locator.locate(case), change.new_locator.locate(case)
    changed = {file.path: file for file in facts.test_files}
    if new.text:
        same_support = new.file not in changed or not changed[new.file].support_changed
        return old.text.split() == new.text.split() and same_support
    return new.file not in changed if new.file else not changed
