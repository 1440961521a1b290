"""The tests that failed, as a step's output names them. Its last lines are often only a coverage table."""

import re

from runner.model.text import one_line

MAX_FAILED_TESTS = 10
_FAILED = re.compile(
    r"""
      (FAILED|ERROR)\ \S+(::|\.py\b)    # pytest
    | (FAIL|ERROR):\ \w+\ \(            # unittest
    | ---\ FAIL:                        # go test
    | test\ \S+\ \.\.\.\ FAILED         # cargo test
    | not\ ok\ (?!.*\#\ TODO)           # TAP: tape, node --test, bats
    | ●\ (?!Console) | FAIL\ +\S+\ >    # jest, vitest
    """,
    re.VERBOSE,
)


def failed_tests(output: str) -> list[str]:
    found: dict[str, None] = {}
    heading = ""
    for line in map(str.strip, output.splitlines()):
        if line.startswith("# "):  # in TAP, a comment names the test and `not ok` only one assertion
            heading = line[2:].removeprefix("Subtest: ")
        elif _FAILED.match(line):
            named = heading in line or not line.startswith("not ok")
            found[one_line(line if named else f"{heading}: {line}", 300)] = None
            if len(found) == MAX_FAILED_TESTS:
                break
    return list(found)
