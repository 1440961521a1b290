"""Starting a process that can write only in the given places, through `sandbox-exec` on macOS."""

from collections.abc import Sequence
from pathlib import Path

PROGRAM = "/usr/bin/sandbox-exec"


def confined_argv(argv: Sequence[str], writable: Sequence[Path]) -> list[str]:
    """The paths must be real ones: the system compares them after it has followed links."""
    # Each path is a parameter, so that no character in it can be read as a part of the profile.
    names = [f"WRITABLE_{number}" for number in range(len(writable))]
    rules = [
        "(version 1)",
        "(allow default)",
        '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',  # it is setuid, which a sandbox refuses
        "(deny file-write*)",  # the last rule that matches decides
        *(f'(allow file-write* (subpath (param "{name}")))' for name in names),
    ]
    parameters = [f"-D{name}={path}" for name, path in zip(names, writable, strict=True)]
    return [PROGRAM, "-p", "\n".join(rules), *parameters, "--", *argv]
