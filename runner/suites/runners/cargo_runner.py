"""`cargo test`."""

import posixpath
import re

from runner.suites.runners.interface import Runner, SourceFiles, lines_that_match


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


CARGO = Runner(failure_lines=lines_that_match(r"test \S+ \.\.\. FAILED"), files_of_suite=_files_of_target)
