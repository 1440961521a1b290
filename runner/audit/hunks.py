"""The hunks of a unified diff between two texts. Git finds them, since difflib takes quadratic time."""

import io
import os
import re
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import GitError, Stopped, git_lines

# With these and no HOME, no setting of the user's can change the output or run a program.
_NO_SETTINGS = {"GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
# Git adds the start of an earlier line there, which may be half of a secret.
_LINE_AFTER_HEADING = re.compile(rb"(?m)^(@@ [-+\d, ]+ @@).*")


def hunks(
    old: bytes, new: bytes, environ: Mapping[str, str], stop: threading.Event, context: int = 3
) -> bytes:
    """Raises Stopped once `stop` is set."""
    if old == new:
        return b""
    if not old or not new:
        return _replacing_all(old, new)
    isolated = {name: environ[name] for name in ("PATH", "SYSTEMROOT") if name in environ}
    command = ("diff", "--no-index", "--text", f"-U{context}", "old", "new")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "old").write_bytes(old)
        Path(scratch, "new").write_bytes(new)
        try:
            lines = git_lines(Path(scratch), isolated, *command, stop=stop, absent=1, variables=_NO_SETTINGS)
            _, heading, rest = b"".join(lines).partition(b"\n@@ ")
        except Stopped:
            raise
        except GitError:  # git is not installed, or ran out of memory
            return _replacing_all(old, new)
    if not heading:
        return _replacing_all(old, new)
    return _LINE_AFTER_HEADING.sub(rb"\1", b"@@ " + rest)


def _replacing_all(old: bytes, new: bytes) -> bytes:
    # Unlike splitlines, this ends no line at a carriage return.
    old_lines, new_lines = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    hunk = [f"@@ -{_range(len(old_lines))} +{_range(len(new_lines))} @@\n".encode()]
    for sign, lines in ((b"-", old_lines), (b"+", new_lines)):
        hunk += [sign + line for line in lines]
        if lines and not lines[-1].endswith(b"\n"):
            hunk.append(b"\n\\ No newline at end of file\n")
    return b"".join(hunk)


def _range(length: int) -> str:
    return {0: "0,0", 1: "1"}.get(length, f"1,{length}")
