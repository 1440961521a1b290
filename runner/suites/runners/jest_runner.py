"""Jest, and Vitest."""

from runner.suites.runners.interface import Runner, lines_that_match

JEST = Runner(
    failure_lines=lines_that_match(r"● (?!Console)|FAIL +\S+ >"),
    coverage_failure=r"Jest: .*threshold.* not met|Coverage for \w+ .*does not meet .*threshold",
)
