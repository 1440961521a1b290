"""The lines that `cargo test` prints."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from runner.suites.cases import Result
from runner.suites.readers.collector import MAX_CASES, BadReport, Collector, Excerpt, lines_of

_TARGET = re.compile(r" +Running (?:unittests )?(.+?) \((?:.*/)?([^/]+?)(?:-[0-9a-f]{16})?(?:\.exe)?\)")
_DOCTESTS = re.compile(r" +Doc-tests (\S+)")
_COUNT = re.compile(r"running (\d{1,9}) tests?")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\.(?: (.*))?")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored;")
_OUTPUT = re.compile(r"---- (.+) stdout ----")
_PLACE = re.compile(r" *--> (.+?):\d+:\d+")
# An edit above a doctest changes its line, and must not change its id.
_DOCTEST_LINE = re.compile(r" ?\(line \d+\)$")
_RESULTS = {"ok": Result.PASSED, "FAILED": Result.FAILED, "ignored": Result.SKIPPED}


class _Target(Struct):
    """One test program."""

    name: str
    planned: int
    results: list[tuple[str, Result]] = []
    outputs: dict[str, Excerpt] = {}
    unfinished: str | None = None  # with --nocapture, a test's output comes between its name and its result
    output: Excerpt | None = None  # set once the failures' output has begun, where any line may stand


def read_cargo(pieces: Iterable[str], collector: Collector) -> None:
    reader = _Reader(collector)
    for line in lines_of(pieces):
        reader.read(line[:2000])
    reader.finish()


class _Reader:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._name = ""
        self._target: _Target | None = None
        self._problem: str | None = None
        self._has_results = False
        self._error: str | None = None  # the first line of a compiler's error whose place is yet to come
        self._errors: dict[str, Excerpt] = {}

    def read(self, line: str) -> None:
        if found := _TARGET.fullmatch(line):
            self._start(f"{found[2]} ({found[1]})")
        elif found := _DOCTESTS.fullmatch(line):
            self._start(f"{found[1]} (doctests)")
        elif self._target:
            self._read_in_target(self._target, line)
        elif found := _COUNT.fullmatch(line):
            self._target = _Target(self._name, int(found[1]))
        else:
            self._read_compiler_output(line)

    def finish(self) -> None:
        self._start("")
        if self._problem:
            raise BadReport(self._problem)
        if not self._has_results:
            raise BadReport("has no results of `cargo test`")

    def _start(self, name: str) -> None:
        if self._target:
            self._problem = "is cut off: a test program ended without its `test result` line"
            self._end(self._target)
        self._name = name

    def _read_compiler_output(self, line: str) -> None:
        if line.startswith("error: could not compile"):
            self._has_results = True
            for file, excerpt in self._errors.items():
                self._collector.add(file, "", Result.UNLOADED, str(excerpt), file)
            self._errors = {}
        elif line.startswith("error"):
            self._error = line
        elif self._error and (place := _PLACE.fullmatch(line)):
            self._errors.setdefault(place[1], Excerpt()).add(f"{line.strip()[4:]}: {self._error}")
            self._error = None
        elif line.startswith("warning"):
            self._error = None

    def _read_in_target(self, target: _Target, line: str) -> None:
        if summary := _SUMMARY.match(line):
            counted = Counter(result for _, result in target.results)
            named = [counted[Result.PASSED], counted[Result.FAILED], counted[Result.SKIPPED]]
            if named != [int(number) for number in summary.groups()] or sum(named) != target.planned:
                self._problem = "does not name the tests that it counts (run `cargo test` without --quiet)"
            self._end(target)
        elif heading := _OUTPUT.fullmatch(line):
            target.output = target.outputs[heading[1]] = Excerpt()
        elif line in ("failures:", "successes:", "stack backtrace:") and not target.unfinished:
            target.output = Excerpt()
        elif target.output:
            target.output.add(line)
        elif test := _TEST.fullmatch(line):
            target.unfinished = test[1]
            self._read_result(target, test[2] or "")
        else:
            self._read_result(target, line)
        if len(target.results) + len(target.outputs) > MAX_CASES:
            raise BadReport(f"has more than {MAX_CASES:,} test cases")

    def _read_result(self, target: _Target, text: str) -> None:
        if target.unfinished and (result := _RESULTS.get(text.partition(",")[0])):
            target.results.append((target.unfinished, result))
            target.unfinished = None

    def _end(self, target: _Target) -> None:
        self._target, self._has_results = None, True
        if target.unfinished:
            target.results.append((target.unfinished, Result.FAILED))
        for name, result in target.results:
            message = str(target.outputs.get(name, "")) if result is Result.FAILED else ""
            self._collector.add(target.name, _DOCTEST_LINE.sub("", name).removesuffix(" -"), result, message)
