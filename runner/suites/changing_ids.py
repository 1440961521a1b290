"""Giving a test the same id in each run, although its name holds a value that differs from run to run."""

import re
from collections.abc import Callable, Mapping, Sequence

from runner.suites.cases import Case, number_repeats, without_repeat_number
from runner.suites.facts import Source
from runner.suites.renamed_names import rename

_CHANGING_VALUE = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])"  # UUID
    r"|(?:\d{4}-\d\d-\d\d[T _])?\d\d:\d\d:\d\d(?:\.\d+)?"  # time
    r"|(?<![\d.])\d+(?:\.\d+)?(?=[ _]?(?:[nµum]?s|(?:milli)?sec(?:ond)?s?)\b)"  # duration
    r"|(?:(?<=port[ _=:])|(?<=port: )|(?<=pid[ _=:]))\d+|(?<=[\w\]]:)\d{4,5}\b"
    r"|0x[0-9a-f]{8,}",  # address
    re.IGNORECASE,
)


def with_ids_of(ordinary: Sequence[Case], cases: list[Case], locate: Callable[[Case], Source]) -> list[Case]:
    """`cases`, with the names of the `ordinary` run where only such a value differs.

    A name is taken only if both runs have equally many of its form, so that a lost test always shows.
    `locate` finds the source of an ordinary case: a value that is written there does not change.
    """
    known = {case.id for case in ordinary}
    if not any(case.id not in known and _CHANGING_VALUE.search(case.name) for case in cases):
        return cases
    own = {case.id for case in cases}
    wanted = _by_form(ordinary)
    names: dict[str, str] = {}
    for form, alike in _by_form(cases).items():
        others = wanted.get(form, [])
        free = [case for case in others if case.id not in own]
        if len(others) == len(alike) and not any(_is_written(case, locate(case)) for case in free):
            unknown = [case for case in alike if case.id not in known]
            names |= {case.id: other.name for case, other in zip(unknown, free, strict=False)}
    return [case._replace(name=names[case.id]) if case.id in names else case for case in cases]


def with_new_names(ordinary: Sequence[Case], cases: list[Case], renames: Mapping[str, str]) -> list[Case]:
    """For a run of the old code. An id may hold a renamed name, as in the title of a group of tests."""
    known = {case.id for case in ordinary}
    return number_repeats(
        [case if case.id in known else case._replace(name=rename(case.name, renames)) for case in cases]
    )


def _by_form(cases: Sequence[Case]) -> dict[tuple[str, str], list[Case]]:
    forms: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        form, values = _CHANGING_VALUE.subn("\0", without_repeat_number(case.name))
        if values:
            forms.setdefault((case.suite, form), []).append(case)
    return forms


def _is_written(case: Case, source: Source) -> bool:
    values = _CHANGING_VALUE.findall(case.name)
    return all(re.search(rf"(?<![\d.]){re.escape(value)}(?!\d)", source.text) for value in values)
