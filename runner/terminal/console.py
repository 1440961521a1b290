"""Showing each step in a tmux window.

The window only follows the step's log, so it shows no secret and cannot change a verdict.
"""

import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from runner.model.errors import Refused
from runner.model.text import slug
from runner.terminal.shell import find_program
from runner.terminal.supervisor import Supervisor


def find_tmux(env: Mapping[str, str], workspace: Path) -> str:
    if tmux := find_program("tmux", env, workspace):
        return tmux
    raise Refused("`console: true` needs tmux, which is not on the PATH. Install it, or remove the key.")


class Console:
    """Windows open in the tmux session that the runner is in, or else in one named after the run."""

    def __init__(self, tmux: str, env: Mapping[str, str], session: str, supervisor: Supervisor) -> None:
        self._tmux, self._env, self._session, self._supervisor = tmux, env, session, supervisor

    def show(self, log: Path, running: Path, keep_open: float) -> str | None:
        """Follow `log` until `keep_open` seconds after `running` is gone. Returns any error of tmux's."""
        viewer = [
            sys.executable,
            "-P",
            "-m",
            "formation_runner",
            __name__,
            str(log),
            str(running),
            str(keep_open),
        ]
        window = ["-d", "-n", slug(log.stem), *viewer]
        if self._env.get("TMUX"):
            opened = self._call("new-window", *window)
        else:
            opened = self._call("new-window", "-t", f"={self._session}:", *window)
            if opened.returncode:  # a session ends with its last window
                opened = self._call("new-session", "-s", self._session, *window)
        return opened.stderr.strip() if opened.returncode else None

    def _call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv = [self._tmux, *arguments]
        with self._supervisor.disowning():  # this may start a tmux server, which the user may go on using
            return subprocess.run(
                argv, env=self._env, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )


def _follow(log: Path, running: Path, keep_open: float) -> None:
    with log.open("rb") as file:
        going = True
        while going:
            try:
                going = psutil.pid_exists(int(running.read_text()))
            except FileNotFoundError:
                going = False
            while data := file.read(1 << 16):
                sys.stdout.buffer.write(data)
            sys.stdout.flush()
            time.sleep(0.05)
    time.sleep(keep_open)


if __name__ == "__main__":
    _follow(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
