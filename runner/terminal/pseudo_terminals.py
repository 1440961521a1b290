"""Opening the pseudo-terminals that steps run in."""

import os
import sys
from typing import NamedTuple

ROWS, COLUMNS = 50, 400


class Pty(NamedTuple):
    ours: int
    theirs: int
    device: str


def pty_unavailable() -> str | None:
    if sys.platform == "win32":
        return "Windows has no pseudo-terminals"
    try:
        for end in os.openpty():
            os.close(end)
    except OSError as error:
        return f"no pseudo-terminal could be opened: {error.strerror}"
    return None


def open_pty() -> Pty:
    import termios

    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    modes[1] &= ~termios.OPOST  # turning LF into CRLF, only to undo it, would halve the throughput
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    return Pty(ours, theirs, os.ttyname(theirs))
