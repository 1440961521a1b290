"""The lines that `cargo test` prints."""

import re
from collections.abc import Iterable

from msgspec import Struct

from runner.suites.cases import Result
from runner.suites.readers.collector import MAX_CASES, BadReport, Collector, Excerpt, lines_of

_TARGET = re.compile(r" +Running (?:unittests )?(.+?) \((?:.*/)?([^/]+?)(?:-[0-9a-f]{16})?(?:\.exe)?\)")
_DOCTESTS = re.compile(r" +Doc-tests (\S+)")
_COUNT = re.compile(r"running (\d{1,9}) tests?")
_TEST = re.compile(r"test (.{1,500}?)(?: - (should panic|compile fail|compile))? \.\.\.(?: |$)")
_RESULT = re.compile(r"^(ignored)|(ok|FAILED|ignored)(?:, .*)?$")
_RUST_NAME = re.compile(r"[\w:#]+|\S+ - .*\(line \d+\)")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored;")
_OUTPUT = re.compile(r"---- (.+) stdout ----")
_PLACE = re.compile(r" *--> (.+?):\d+:\d+")
# An edit above a doctest changes its line, and must not change its id.
_DOCTEST_LINE = re.compile(r" ?\(line \d+\)$")
_RESULTS = {"ok": Result.PASSED, "FAILED": Result.FAILED, "ignored": Result.SKIPPED}


class _Test(Struct):
    name: str
    mode: str
    said: Result | None = None  # the first word after its name that reads as a result


class _Target(Struct):
    """One test program."""

    name: str
    planned: int
    tests: list[_Test] = []
    outputs: dict[str, Excerpt] = {}
    listed: set[str] | None = None  # the names under the heading "failures:"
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
            self._end(self._target, None)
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
            self._end(target, [int(number) for number in summary.groups()])
        elif heading := _OUTPUT.fullmatch(line):
            target.output = target.outputs[heading[1]] = Excerpt()
            target.listed = None
        elif line in ("failures:", "successes:") and len(target.tests) >= target.planned:
            target.output = Excerpt()
            target.listed = set() if line == "failures:" else None
        elif line == "stack backtrace:" and target.output:
            target.output = Excerpt()
        elif target.listed is not None and line.startswith("    "):
            target.listed.add(line.strip())
        elif target.output:
            target.output.add(line)
        else:
            _read_results(target, line)
        if len(target.tests) + len(target.outputs) > MAX_CASES:
            raise BadReport(f"has more than {MAX_CASES:,} test cases")

    def _end(self, target: _Target, summary: list[int] | None) -> None:
        """`summary` has the numbers of tests that passed, failed and were ignored."""
        self._target, self._has_results = None, True
        # trybuild prints such lines for its files. A harness other than Rust's own may use any name.
        tests = [test for test in target.tests if _RUST_NAME.fullmatch(test.name)]
        if summary and len(tests) != target.planned:
            tests = target.tests
        results = [_result(test, target, summary) for test in tests]
        counts = [results.count(result) for result in (Result.PASSED, Result.FAILED, Result.SKIPPED)]
        if summary and (counts != summary or len(tests) != target.planned):
            self._problem = "does not name the tests that it counts (run `cargo test` without --quiet)"
        for test, result in zip(tests, results, strict=True):
            name = _DOCTEST_LINE.sub("", test.name).removesuffix(" -")
            message = str(target.outputs.get(test.name, "")) if result is Result.FAILED else ""
            if test.mode == "compile fail":
                name += " (compile_fail)"
            elif test.mode == "compile" and result is Result.PASSED:
                result, message = Result.SKIPPED, "It is `no_run`: compiled, but not run."
            self._collector.add(target.name, name, result, message)


def _read_results(target: _Target, line: str) -> None:
    """What a child process prints can stand before a test's name, and between the name and the result."""
    position = 0
    for found in _TEST.finditer(line) if " ..." in line else ():
        _read_result(target, line[position : found.start()])
        # The text before the name may hold the word "test" too.
        last_word = found[1].rpartition("test ")[2]
        is_cut = not _RUST_NAME.fullmatch(found[1]) and _RUST_NAME.fullmatch(last_word)
        name = last_word if is_cut and not found[1].endswith(")") else found[1]
        target.tests.append(_Test(name, found[2] or ""))
        position = found.end()
    _read_result(target, line[position:])


def _read_result(target: _Target, text: str) -> None:
    if target.tests and target.tests[-1].said is None and (found := _RESULT.search(text)):
        target.tests[-1].said = _RESULTS[found[1] or found[2]]


def _result(test: _Test, target: _Target, summary: list[int] | None) -> Result:
    """The summary and the list of failures are printed after all tests, so nothing cuts into them."""
    if target.listed and test.name in target.listed:
        return Result.FAILED
    if summary and (target.listed or not summary[1]):
        return Result.SKIPPED if test.said is Result.SKIPPED and summary[2] else Result.PASSED
    return test.said or Result.FAILED
