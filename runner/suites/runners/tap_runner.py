"""The runners that print TAP, such as node:test, tape and bats."""

from collections.abc import Iterator

from runner.suites.runners.interface import Runner


def _failure_lines(lines: list[str]) -> Iterator[tuple[int, str]]:
    heading = ""
    for index, line in enumerate(lines):
        if line.startswith("# "):  # a comment names the test, and `not ok` may name only one assertion
            heading = line[2:].removeprefix("Subtest: ")
        elif line.startswith("not ok ") and "# TODO" not in line:
            yield index, line if heading in line else f"{heading}: {line}"


TAP = Runner(failure_lines=_failure_lines)
