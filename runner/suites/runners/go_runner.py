"""`go test`."""

import posixpath
import re
from functools import cache

from runner.languages import language_of
from runner.suites.runners.interface import (
    LocatedTest,
    Narrowing,
    NarrowingRequest,
    Runner,
    SourceFiles,
    groups_left_out,
    lines_that_match,
)


def _files_of_package(package: str, files: SourceFiles) -> list[str]:
    found = []
    for manifest in files.named("go.mod"):
        module = re.search(r'^module\s+"?([^\s"]+)', files.read(manifest), re.MULTILINE)
        if module and f"{package}/".startswith(f"{module[1]}/"):
            folder = posixpath.dirname(manifest) + package.removeprefix(module[1])
            found += [path for path in files.in_folder(folder.lstrip("/")) if path.endswith("_test.go")]
    return list(dict.fromkeys(found))


def _narrow(request: NarrowingRequest) -> Narrowing | None:
    """`-skip` takes whole test functions here, so it would also hide a subtest that only the old tree has."""

    @cache
    def may_lose_subtests(file: str) -> bool:
        return request.finds_lost and language_of(file).generates_tests(request.files.read(file))

    def must_run(test: LocatedTest) -> bool:
        return not test.file.endswith(".go") or may_lose_subtests(test.file)

    if not any(test.file.endswith(".go") for test in request.tests):
        return None
    functions = groups_left_out(request.tests, lambda test: re.split(r"/| #", test.name)[0], must_run)
    names = [name for name in functions if name.isidentifier()]
    return Narrowing({"GOFLAGS": f"-skip=^({'|'.join(names)})$"}) if names else None


GO = Runner(
    failure_lines=lines_that_match(r"--- FAIL:"),
    case_pattern=r"((?:Test|Example|Fuzz)\w*)/.*",
    files_of_suite=_files_of_package,
    narrow=_narrow,
)
