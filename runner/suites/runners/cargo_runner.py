"""`cargo test`."""

import posixpath
import re

from runner.suites.runners.interface import (
    Narrowing,
    NarrowingRequest,
    Runner,
    SourceFiles,
    groups_left_out,
    lines_that_match,
)

# Cargo reads no options for its test programs from the environment, so the step must pass these on.
SKIP_VARIABLE = "FORMATION_CARGO_SKIP"


def _files_of_target(suite: str, files: SourceFiles) -> list[str]:
    """The target's first file, then the others that it may include as modules."""
    target = re.fullmatch(r"(\S+) \((.+\.rs)\)", suite)
    if target is None:
        return []
    crate, entry = target.groups()
    entries = [path for path in files.named(posixpath.basename(entry)) if f"/{path}".endswith(f"/{entry}")]
    entries = [path for path in entries if crate in path.replace("-", "_").split("/")] or entries
    folders = tuple(f"{posixpath.dirname(path)}/" for path in entries)
    others = [path for path in files.paths if path.endswith(".rs") and path.startswith(folders)]
    return list(dict.fromkeys([*entries, *others]))


def _narrow(request: NarrowingRequest) -> Narrowing | None:
    """Doctests always run: their names have spaces, and the shell splits the variable at those."""
    if not any(test.file.endswith(".rs") for test in request.tests):
        return None
    names = groups_left_out(request.tests, lambda test: test.name.partition(" #")[0])
    options = [f"--skip={name}" for name in names if re.fullmatch(r"[\w:]+", name)]
    return Narrowing({SKIP_VARIABLE: " ".join(["--exact", *options])}) if options else None


CARGO = Runner(
    failure_lines=lines_that_match(r"test \S+ \.\.\. FAILED"), files_of_suite=_files_of_target, narrow=_narrow
)
