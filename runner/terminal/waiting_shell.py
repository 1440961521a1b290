"""A shell that starts ahead of its command, while the runner records the end of the step before it.

Bash takes about as long to start as the runner takes between two steps, so both happen at once. The shell
runs nothing until it reads a line from the runner. If the runner dies first, the shell exits.
"""

import os
import time
from dataclasses import replace

from runner.terminal.pseudo_terminals import open_pty
from runner.terminal.shell import Shell
from runner.terminal.supervisor import Child, Launch, Supervisor


class WaitingShell:
    """Raises CannotStart or OSError. `script` need not exist before `release`."""

    def __init__(self, supervisor: Supervisor, shell: Shell, launch: Launch, script: str) -> None:
        self.launch, self.script, self.pty = launch, script, open_pty()
        self._pipe: tuple[int, ...] = ()
        try:
            self._pipe = os.pipe()
            waiting = replace(launch, argv=shell.argv(script, self.pty.device, waits=True))
            self.child = supervisor.spawn(waiting, self._pipe[0], self.pty.theirs, self.pty.theirs)
        except BaseException:
            self.close()
            raise
        self._started_at = time.time()

    def release(self, launch: Launch) -> Child:
        """Let the command run. From here on the terminal is the caller's to close."""
        try:
            if launch.announce:
                launch.announce(self.child.pid, self._started_at)
            os.write(self._pipe[1], b"\n")  # the runner holds both ends, so this works if the shell has died
        finally:
            self._close_pipe()
        return self.child

    def close(self) -> None:
        """For a shell that is not needed. Its supervisor must still end it."""
        self._close_pipe()
        os.close(self.pty.ours)
        os.close(self.pty.theirs)

    def _close_pipe(self) -> None:
        for end in self._pipe:
            os.close(end)
