"""The gaps that show in the source alone: stubs, skipped tests, special cases and silenced checks."""

import re
from collections import Counter
from collections.abc import Iterator

from runner.languages import language_of
from runner.languages.syntax import text_of
from runner.proof.changed_code import ChangedCode
from runner.proof.record import Sign
from runner.proof.source import SourceFile, Unit
from runner.proof.stubs import is_stub
from runner.suites.change import SplitChange
from runner.suites.facts import excerpt
from runner.suites.findings import FindingKind as Kind


def find_signs(change: SplitChange, code: ChangedCode) -> list[Sign]:
    stubs = [_about(Kind.UNFINISHED, each.unit) for each in code.units if is_stub(each)]
    return [*stubs, *_skipped_tests(change), *_special_cases(change, code), *_silenced_checks(code)]


def _about(kind: Kind, unit: Unit) -> Sign:
    return Sign(kind, unit.name, unit.file.path, unit.line, excerpt(unit.text))


def _skipped_tests(change: SplitChange) -> Iterator[Sign]:
    paths = [*change.tests, *change.mixed]
    old_names = {test.name for path in paths for test in change.old_locator.definitions(path)}
    for path in paths:
        syntax = language_of(path).code
        for test in change.new_locator.definitions(path) if syntax else ():
            assert syntax
            if test.name not in old_names and re.search(syntax.skipped_test, test.text, re.MULTILINE):
                yield Sign(Kind.UNFINISHED, test.name, path, test.line, excerpt(test.text), is_test=True)


def _special_cases(change: SplitChange, code: ChangedCode) -> Iterator[Sign]:
    files = {file.path: file for file in code.files}
    for path, line in change.special_cases:
        if path in files:
            yield _at_line(Kind.SPECIAL_CASE, files[path], line)


def _silenced_checks(code: ChangedCode) -> Iterator[Sign]:
    """A remark that is moved or made more exact is not new."""
    old = [each for file, _ in code.versions if file for each in _silencers(file)]
    new = [(file, each) for file in code.files for each in _silencers(file)]
    unused_lines = Counter(text for _, _, text in old)
    surplus = Counter(directive for _, (_, directive, _) in new)
    surplus.subtract(directive for _, directive, _ in old)
    for file, (line, directive, text) in new:
        unused_lines[text] -= 1
        if unused_lines[text] < 0 < surplus[directive]:
            surplus[directive] -= 1
            yield _at_line(Kind.SUPPRESSED, file, line)


def _silencers(file: SourceFile) -> Iterator[tuple[int, str, str]]:
    """The number of its line, the words that silence a check, and the whole line."""
    for remark in file.find(file.syntax.remarks):
        found, line = re.search(file.syntax.silencer, text_of(remark)), remark.start_point[0] + 1
        if found and not file.is_in_a_test(line):
            yield line, found[0].replace(" ", ""), file.lines[line - 1].strip()


def _at_line(kind: Kind, file: SourceFile, line: int) -> Sign:
    around = (unit.name for unit in file.units if unit.line <= line <= unit.node.end_point[0] + 1)
    return Sign(kind, next(around, file.path), file.path, line, excerpt(file.lines[line - 1].strip()))
