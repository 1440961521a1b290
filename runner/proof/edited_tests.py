"""The old tests that a change edits or replaces in a way that could make them weaker."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from runner.languages import language_of
from runner.languages.language import Definition, outside_definitions
from runner.proof.old_tests import edited_examples
from runner.suites.cases import Case
from runner.suites.change import SplitChange
from runner.suites.locator import Locator
from runner.suites.renamed_names import rename

_WORD = re.compile(r"""\w+|[^\w\s"'`,;()]""")
_LITERAL = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|(?<![\w.])(\d[\w.]*)""")
# An added line with one of these may keep the checks after it from running, or from failing.
_ESCAPE = re.compile(
    r"(?i)\b(?:return|continue|break|if|try|with|defer|skip\w*)\b|mock|patch|spy|stub|[^=!<>]=[^=]"
)


class TestEdit(Struct, frozen=True):
    __test__ = False  # pytest would otherwise collect this class by its name

    path: str
    old: Definition
    new: Definition | None  # None if other tests take its place
    is_example: bool = False

    @property
    def lost_lines(self) -> str:
        kept = {line.strip() for line in self.new.text.split("\n")} if self.new else set()
        return "\n".join(line for line in self.old.text.split("\n") if line.strip() not in kept)

    def keeps_its_values(self, change: SplitChange) -> bool:
        """As when a table is split into tests, or tests are joined into a table."""
        old_lines = Counter(change.old_text(self.path).split("\n"))
        old_lines.subtract(self.old.text.split("\n"))
        added = "\n".join((Counter(change.new_text(self.path).split("\n")) - old_lines).elements())
        values = {each for each in _literals(self.old.text) if each != self.old.name}
        # A table also has a string that names its columns.
        values = {each for each in values if not _names_variables(each, self.old.text)}
        return bool(values) and values <= _literals(added)


def cases_of(
    edits: Iterable[TestEdit], cases: Iterable[Case], locator: Locator, old: bool
) -> dict[TestEdit, list[Case]]:
    """The cases of each edit's new form, or of its `old` one. `locator` is of that side."""
    by_place: dict[tuple[str, int], list[Case]] = {}
    for case in cases:
        source = locator.locate(case)
        by_place.setdefault((source.file, source.line), []).append(case)
    found = {}
    for edit in edits:
        definition = edit.old if old else edit.new
        if edit.is_example:  # it has no definition, so only its file is known
            own = [case for case in by_place.get((edit.path, 0), ()) if case.name.endswith(edit.old.name)]
        else:
            own = by_place.get((edit.path, definition.line), []) if definition else []
        if own:
            found[edit] = own
    return found


def _literals(text: str) -> set[str]:
    return {"".join(groups) for groups in _LITERAL.findall(text)}


def _names_variables(literal: str, test: str) -> bool:
    code = set(re.findall(r"[^\W\d]\w*", _LITERAL.sub("", test)))
    return bool(literal) and code.issuperset(re.split(r", *", literal))


def find_edits(change: SplitChange) -> list[TestEdit]:
    paths = [*change.tests, *change.mixed]
    old_texts, new_texts = (
        {_words(change, path, test.text) for path in paths for test in side.definitions(path)}
        for side in (change.old_locator, change.new_locator)
    )
    found = []
    for path in paths:
        old, new = change.old_locator.definitions(path), change.new_locator.definitions(path)
        by_name = {(test.groups, test.name): test for test in new}
        has_added = any(_words(change, path, test.text) not in old_texts for test in new)
        changed_names = _changed_support(change, path, old, new)
        for test in old:
            successor = by_name.get((test.groups, test.name))
            if _words(change, path, test.text) in new_texts:
                is_edited = successor is not None and not changed_names.isdisjoint(_WORD.findall(test.text))
            else:
                is_edited = not _only_grows(test.text, successor.text) if successor else has_added
            if is_edited:
                found.append(TestEdit(path, test, successor))
    return [*found, *(edit for path in change.code for edit in _example_edits(change, path))]


def _words(change: SplitChange, path: str, text: str) -> tuple[str, ...]:
    """Equal for texts that differ only in layout, quotes, comments and renamed names."""
    comments = tuple(start for start in language_of(path).comment_starts if start != "*")
    lines = [line for line in text.split("\n") if not line.lstrip().startswith(comments)]
    return tuple(_WORD.findall(rename("\n".join(lines), change.renames)))


def _only_grows(old: str, new: str) -> bool:
    """Whether it keeps every line, and gains only checks, rows of a table, or lines at its end."""
    waiting = [line.rstrip() for line in reversed(old.split("\n")) if line.strip()]
    for line in new.split("\n"):
        if waiting and line.rstrip() == waiting[-1]:
            waiting.pop()
        elif any(re.search(r"\w", each) for each in waiting) and _ESCAPE.search(_LITERAL.sub("", line)):
            return False
    return not waiting


def _changed_support(
    change: SplitChange, path: str, old: list[Definition], new: list[Definition]
) -> set[str]:
    """The helpers, constants and tables of a test file that have lost or changed a line."""
    language = language_of(path)
    before, after = change.old_text(path), change.new_text(path)
    if language.inline_tests and path not in change.test_files:
        return set()
    kept = {_words(change, path, line) for line in outside_definitions(after, new).split("\n")}
    found, owner = set(), set[str]()
    for line in outside_definitions(before, old).split("\n"):
        owner = language.defined_names(line) or owner
        if language.words_without_imports(line) and _words(change, path, line) not in kept:
            found |= owner
    return found


def _example_edits(change: SplitChange, path: str) -> Iterator[TestEdit]:
    for name, (old, new) in edited_examples(change, path).items():
        if not _only_grows(old, new):
            line = change.new_text(path).partition(new)[0].count("\n") + 1
            yield TestEdit(
                path, Definition(name, (), line, old), Definition(name, (), line, new), is_example=True
            )
