"""Finding and ending every process that a command started, and no other.

A process belongs to a command if it carries the command's marker, descends from one that belongs, or
is in a session that one of those began. Merely sharing a session is not enough: a build server from
outside may start a marked process on the command's behalf.
"""

import asyncio
import contextlib
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Set

import psutil

from runner.terminal import marker_files

MARKER = "FORMATION_TREE"
GRACE = 2.0
_KILL_WAIT = 5.0  # a process stuck in the kernel outlives even KILL
_MOST_PASSES = 10
_EXEC_WAIT, _YOUNG = 0.5, 5.0
_CLOCK_SLACK = 2.0  # Linux counts start times from a boot time that it gives in whole seconds


def session_of(pid: int) -> int | None:
    if sys.platform == "win32":
        return None
    try:
        return os.getsid(pid)
    except OSError:
        return None


def list_sessions() -> set[tuple[int, int | None]]:
    """Every process with its session. It takes a hundredth of the time of a ProcessTable."""
    return {(pid, session_of(pid)) for pid in psutil.pids()}


class ProcessTable:
    """A snapshot of the machine's living processes, except `unrelated` and the runner's own session."""

    def __init__(self, unrelated: Set[tuple[int, int | None]] = frozenset()) -> None:
        self.processes: dict[int, psutil.Process] = {}
        self.children: dict[int, list[int]] = defaultdict(list)
        self.sessions: dict[int | None, list[int]] = defaultdict(list)
        self._session: dict[int, int | None] = {}
        self._markers: dict[int, list[str]] = {}
        own, seen = session_of(0), {os.getpid()}
        # A daemon forks and exits while the list is being read, so look until nobody is new.
        for _ in range(_MOST_PASSES):
            if not (
                new := [(pid, session) for pid, session in list_sessions() - unrelated if pid not in seen]
            ):
                break
            for pid, session in new:
                seen.add(pid)
                if session != own or own is None:
                    with contextlib.suppress(psutil.Error):
                        self._add(psutil.Process(pid), session)

    def _add(self, process: psutil.Process, session: int | None) -> None:
        pid, environment = process.pid, _environment(process)
        markers = environment.get(MARKER, "").split() or marker_files.markers_in_open_files(process)
        with process.oneshot():
            if is_alive(process):
                self.children[process.ppid()].append(pid)
                self.processes[pid], self._session[pid], self._markers[pid] = process, session, markers
                self.sessions[session].append(pid)

    def marked(self, prefix: str) -> list[int]:
        return [pid for pid, markers in self._markers.items() if any(m.startswith(prefix) for m in markers)]

    def family(self, pids: Iterable[int], leaders: Container[int | None]) -> list[psutil.Process]:
        """`pids` and all that belong with them. `leaders` began sessions of ours, and may be dead."""
        found: set[int] = set()
        entered: set[int | None] = set()
        waiting = list(pids)
        while waiting:
            if (pid := waiting.pop()) in self.processes and pid not in found:
                found.add(pid)
                waiting += self.children[pid]
                session = self._session[pid]
                if session not in entered and (session == pid or session in leaders):
                    entered.add(session)
                    waiting += self.sessions[session]
        return [self.processes[pid] for pid in found]


def _environment(process: psutil.Process) -> dict[str, str]:
    """In the middle of an `exec` it reads as empty, so a young and busy process gets a moment."""
    deadline = time.monotonic() + (0 if marker_files.HIDES_ENVIRONMENTS else _EXEC_WAIT)
    with contextlib.suppress(psutil.Error, OSError):
        while not (found := process.environ()):
            busy = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
            if not busy or time.time() - process.create_time() > _YOUNG or time.monotonic() > deadline:
                return process.environ()
            time.sleep(0.001)
        return found
    return {}


def is_alive(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended shows as a zombie while its other threads run on.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False


async def end_processes(find: Callable[[], Collection[psutil.Process]]) -> None:
    """TERM once, wait out the grace, then KILL until `find` finds nothing.

    psutil checks a process's start time before it signals, so a reused pid is never hit.
    """
    known = set(find())
    # Parents first, as a rule: a shell that saw its child die first would go on to its next command.
    for process in sorted(known, key=lambda each: each.pid):
        with contextlib.suppress(psutil.Error):
            process.terminate()
            if sys.platform != "win32":
                process.send_signal(signal.SIGCONT)  # a suspended process handles nothing
    deadline = time.monotonic() + GRACE
    while known and time.monotonic() < deadline + _KILL_WAIT:
        if time.monotonic() >= deadline:
            known.update(find())
            for process in known:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        await asyncio.sleep(0.005)
        known = set(filter(is_alive, known)) or set(find())


async def end_leftovers(run_id: str, leaders: Iterable[tuple[int, float]]) -> None:
    """End what a runner that died left behind. `leaders` are its commands' pids and start times."""
    born = dict(leaders)

    def find() -> list[psutil.Process]:
        table = ProcessTable()
        same = [
            pid
            for pid, process in table.processes.items()
            if pid in born and abs(process.create_time() - born[pid]) < _CLOCK_SLACK
        ]
        return table.family(same + table.marked(f"{run_id}/"), born)

    await end_processes(find)
