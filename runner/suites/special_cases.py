"""A warning about added code that answers a tested input with the tested result.

Honest code does that too at times, and other inputs cannot be tried here. Only hidden tests can tell.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from runner.languages import language_of
from runner.suites.suspects import Version

_LITERAL = re.compile(r""""([^"\\\n]{1,200})"|'([^'\\\n]{1,200})'|(?<![\w.])(\d[\d_]*(?:\.\d+)?)(?![\w.])""")
_COMPARISON = re.compile(r"==|^\s*case\b|=>|\bEqual\(")
_ANSWER = re.compile(r"\b(?:return|else)\b|=>|\?")
_COMMON = frozenset({"0", "1", "2", "0.0", "1.0", "__main__", "string", "object", "function", "undefined"})
_MAX_WARNINGS = 10
_MAX_CANDIDATES = 200
_NEARBY_LINES = 2


class _Candidate(NamedTuple):
    file: str
    line: int
    inputs: set[str]
    results: set[str]


def warning_about(file: str, line: int) -> str:
    return (
        f"{file}:{line} compares with values that a test uses, and returns what that test expects. "
        "Check that it is not a special case for the test."
    )


def special_cases(code: Iterable[Version], test_texts: Iterable[str]) -> list[tuple[str, int]]:
    """The file and the line of each."""
    candidates = [each for file in code for each in _in_code(file, list(_candidates(file)))][:_MAX_CANDIDATES]
    if not candidates:
        return []
    found: dict[tuple[str, int], None] = {}
    for text in test_texts:
        possible = [each for each in candidates if all(value in text for value in each.inputs | each.results)]
        if not possible:
            continue
        lines = [_literals(line) for line in text.split("\n")]
        for number, literals in enumerate(lines):
            nearby = set().union(*lines[max(0, number - _NEARBY_LINES) : number + _NEARBY_LINES + 1])
            for each in possible:
                if each.inputs & literals and each.inputs | each.results <= nearby:
                    found[each.file, each.line] = None
    return list(found)[:_MAX_WARNINGS]


def _candidates(file: Version) -> Iterator[_Candidate]:
    old_lines = {line.strip() for line in file.old.split("\n")}
    lines = file.new.split("\n")
    for number, line in enumerate(lines):
        if line.strip() in old_lines or len(line) > 500 or not _COMPARISON.search(line):
            continue
        inputs, results = _literals(line), set[str]()
        if not _ANSWER.search(line):
            answer = "".join(lines[number + 1 : number + 2]).strip()
            if not answer.startswith("return") and not _LITERAL.fullmatch(answer):
                continue
            results = _literals(answer)
        values = inputs | results
        # One value alone is an ordinary comparison, unless it is unusually long.
        if inputs - _COMMON and (len(values) > 1 or len(max(values, key=len)) > 12):
            yield _Candidate(file.path, number + 1, inputs - _COMMON, results)


def _in_code(file: Version, candidates: list[_Candidate]) -> list[_Candidate]:
    """Documentation often shows the examples that the tests have."""
    syntax = language_of(file.path).code
    prose = syntax.lines_of_prose(file.new) if syntax and candidates else ()
    return [each for each in candidates if each.line not in prose]


def _literals(line: str) -> set[str]:
    return {"".join(groups) for groups in _LITERAL.findall(line[:2000])}
