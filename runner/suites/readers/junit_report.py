"""JUnit XML, read as a stream: a tree of the whole report would take ten times its size in memory."""

import re
from collections.abc import Iterable
from xml.parsers import expat

from msgspec import Struct

from runner.suites.cases import Result
from runner.suites.readers.collector import (
    MAX_DEPTH,
    MAX_MESSAGE,
    SCRIPT_FILE,
    BadReport,
    Collector,
    as_count,
    as_seconds,
)
from runner.suites.readers.xml_text import without_control_characters

_LONGEST_TAG = 16 << 20
_SUITES = ("testsuites", "testsuite")
# GoogleTest and CTest give the result in an attribute.
_STATUSES = {
    **dict.fromkeys(("notrun", "disabled", "skipped", "suppressed"), Result.SKIPPED),
    **dict.fromkeys(("fail", "failed", "error"), Result.FAILED),
}
# unittest reports a module or a class whose tests could not start as if it were a test.
_LOADER_STAND_IN = re.compile(r"unittest\.loader\.(?:_FailedTest|ModuleImportFailure|ModuleSkipped)\.?(.*)")
_SET_UP_STAND_IN = re.compile(r"setUp(?:Class|Module) \(([\w.]+)\)")
# A class has one such method, so a second case with its name is a second try.
_JAVA_METHOD = re.compile(r"(?:\w+\.)+[A-Z][\w$]*::\w+(?:\(\))?")
# Vitest takes only the escape character out of a failure's headline.
_REST_OF_COLOUR = re.compile(r"\[\d{1,2}m")


class _Suite(Struct):
    name: str
    declared_failures: int
    failures_before: int
    cases_before: int
    tries: dict[str, int] = {}  # by id, the index of each case that a later try would replace


class _Case(Struct):
    attributes: dict[str, str]
    failed: bool = False
    retried: bool = False
    skip: dict[str, str] | None = None
    headline: str = ""
    details: list[str] = []


def read_junit(pieces: Iterable[str], collector: Collector) -> None:
    parser = expat.ParserCreate()
    _Reader(parser, collector)
    position = pending = 0
    started = False
    try:
        for piece in without_control_characters(pieces):
            if not started:
                piece = piece.lstrip()
                started = bool(piece)
            parser.Parse(piece, False)
            pending += len(piece)
            if parser.CurrentByteIndex != position:
                position, pending = parser.CurrentByteIndex, 0
            if pending > _LONGEST_TAG:
                raise BadReport(f"has an XML tag of more than {_LONGEST_TAG >> 20} MB")
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise BadReport(f"is cut off or is not JUnit XML ({error})") from None


class _Reader:
    def __init__(self, parser: expat.XMLParserType, collector: Collector) -> None:
        self._parser, self._collector = parser, collector
        self._depth = self._failures = self._detail_size = 0
        self._suites: list[_Suite] = []
        self._case: _Case | None = None
        self._is_pytest = False
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.EntityDeclHandler = self._refuse_entity

    def _refuse_entity(self, *declaration: object) -> None:
        raise BadReport("declares XML entities, which no test runner does")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._depth == 0 and tag not in _SUITES:
            raise BadReport("is not JUnit XML: it does not start with <testsuites> or <testsuite>")
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise BadReport(f"is nested more than {MAX_DEPTH} deep")
        if tag == "testcase":
            if self._case:
                raise BadReport("has a <testcase> inside another")
            self._case = _Case(attributes)
        elif tag in _SUITES:
            declared = as_count(attributes.get("failures")) + as_count(attributes.get("errors"))
            name = attributes.get("name", "")[:MAX_MESSAGE]
            self._is_pytest |= name in ("pytest", "pytest tests")
            self._suites.append(_Suite(name, declared, self._failures, len(self._collector.cases)))
        elif tag in ("failure", "error"):
            self._start_failure(attributes.get("message", ""))
        elif tag == "skipped" and self._case:
            self._case.skip = attributes
        elif tag in ("flakyFailure", "flakyError") and self._case:  # Surefire, Gradle and nextest
            self._case.retried = True

    def _start_failure(self, headline: str) -> None:
        self._failures += 1
        if self._case is None:
            self._collector.add(self._suites[-1].name, "(outside any test)", Result.FAILED, headline)
        elif not self._case.failed:
            self._case.failed, self._case.headline = True, headline
            self._detail_size = 0
            self._parser.CharacterDataHandler = self._add_detail

    def _add_detail(self, text: str) -> None:
        if self._case and self._detail_size < MAX_MESSAGE * 20:
            self._case.details.append(text)
            self._detail_size += len(text)

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if tag == "testcase" and self._case:
            self._add(self._case)
            self._case = None
        elif tag in ("failure", "error"):
            self._parser.CharacterDataHandler = None
        elif tag in _SUITES:
            suite = self._suites.pop()
            if suite.declared_failures and self._failures == suite.failures_before:
                self._failures += 1
                message = "The suite counts failures, but none of its tests has one."
                self._collector.add(suite.name, "(outside any test)", Result.FAILED, message)

    def _add(self, case: _Case) -> None:
        attributes = case.attributes
        suite, name = attributes.get("classname", ""), attributes.get("name", "")
        file = attributes.get("file", "")
        result, expected_failure = _result(case)
        message = ""
        if result is Result.FAILED:
            self._failures += 1
            message = _message(case)
        elif case.skip:
            message = case.skip.get("message", "")

        if case.headline == "collection failure":  # pytest
            suite, name, result = f"{suite}.{name}".lstrip("."), "", Result.UNLOADED
        elif message == "collection skipped":  # pytest
            suite, name = f"{suite}.{name}".lstrip("."), ""
        elif module := _stand_in_for(suite, name):
            suite, name, file = module, "", ""
            if result is Result.FAILED:
                result = Result.UNLOADED
        elif suite in (name, "test") and SCRIPT_FILE.fullmatch(name):  # Vitest and node:test
            suite, name = name, ""
            if result is Result.FAILED and not self._has_cases_of(suite):
                result = Result.UNLOADED
        elif suite == "test":  # node:test, which names the groups only in <testsuite>
            suite, name = file, " > ".join([*(each.name for each in self._suites if each.name), name])
        elif file and suite != file and SCRIPT_FILE.fullmatch(file):  # Mocha, and newer node:test
            suite, name = file, " > ".join(filter(None, (suite, name)))
        elif not suite and case.skip is None:
            suite = self._suites[-1].name
        line, seconds = as_count(attributes.get("line")), as_seconds(attributes.get("time", 0))
        self._collector.add(suite, name, result, message, file, line, seconds, expected_failure, case.retried)
        self._join_tries()

    def _join_tries(self) -> None:
        """pytest writes a failed try as a test that passed, and Gradle as one that failed."""
        cases, tries = self._collector.cases, self._suites[-1].tries
        last, index = cases[-1], len(cases) - 1
        if not (self._is_pytest or tries or last.is_failure):
            return
        test = last.id
        if test in tries and (self._is_pytest or last.result is not Result.SKIPPED):
            index = tries.pop(test)
            self._collector.replace_try(index)
        if self._is_pytest:
            may_be_a_try = last.result is Result.PASSED
        else:
            may_be_a_try = last.is_failure and _JAVA_METHOD.fullmatch(test) is not None
        if may_be_a_try:
            tries[test] = index

    def _has_cases_of(self, file: str) -> bool:
        suite = self._suites[-1]
        return suite.name == file and len(self._collector.cases) > suite.cases_before


def _stand_in_for(suite: str, name: str) -> str | None:
    if found := _LOADER_STAND_IN.fullmatch(suite):
        return f"{found[1]}.{name}".lstrip(".")
    found = _SET_UP_STAND_IN.fullmatch(name)
    return found[1] if found else None


def _result(case: _Case) -> tuple[Result, bool]:
    """The result, and whether it is an expected failure."""
    kind = case.skip.get("type") if case.skip else None
    if kind == "todo":
        return Result.SKIPPED, case.failed
    if case.failed:
        return Result.FAILED, False
    if case.skip is not None:
        return Result.SKIPPED, kind == "pytest.xfail"
    status, result = case.attributes.get("status", ""), case.attributes.get("result", "")
    return _STATUSES.get(status) or _STATUSES.get(result, Result.PASSED), False


def _message(case: _Case) -> str:
    details = "".join(case.details).strip()
    # pytest repeats the test's source, and marks the lines that matter.
    marked = [line for line in details.split("\n") if line.startswith(("E ", "> "))]
    if any(line.startswith("E ") for line in marked):
        errors = [line[1:].removeprefix("   ") for line in marked if line.startswith("E ")]
        place = details.rpartition("\n")[2]
        return "\n".join(errors if place.startswith("E ") else [*errors, place])
    # In an attribute, the ends of lines have become spaces.
    if " ".join(_REST_OF_COLOUR.sub("", case.headline).split()) in " ".join(details.split()):
        return details
    return f"{case.headline}\n{details}"
