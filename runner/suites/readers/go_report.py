"""The events of `go test -json`."""

import json
import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from runner.suites.cases import Result
from runner.suites.readers.collector import MAX_CASES, BadReport, Collector, Excerpt, as_seconds, lines_of

_RESULTS = {"pass": Result.PASSED, "fail": Result.FAILED, "skip": Result.SKIPPED}
_COMPILER_ERROR = re.compile(r"(?:vet: )?(?:\./)?(\S+\.go):\d+")
_FRAMING = ("=== ", "--- ")


class _Package(Struct):
    running: dict[str, Excerpt | None] = {}  # with their output so far
    parents: dict[str, bool] = {}  # whether a subtest failed
    output: Excerpt = field(default_factory=Excerpt)
    failures: dict[str, int] = {}  # the index of each failed case
    has_tests: bool = False
    has_failure: bool = False


def read_go(pieces: Iterable[str], collector: Collector) -> None:
    reader = _Reader(collector)
    for line in lines_of(pieces):
        if not line.startswith('{"'):
            reader.read_text(line)
        elif '"Output":"=== ' not in line:
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                raise BadReport("has a line that is cut off or is not JSON") from None
            reader.read_event(event)
    if reader.packages:
        raise BadReport("is cut off: a package has no result")
    if not reader.has_events:
        raise BadReport("has no events of `go test -json`")


class _Reader:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self.packages: dict[str, _Package] = {}  # those that have not ended
        self.has_events = False
        self._errors: dict[str, dict[str, Excerpt]] = {}  # the compiler's, by package and file
        self._building = ""
        # Of packages that have ended. `gotestsum --rerun-fails` then runs them again.
        self._failures: dict[tuple[str, str], int] = {}

    def read_text(self, line: str) -> None:
        """Before Go 1.24, the compiler's errors are plain text."""
        words = line.split(maxsplit=3)
        if len(words) > 1 and words[0] == "#":
            self._building = words[1].strip("[]").removesuffix("_test")
        elif (found := _COMPILER_ERROR.match(line[:1000])) and len(self._errors) < MAX_CASES:
            self._errors.setdefault(self._building, {}).setdefault(found[1], Excerpt()).add(line)
        elif line.startswith("FAIL\t") and line.endswith(" failed]"):
            self.has_events = True
            self.packages.pop(words[1], None)
            self._add_unloaded(words[1], line)

    def read_event(self, event: dict[str, Any]) -> None:
        action, name, test = event.get("Action"), event.get("Package"), event.get("Test", "")
        output = event.get("Output", "")
        if action is None:
            return  # JSON that another step printed
        if not (isinstance(action, str) and isinstance(test, str) and isinstance(output, str)):
            raise BadReport("has an event that `go test -json` does not write")
        self.has_events = True
        if action == "build-output":
            self.read_text(output.rstrip("\n"))
        if not isinstance(name, str):
            return
        package = self.packages.get(name) or self.packages.setdefault(name, _Package())
        if len(self.packages) + len(package.running) > MAX_CASES:
            raise BadReport(f"has more than {MAX_CASES:,} test cases")
        if action == "run":
            package.running[test] = None
        elif action == "output":
            self._add_output(package, test, output.strip())
        elif action in _RESULTS and test:
            self._end_test(name, package, test, _RESULTS[action], as_seconds(event.get("Elapsed")))
        elif action in _RESULTS:
            self._end_package(name, self.packages.pop(name), _RESULTS[action])

    def _add_output(self, package: _Package, test: str, text: str) -> None:
        if text.startswith(_FRAMING):
            return
        if test in package.running:
            excerpt = package.running[test] = package.running[test] or Excerpt()
            excerpt.add(text)
        else:
            package.output.add(text)

    def _end_test(self, name: str, package: _Package, test: str, result: Result, seconds: float) -> None:
        output = package.running.pop(test, None)
        failed = result is Result.FAILED
        package.has_tests = True
        package.has_failure |= failed
        parent = test[:1000]
        while parent := parent.rpartition("/")[0]:
            if parent in package.running:
                package.parents[parent] = package.parents.get(parent, False) or failed
                break
        # A parent is a case of its own only where its subtests do not explain its result.
        subtest_failed = package.parents.pop(test, None)
        if subtest_failed is None or (failed and not subtest_failed):
            message = "" if result is Result.PASSED else str(output or "")
            self._collector.add(name, test, result, message, seconds=seconds)
            index = len(self._collector.cases) - 1
            if result is not Result.SKIPPED and (name, test) in self._failures:
                index = self._failures.pop((name, test))
                self._collector.replace_try(index)
            if failed:
                package.failures[test] = index

    def _end_package(self, name: str, package: _Package, result: Result) -> None:
        # A timeout, a crash or os.Exit ends the process while tests are running.
        for test in reversed(list(package.running)):
            if not test.startswith("Benchmark"):
                self._add_output(package, test, "The process ended during this test.")
                self._end_test(name, package, test, Result.FAILED, 0)
        self._failures |= {(name, test): index for test, index in package.failures.items()}
        if result is not Result.FAILED or package.has_failure:
            return
        if package.has_tests:
            self._collector.add(name, "(outside any test)", Result.FAILED, str(package.output))
        else:
            self._add_unloaded(name, str(package.output))

    def _add_unloaded(self, name: str, output: str) -> None:
        errors = self._errors.pop(name, {})
        for file, excerpt in errors.items():
            self._collector.add(name, file, Result.UNLOADED, str(excerpt), file)
        if not errors:
            self._collector.add(name, "", Result.UNLOADED, output)
