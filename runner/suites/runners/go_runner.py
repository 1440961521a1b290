"""`go test`."""

import posixpath
import re

from runner.suites.runners.interface import Runner, SourceFiles, lines_that_match


def _files_of_package(package: str, files: SourceFiles) -> list[str]:
    found = []
    for manifest in files.named("go.mod"):
        module = re.search(r'^module\s+"?([^\s"]+)', files.read(manifest), re.MULTILINE)
        if module and f"{package}/".startswith(f"{module[1]}/"):
            folder = posixpath.dirname(manifest) + package.removeprefix(module[1])
            found += [path for path in files.in_folder(folder.lstrip("/")) if path.endswith("_test.go")]
    return list(dict.fromkeys(found))


GO = Runner(
    failure_lines=lines_that_match(r"--- FAIL:"),
    case_pattern=r"((?:Test|Example|Fuzz)\w*)/.*",
    files_of_suite=_files_of_package,
)
