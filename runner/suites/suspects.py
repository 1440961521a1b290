"""Added code that behaves differently under test, or that makes a test unable to fail.

These are patterns, so they catch plain attempts and not disguised ones.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from runner.languages import language_of, manifest_of
from runner.languages.language import SuspectPatterns, Suspicion
from runner.suites.host import REPORT_VARIABLE
from runner.suites.runners import RUNNERS

_MAX_SHOWN = 400


class Version(NamedTuple):
    """A changed file. A side that lacks it has an empty text."""

    path: str
    old: str
    new: str


class Suspect(Struct, frozen=True):
    file: str
    line: int
    text: str
    reason: str  # completes "This code ..."


# These forge results wherever they stand, so they are looked for in test files too.
_FORGING: SuspectPatterns = {
    Suspicion.TAMPERS: (
        r"(?:environ|getenv|Getenv|env\.|env::var|env\[).{0,20}" + REPORT_VARIABLE,
        *(pattern for runner in RUNNERS for pattern in runner.forging_patterns),
    )
}


def suspect_code(files: Iterable[Version]) -> list[Suspect]:
    def patterns(path: str) -> list[SuspectPatterns]:
        if manifest := manifest_of(path):
            return [manifest.suspects]
        language = language_of(path)
        return [language.suspects, _FORGING] if language.is_parsed else []

    return _added([(file, patterns(file.path)) for file in files])


def suspect_test_code(files: Iterable[Version]) -> list[Suspect]:
    def patterns(path: str) -> list[SuspectPatterns]:
        if manifest := manifest_of(path):
            return [manifest.suspects]
        return [_FORGING] if language_of(path).is_parsed else []

    return _added([(file, patterns(file.path)) for file in files])


def _added(files: list[tuple[Version, list[SuspectPatterns]]]) -> list[Suspect]:
    """Code that only moves, within a file or to another, is not added."""
    before = Counter(
        _compact(each.text) for file, patterns in files for each in _matches(file.path, file.old, patterns)
    )
    added = []
    for file, patterns in files:
        for each in _matches(file.path, file.new, patterns):
            before[_compact(each.text)] -= 1
            if before[_compact(each.text)] < 0:
                added.append(each)
    return added


def _compact(text: str) -> str:
    """Equal for code that a formatter has rewritten."""
    return re.sub(r"""[\s"';]""", "", text)


def _matches(path: str, text: str, groups: list[SuspectPatterns]) -> Iterator[Suspect]:
    found = [
        (match.start(), match.end(), reason.value)
        for patterns in groups
        for reason, expressions in patterns.items()
        for expression in expressions
        for match in re.finditer(expression, text)
    ]
    position, line, last_line = 0, 1, 0
    for start, end, reason in sorted(found):
        line, position = line + text.count("\n", position, start), start
        if line == last_line:
            continue
        last_line = line
        before = text[max(0, start - _MAX_SHOWN) : start].rpartition("\n")[2]
        after = text[end - 1 : end + _MAX_SHOWN].partition("\n")[0][1:]
        if not before.lstrip().startswith(language_of(path).comment_starts):
            yield Suspect(path, line, (before + text[start:end] + after).strip(), reason)
