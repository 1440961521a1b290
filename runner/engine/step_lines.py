"""Which line of a step of several lines failed. Only bash can tell."""

import contextlib
import os
import re
import shlex

# Only a failure that ends the step is noted: not one in a subshell, under `set +e` or in another file.
_ON_ERROR = (
    '_formation_note() {{ if [[ $- == *e* && $BASH_SUBSHELL == 0 && ${{BASH_SOURCE[1]-}} == "$0" ]]; then '
    'echo "$1" >|{path} || :; fi; }}; '
    "set -E; trap '{{ _formation_note $LINENO \"$_\"; }} 2>/dev/null' ERR; "
)
_AT_LINE = re.compile(r"exit code \d+ at line (\d+): (.+)")


def noting_failed_line(command: str, path: str) -> str:
    """Bash code that writes the number of the line to `path`."""
    return _ON_ERROR.format(path=shlex.quote(path)) if "\n" in command.strip() else ""


def take_failed_line(command: str, path: str) -> str:
    """Text to follow "exit code N", if a line was noted. The note is removed."""
    noted = ""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, encoding="ascii", errors="replace") as file:
            noted = file.read(9).strip()
            os.unlink(path)
    lines = command.split("\n")
    if not (noted.isdecimal() and 0 < int(noted) <= len(lines)):
        return ""
    first = last = int(noted) - 1
    while first and _continues(lines[first - 1]):
        first -= 1
    while last + 1 < len(lines) and _continues(lines[last]):
        last += 1
    text = " ".join(line.removesuffix("\\").strip() for line in lines[first : last + 1])
    if first == 0 and not "".join(lines[last + 1 :]).strip():
        return ""  # the step is one command
    return f" at line {first + 1}: {' '.join(text.split())}"


def _continues(line: str) -> bool:
    return line.rstrip().endswith(("\\", "|", "&&"))


def failed_line_in(reason: str) -> tuple[str, str] | None:
    """The number and the text of the line that the reason for a failure names."""
    found = _AT_LINE.fullmatch(reason)
    return (found[1], found[2]) if found else None
