"""The Java files that did not compile. Maven and Gradle say that in their output, and in no report."""

import re
from collections.abc import Iterable

from runner.suites.cases import Result
from runner.suites.readers.collector import Collector, Excerpt, lines_of

_MOST_FILES = 1000
_ERROR = re.compile(r"(?:\[ERROR\] )?(/.*?\.java):(?:\[(\d+),\d+\]|(\d+): error:) (.*)")
_DETAIL = re.compile(r"(?:\[ERROR\])? +(symbol: .*)")
# A test that starts a compiler itself may print errors too, so the build must say that it failed.
_BUILD_FAILED = re.compile(r"\[ERROR\] COMPILATION ERROR|> Compilation failed")


def read_javac_errors(output: Iterable[str], collector: Collector) -> None:
    errors: dict[str, Excerpt] = {}
    current, has_failed = Excerpt(), False
    for line in lines_of(output):
        if (found := _ERROR.match(line[:1000])) and len(errors) < _MOST_FILES:
            current = errors.setdefault(found[1], Excerpt())
            current.add(f"{found[1]}:{found[2] or found[3]}: {found[4]}")
        elif found := _DETAIL.match(line[:1000]):
            current.add(found[1])
        has_failed = has_failed or _BUILD_FAILED.match(line) is not None
    for file, excerpt in errors.items() if has_failed else ():
        collector.add(file, "", Result.UNLOADED, str(excerpt), file)
