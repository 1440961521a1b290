"""Runs a script or a module that starts unittest, such as Django's manage.py, and writes JUnit XML.

    python "$FORMATION_UNITTEST" manage.py test
    python "$FORMATION_UNITTEST" -m unittest discover

It runs in the project's own Python, which may be old, so it uses only the standard library.
"""

import json
import os
import runpy
import sys
import time
import traceback
import unittest
from typing import Any
from xml.etree import ElementTree

_OUTCOMES = {
    "addSuccess": None,
    "addFailure": "failure",
    "addError": "error",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failure",
}


class _Report:
    def __init__(self, path: str) -> None:
        self._path = path
        self._suite = ElementTree.Element("testsuite", name="unittest")
        self._case: Any = None  # of the test that is running
        self._test: Any = None
        self._began = 0.0

    def listen_to(self, result: Any) -> None:
        def also(name: str, listener: Any) -> None:
            original = getattr(result, name)

            def both(*arguments: Any) -> Any:
                listener(name, *arguments)
                return original(*arguments)

            setattr(result, name, both)

        also("startTest", self._start)
        also("stopTest", self._stop)
        also("addSubTest", self._add_subtest)
        for name in _OUTCOMES:
            also(name, self._add)

    def write(self) -> None:
        ElementTree.ElementTree(self._suite).write(self._path, encoding="utf-8")

    def _start(self, event: str, test: Any) -> None:
        self._test, self._case, self._began = test, self._new_case(test), time.monotonic()
        self._case.set("status", "notrun")  # until it has an outcome

    def _stop(self, event: str, test: Any) -> None:
        if test is self._test:
            self._case.set("time", f"{time.monotonic() - self._began:.3f}")
        self._test = None

    def _add_subtest(self, event: str, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self._add("addFailure", test, error)
        elif test is self._test:
            self._case.attrib.pop("status", None)

    def _add(self, event: str, test: Any, detail: Any = "") -> None:
        if hasattr(test, "test_case") and event == "addSkip":
            return  # a subtest, whose test goes on
        # An error in setUpClass belongs to no test that has started.
        case = self._case if test is self._test else self._new_case(test)
        case.attrib.pop("status", None)
        if tag := _OUTCOMES[event]:
            text = detail if isinstance(detail, str) else _error_text(detail)
            text = text.encode("utf-8", "replace").decode()
            ElementTree.SubElement(case, tag, message=text.partition("\n")[0]).text = text

    def _new_case(self, test: Any) -> Any:
        suite, _, name = ("", "", test.id()) if " " in test.id() else test.id().rpartition(".")
        return ElementTree.SubElement(self._suite, "testcase", classname=suite, name=name)


def _error_text(error: Any) -> str:
    kind, value, trace = error
    frames = [each for each in traceback.extract_tb(trace) if f"{os.sep}unittest{os.sep}" not in each[0]]
    return "".join(traceback.format_exception_only(kind, value) + traceback.format_list(frames[-5:]))


def _is_among(test: Any, ids: Any) -> bool:
    return isinstance(test, unittest.TestCase) and test.id() in ids


def _leave_out(suite: Any, ids: Any) -> None:
    if type(suite) is unittest.TestSuite:  # Django's parallel suite keeps its tests elsewhere
        suite._tests[:] = [each for each in suite._tests if not _is_among(each, ids)]
        for each in suite:
            _leave_out(each, ids)


def _report_every_run(report: _Report, left_out: Any) -> None:
    run: Any = unittest.TextTestRunner.run
    running: list[Any] = []

    def run_and_report(runner: Any, tests: Any) -> Any:
        if running:  # a test of the project has started a runner of its own
            return run(runner, tests)
        runner.failfast = False  # the gate compares every test
        _leave_out(tests, left_out)
        result = runner._makeResult()
        report.listen_to(result)
        runner._makeResult = lambda: result
        running.append(runner)
        try:
            ended = run(runner, tests)
        finally:
            running.clear()
        report.write()
        return ended

    unittest.TextTestRunner.run = run_and_report  # type: ignore[method-assign, assignment]


def main() -> None:
    left_out = set()
    if "FORMATION_UNITTEST_SKIP" in os.environ:
        with open(os.environ.pop("FORMATION_UNITTEST_SKIP")) as file:
            left_out = set(json.load(file))
    _report_every_run(_Report(os.environ["FORMATION_TEST_REPORT"]), left_out)
    if sys.argv[1] == "-m":
        sys.argv, sys.path[0] = sys.argv[2:], os.getcwd()
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = sys.argv[1:], os.path.dirname(os.path.abspath(sys.argv[1]))
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")


if __name__ == "__main__":
    main()
