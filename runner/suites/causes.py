"""Findings and failed tests as people and agents read them: those with one cause are one.

No verdict or digest rests on this. Only the first of a group is shown in full, so what differs from it in
more than its values must stay apart.
"""

import re
from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct

from runner.model.report import code
from runner.model.text import first_lines, listing
from runner.suites.cases import without_parameters
from runner.suites.edits import NUMBER, STRING, edits_between, what_was_edited
from runner.suites.finding_rules import title_of
from runner.suites.findings import FailedTest, Finding

_OTHERS_NAMED = 3
_MOST_FAILURES_DESCRIBED = 30
_MESSAGE_LINES = 20
_FEWEST_FAILURES_FOLDED = 3  # two messages are quicker to read than to look up
_SUCCESSOR = re.compile(r" It is now \S*::.*")
_CALL = re.compile(r"\w+(?=\()")
_COMPARISON = re.compile(r"(?i)assert|expect|want|where|panicked|[=!]=")
_PLACE_OR_DIFF = re.compile(r"^[ \t]*(?:\S+:\d+:|[-+?](?!  where) .*)", re.MULTILINE)
_INNERMOST_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|<\w[^<>]*>")


class Cause(Struct, frozen=True):
    findings: tuple[Finding, ...]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def headline(self) -> str:
        return f"{title_of(self.first.kind)}: {_first_and_count([each.test for each in self.findings])}"

    @property
    def text(self) -> str:
        first = self.first
        edited = what_was_edited(first.old, first.new) if first.line and first.old and first.new else ""
        others = _others([each.test for each in self.findings])
        return " ".join(filter(None, [f"{self.headline}.", edited, first.summary, others]))


class FailureCause(Struct, frozen=True):
    tests: tuple[FailedTest, ...]

    @property
    def first(self) -> FailedTest:
        return self.tests[0]

    @property
    def text(self) -> str:
        names = [each.test for each in self.tests]
        return ". ".join(filter(None, [_first_and_count(names), _others(names)]))


def _first_and_count(names: list[str]) -> str:
    return code(names[0], 300) + (f" and {len(names) - 1:,} more like it" if names[1:] else "")


def _others(names: list[str]) -> str:
    if len(names) == 1:
        return ""
    text = f"Also {listing((code(name) for name in names[1:]), _OTHERS_NAMED)}"
    return f"{text}; gate.json lists them." if len(names) > 1 + _OTHERS_NAMED else f"{text}."


def causes(findings: Iterable[Finding]) -> list[Cause]:
    """In the order of their first findings."""
    alike: dict[Hashable, list[Finding]] = {}
    for each in findings:
        alike.setdefault((_outcome(each), _kind_of_edit(each)), []).append(each)
    # The very same edit is one cause, whatever code the edited lines call.
    joined: dict[Hashable, list[Finding]] = {}
    for key, group in alike.items():
        edits = set(map(_exact_edit, group))
        is_one_edit = len(edits) == 1 and all(edits) and not _is_gone(group[0])
        joined.setdefault((_outcome(group[0]), *edits) if is_one_edit else key, []).extend(group)
    return [Cause(tuple(group)) for group in joined.values()]


def names_test(text: str, cause: Cause) -> bool:
    """Whether the text names one of the cause's tests, by its whole id or by its own name."""
    tests = [each.test for each in cause.findings]
    names = {*tests, *(without_parameters(re.split("::| > ", test)[-1]) for test in tests)}
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names if name)


def describe_failed_tests(failed: Iterable[FailedTest]) -> Iterator[str]:
    """For an agent that is to fix them."""
    for cause in failure_causes(failed)[:_MOST_FAILURES_DESCRIBED]:
        first = cause.first
        place = f" ({first.file}:{first.line})" if first.file and first.line else ""
        message = (f"    {line[:300]}" for line in first_lines(first.message, _MESSAGE_LINES))
        yield "\n".join([f"failed test {cause.text}{place}", *message])


def failure_causes(tests: Iterable[FailedTest]) -> list[FailureCause]:
    alike: dict[str, list[FailedTest]] = {}
    for each in tests:
        alike.setdefault(_kind_of_failure(each.test, each.message) or each.test, []).append(each)
    found = []
    for group in alike.values():
        is_folded = len(group) >= _FEWEST_FAILURES_FOLDED
        found += [FailureCause(tuple(group))] if is_folded else [FailureCause((each,)) for each in group]
    return found


def _outcome(finding: Finding) -> Hashable:
    return finding.kind, finding.holds, _SUCCESSOR.sub("", finding.summary)


def _is_gone(finding: Finding) -> bool:
    return bool(finding.line and finding.old and not finding.new)


def _exact_edit(finding: Finding) -> frozenset[tuple[str, str]]:
    return frozenset((each.old, each.new) for each in edits_between(finding.old, finding.new))


def _kind_of_edit(finding: Finding) -> Hashable:
    edits = edits_between(finding.old, finding.new)
    if not edits or _is_gone(finding):
        return _is_gone(finding), _kind_of_failure(finding.test, finding.failure)
    if finding.line and all(each.is_of_a_value for each in edits):
        calls = frozenset(name for each in edits for name in _CALL.findall(f"{each.before} {each.after}"))
        expected = frozenset(each.is_of_an_expected_value for each in edits)
        return calls, expected, _kind_of_failure(finding.test, finding.failure)
    return _exact_edit(finding)


def _kind_of_failure(test: str, message: str) -> str:
    """The start of the message, without the test's name and place, and the values that were compared."""
    name = without_parameters(test.rpartition("::")[2])
    lines = [line.strip()[:300] for line in _PLACE_OR_DIFF.sub("", message).splitlines() if line.strip()][:2]
    shapes = []
    for line in lines:
        line = re.sub(rf"\b{re.escape(name)}\b", "", line)
        if _COMPARISON.search(line):
            line, count = re.sub(STRING, "0", line), 1
            while count:
                line, count = _INNERMOST_BRACKETS.subn("", line)
        shapes.append(re.sub(NUMBER, "0", line))
    return "\n".join(shapes)
