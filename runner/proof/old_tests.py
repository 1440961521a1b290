"""The old tests on the new code, also where both stand in one file."""

from collections.abc import Mapping

from runner.languages import language_of
from runner.languages.language import Parts
from runner.proof.source import SourceFile
from runner.suites.change import Layout, SplitChange
from runner.suites.raw_runs import PlannedRun
from runner.suites.record import Combination


def edited_examples(change: SplitChange, path: str) -> dict[str, tuple[str, str]]:
    """The old and the new text of documentation that runs as a test, by the name of what it describes."""
    old, new = (SourceFile.parse(path, read(path)) for read in (change.old_text, change.new_text))
    if old is None or new is None:
        return {}
    before, after = old.syntax.examples(old.root), new.syntax.examples(new.root)
    return {name: (text, after[name]) for name, text in before.items() if after.get(name, text) != text}


class OldTests:
    def __init__(self, change: SplitChange) -> None:
        self._change = change

    def layout(self, written: Mapping[str, str]) -> Layout:
        """`written` has marked or faulty forms of some new files."""
        change = self._change
        plain = change.layout(PlannedRun(Combination.OLD_TESTS))
        with_examples = {path: change.new_text(path) for path in change.code if edited_examples(change, path)}
        own = {
            path: self._with_old_tests(path, text) for path, text in (with_examples | dict(written)).items()
        }
        return Layout(plain.old_paths, plain.written | own)

    def _with_old_tests(self, path: str, text: str) -> str:
        if path not in self._change.paths:
            return text
        if splitter := language_of(path).inline_tests:
            old = splitter.split(self._change.old_text(path))
            return splitter.join(Parts(splitter.split(text).code, old.tests))
        for old_example, new_example in edited_examples(self._change, path).values():
            text = text.replace(new_example, old_example)
        return text
