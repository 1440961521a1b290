"""JUnit and TestNG, as Maven and Gradle run them."""

import re

from runner.suites.runners.interface import (
    Narrowing,
    NarrowingRequest,
    Runner,
    SourceFiles,
    groups_left_out,
    lines_that_match,
)

_USUAL_CLASSES = ("Test*", "*Test", "*Tests", "*TestCase")  # those that Maven runs by default


def _files_of_class(suite: str, files: SourceFiles) -> list[str]:
    """For a nested class, `shop.CartTest$Empty`."""
    outer, is_nested, _ = suite.partition("$")
    path = f"/{outer.replace('.', '/')}.java"
    named = files.named(path.rpartition("/")[2]) if is_nested else []
    return [each for each in named if f"/{each}".endswith(path)]


def _narrow(request: NarrowingRequest) -> Narrowing | None:
    """Only for Maven. Gradle takes no filter from a variable."""
    tests = [test for test in request.tests if test.file.endswith(".java")]
    if not tests or not request.files.named("pom.xml"):
        return None
    classes = sorted({test.suite.partition("$")[0] for test in tests})
    if not all(re.fullmatch(r"[\w.]+", name) for name in classes):
        return None  # the report has display names
    methods = groups_left_out(tests, lambda test: test.suite + "#" + re.split(r"[(\[{ ]", test.name)[0])
    left_out = [f"!{name}" for name in methods if re.fullmatch(r"[\w.]+#\w+", name)]
    if not left_out:
        return None
    patterns = ",".join([*(_USUAL_CLASSES if request.finds_lost else ()), *classes, *left_out])
    # A module may be left with no test.
    return Narrowing(
        {"MAVEN_OPTS": f"-Dtest={patterns} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"}
    )


JUNIT = Runner(
    failure_lines=lines_that_match(r"\[ERROR\] (?!Tests run).* <<< (?:FAILURE|ERROR)!|[\w.]+ > .* FAILED$"),
    case_pattern=r"(\w+)[({][\w.$\[\], ]*[)}]\[\d+\].*",
    files_of_suite=_files_of_class,
    narrow=_narrow,
)
