"""Jest, and Vitest."""

from runner.suites.runners.interface import Runner, lines_that_match

JEST = Runner(failure_lines=lines_that_match(r"● (?!Console)|FAIL +\S+ >"))
