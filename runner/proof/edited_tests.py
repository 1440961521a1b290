"""The old tests that a change edits or replaces in a way that could make them weaker."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from runner.languages import language_of
from runner.languages.language import Definition, outside_definitions
from runner.proof.old_tests import edited_examples
from runner.proof.source import SourceFile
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


class _TestFile:
    """One version of it. Its words leave out layout, quotes, comments and types, and have the new names."""

    def __init__(self, path: str, text: str, tests: list[Definition], renames: Mapping[str, str]) -> None:
        self.tests, self._language = tests, language_of(path)
        parsed = SourceFile.parse(path, text)
        self._text = rename(parsed.without_types() if parsed else text, renames)
        self._lines = self._text.split("\n")

    def words_of(self, test: Definition) -> tuple[str, ...]:
        return tuple(
            word for line in self._lines[test.line - 1 : test.last_line] for word in self._words(line)
        )

    def support(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each line of its helpers, constants and tables, with the name of the one that it belongs to."""
        owners: set[str] = set()
        for line in outside_definitions(self._text, self.tests).split("\n"):
            owners = self._language.defined_names(line) or owners
            if self._language.words_without_imports(line) and (words := self._words(line)):
                yield from ((owner, words) for owner in owners)

    def _words(self, line: str) -> tuple[str, ...]:
        comments = tuple(start for start in self._language.comment_starts if start != "*")
        return () if line.lstrip().startswith(comments) else tuple(_WORD.findall(line))


def find_edits(change: SplitChange) -> list[TestEdit]:
    paths = [path for path in (*change.tests, *change.mixed) if language_of(path).code]
    old = {
        path: _TestFile(path, change.old_text(path), change.old_locator.definitions(path), change.renames)
        for path in paths
    }
    new = {
        path: _TestFile(path, change.new_text(path), change.new_locator.definitions(path), {})
        for path in paths
    }
    old_words, new_words = (
        {file.words_of(test) for file in side.values() for test in file.tests} for side in (old, new)
    )
    found = []
    for path in paths:
        by_name = {(test.groups, test.name): test for test in new[path].tests}
        has_added = any(new[path].words_of(test) not in old_words for test in new[path].tests)
        lost_support = (
            set(old[path].support()) - set(new[path].support()) if path in change.test_files else set()
        )
        changed_helpers = {owner for owner, _ in lost_support}
        for test in old[path].tests:
            successor, words = by_name.get((test.groups, test.name)), old[path].words_of(test)
            if words in new_words:
                is_edited = successor is not None and not changed_helpers.isdisjoint(words)
            else:
                is_edited = not _only_grows(test.text, successor.text) if successor else has_added
            if is_edited:
                found.append(TestEdit(path, test, successor))
    return [*found, *(edit for path in change.code for edit in _example_edits(change, path))]


def _only_grows(old: str, new: str) -> bool:
    """Whether it keeps every line, and gains only checks, rows of a table, or lines at its end."""
    waiting = [line.rstrip() for line in reversed(old.split("\n")) if line.strip()]
    for line in new.split("\n"):
        if waiting and line.rstrip() == waiting[-1]:
            waiting.pop()
        elif any(re.search(r"\w", each) for each in waiting) and _ESCAPE.search(_LITERAL.sub("", line)):
            return False
    return not waiting


def _example_edits(change: SplitChange, path: str) -> Iterator[TestEdit]:
    for name, (old, new) in edited_examples(change, path).items():
        if not _only_grows(old, new):
            line = change.new_text(path).partition(new)[0].count("\n") + 1
            yield TestEdit(
                path, Definition(name, (), line, old), Definition(name, (), line, new), is_example=True
            )
