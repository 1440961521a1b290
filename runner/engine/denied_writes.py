"""Finding the write that the sandbox denied, in the output of a step that failed.

The system tells only the program that tried, so the path has to be read from that program's message.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

_DENIED = re.compile(r"permission denied|operation not permitted|EACCES|EPERM|os error 13", re.IGNORECASE)
_QUOTED = re.compile(r"""['"`‘]([^'"`’\n]+)['"`’]""")
_BEFORE_THE_CAUSE = re.compile(r"([^\s:]+): (?:permission denied|operation not permitted)", re.IGNORECASE)
_ABSOLUTE = re.compile(r"""(?<![\w.:/])/[^\s:'"`’,)]+""")
# Cargo and uv name the path first, and the cause some lines below it.
_LINES_ABOVE = 4


def denied_path(output: str, cwd: Path, writable: Sequence[Path]) -> Path | None:
    """The last path that such a message names, and that only the sandbox keeps the step from writing."""
    lines = output.splitlines()
    for number in reversed(range(len(lines))):
        if _DENIED.search(lines[number]):
            for line in reversed(lines[max(0, number - _LINES_ABOVE) : number + 1]):
                for name in _names_in(line):
                    path = Path(os.path.realpath(cwd / name))
                    if not any(map(path.is_relative_to, writable)) and _user_may_write(path):
                        return path
    return None


def _names_in(line: str) -> list[str]:
    """The likeliest first. A shell begins its message with the name of its own script."""
    if line.lstrip().startswith(("File ", "at ")):  # a frame of a stack trace
        return []
    message = re.sub(r"^\S+: (line )?\d+: ", "", line)
    quoted, absolute = _QUOTED.findall(message), _ABSOLUTE.findall(message)
    names = [*reversed(quoted), *_BEFORE_THE_CAUSE.findall(message), *reversed(absolute)]
    return [name for name in names if "\0" not in name]


def _user_may_write(path: Path) -> bool:
    existing = next(each for each in (path, *path.parents) if os.path.exists(each))
    return os.access(existing, os.W_OK)
