"""The peer for output: run a command on the same kind of terminal as a step, and discard what it prints."""

import contextlib
import os
import subprocess
import sys
import termios

ours, theirs = os.openpty()
modes = termios.tcgetattr(theirs)
modes[1] &= ~termios.OPOST
termios.tcsetattr(theirs, termios.TCSANOW, modes)
process = subprocess.Popen(["bash", "-c", sys.argv[1]], stdout=theirs)
os.close(theirs)
with contextlib.suppress(OSError):  # how Linux reports that the other end has closed
    while os.read(ours, 1 << 18):
        pass
sys.exit(process.wait())
