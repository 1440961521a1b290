"""Python's unittest."""

from runner.suites.runners.interface import Runner, lines_that_match

UNITTEST = Runner(
    failure_lines=lines_that_match(r"(FAIL|ERROR): \w+ \("),
    forging_patterns=(r"\bTestCase\.(?:assert\w+|fail)\s*=[^=]",),
)
