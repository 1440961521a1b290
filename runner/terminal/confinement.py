"""Starting a process that can write only in the given places, with what the system offers for that."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from runner.terminal import landlock, seatbelt

T = TypeVar("T")

_TWO_WRITES = 'echo > "$0/allowed/file"; echo > "$0/file"'


def start_confined(argv: Sequence[str], writable: Sequence[Path], start: Callable[[Sequence[str]], T]) -> T:
    """`start` is given the command line, and starts the process."""
    if sys.platform == "darwin":
        return start(seatbelt.confined_argv(argv, writable))
    return landlock.confined(writable, lambda: start(argv))


@cache
def unavailable() -> str | None:
    """Why processes cannot be confined here. None once one write has failed and another has succeeded."""
    if sys.platform != "darwin" and (why := landlock.unavailable()):
        return why
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            (folder / "allowed").mkdir()
            trial = start_confined(["/bin/sh", "-c", _TWO_WRITES, str(folder)], [folder / "allowed"], _run)
            if not (folder / "allowed/file").exists():
                return f"a trial write that was allowed failed ({trial.stderr.strip()})"
            if (folder / "file").exists():
                return "a trial write that was forbidden succeeded"
    except OSError as error:
        return f"a trial failed ({error})"
    return None


def _run(argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, input="", capture_output=True, text=True, errors="replace", env={})
