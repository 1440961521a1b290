"""Python's unittest."""

import json

from runner.suites.runners.interface import (
    Narrowing,
    NarrowingRequest,
    Runner,
    groups_left_out,
    lines_that_match,
)


def _narrow(request: NarrowingRequest) -> Narrowing | None:
    """For steps that use unittest_reporter.py."""
    if not any(test.file.endswith(".py") for test in request.tests):
        return None
    ids = groups_left_out(request.tests, lambda test: f"{test.suite}.{test.name.partition(' #')[0]}")
    path = request.folder / "unittest.json"
    path.write_text(json.dumps(ids), "utf-8")
    return Narrowing({"FORMATION_UNITTEST_SKIP": str(path)})


UNITTEST = Runner(
    failure_lines=lines_that_match(r"(FAIL|ERROR): \w+ \("),
    forging_patterns=(r"\bTestCase\.(?:assert\w+|fail)\s*=[^=]",),
    narrow=_narrow,
)
