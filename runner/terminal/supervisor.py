"""Starting a run's processes, and making sure that none outlives its command."""

import asyncio
import contextlib
import ctypes
import errno
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import psutil
from msgspec import Struct

from runner.model.cancellation import run_to_completion
from runner.terminal import marker_files
from runner.terminal.confinement import start_confined
from runner.terminal.process_tree import MARKER, ProcessTable, end_processes, list_sessions, session_of

Stream = int | IO[bytes]
_SET_CHILD_SUBREAPER = 36
_CODE_LOST = 255
_SECONDS_BETWEEN_LOOKS = 0.2


class CannotStart(Exception):
    pass


class Launch(Struct, frozen=True):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    writable: Sequence[Path] | None = None  # the sandbox, if there is one
    # It is told the pid and the time of the start.
    announce: Callable[[int, float], object] | None = None
    own_variables: Collection[str] = ()  # those of `env` that a shell's start-up files must not change


def adopt_orphans() -> bool:
    """Become the parent of every orphan below this process, so that none can escape.

    Only for a process that is the runner's own. Without it, and off Linux, a process escapes if it
    both leaves its session and clears its environment.
    """
    if sys.platform != "linux" or _has_children():
        return False  # a child inherited through `exec` could orphan processes that no run started
    return _set_subreaper(True)


def _set_subreaper(on: bool) -> bool:
    return bool(ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (on, 0, 0, 0))) == 0)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class Child:
    """A command's first process. `exited` completes with its return code, whoever still holds its output."""

    def __init__(self, process: subprocess.Popen[bytes], marker: str) -> None:
        self.process, self.pid, self.marker = process, process.pid, marker
        self.kept: list[psutil.Process] | None = None  # its tree, when that was allowed to live on
        self.seen: list[psutil.Process] = []  # its tree at the last look, where markers can be hidden
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[int] = self._loop.create_future()
        try:
            handle = os.pidfd_open(self.pid)
        except (AttributeError, OSError):  # not Linux, or a kernel or container without the call
            threading.Thread(target=self._wait_in_thread, daemon=True).start()
        else:
            self._loop.add_reader(handle, self._collect, handle)

    async def wait(self) -> int:
        return await asyncio.shield(self.exited)

    def _collect(self, handle: int) -> None:
        self._loop.remove_reader(handle)
        os.close(handle)
        self.exited.set_result(self._return_code())

    def _wait_in_thread(self) -> None:
        self._loop.call_soon_threadsafe(self.exited.set_result, self._return_code())

    def _return_code(self) -> int:
        if sys.platform == "win32":
            return self.process.wait()
        try:
            self.process.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:  # a host program collected it, which Popen.wait would take for success
            self.process.returncode = self.process.returncode or _CODE_LOST
        return self.process.returncode


class Supervisor:
    def __init__(self, run_id: str, adopts: bool = False) -> None:
        self._run_id, self._adopts = run_id, adopts
        self._children: dict[int, Child] = {}
        self._holds_every_orphan = adopts
        # Without adoption all processes are searched after each command, except those that ran before.
        self._unrelated = set() if adopts or sys.platform == "win32" else list_sessions()

    def spawn(self, launch: Launch, stdin: Stream, stdout: Stream, stderr: Stream) -> Child:
        """Start a command. The caller must `end` it, however it goes."""
        marker = f"{self._run_id}/{os.urandom(6).hex()}/"
        # A runner that a step starts adds to the markers, so the outer run still finds its processes.
        env = {**launch.env, MARKER: f"{launch.env.get(MARKER, '')} {marker}".strip()}

        def start(argv: Sequence[str]) -> subprocess.Popen[bytes]:
            with marker_files.marker_descriptors(marker) as inherited:
                return subprocess.Popen(
                    argv,
                    cwd=launch.cwd,
                    env=env,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                    pass_fds=inherited,
                )

        try:
            if launch.writable is None:
                process = start(launch.argv)
            else:
                process = start_confined(launch.argv, launch.writable, start)
        except (OSError, ValueError) as error:
            raise CannotStart(f"could not start {launch.argv[0]}: {_explain(error, env)}") from error
        child = self._children[process.pid] = Child(process, marker)
        if launch.announce:
            launch.announce(child.pid, time.time())
        if marker_files.HIDES_ENVIRONMENTS:
            asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LOOKS, self._follow, child)
        return child

    def _follow(self, child: Child) -> None:
        """Python and Node pass no open file on. What they detach is known only while its parent lives."""
        if self._children.get(child.pid) is child and not child.exited.done():
            child.seen = self._members(child)
            asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LOOKS, self._follow, child)

    @contextlib.contextmanager
    def disowning(self) -> Iterator[None]:
        """A daemon that is started inside is not adopted, and so neither it nor its family is ever ended."""
        if not self._adopts:
            yield
            return
        if self._children:
            self._holds_every_orphan = False
        _set_subreaper(False)
        try:
            yield
        finally:
            _set_subreaper(True)

    def keep(self, child: Child) -> None:
        """Note what a command that has exited leaves behind, for an `end` that comes much later."""
        child.kept = self._members(child)

    async def end(self, child: Child) -> None:
        """End the command and everything that it started."""
        if not (child.exited.done() and self._holds_every_orphan and not self._has_orphans()):
            await run_to_completion(self._end_tree(child))
        self._children.pop(child.pid, None)
        marker_files.remove_marker_file(child.marker)

    async def end_all(self) -> None:
        for child in list(self._children.values()):
            await self.end(child)

    def processes(self) -> list[psutil.Process]:
        """Every living process of the run."""
        table = ProcessTable(self._unrelated)
        running = {pid for pid, child in self._children.items() if not child.exited.done()}
        known = [each for child in self._children.values() for each in (*(child.kept or ()), *child.seen)]
        kept = [each.pid for each in known if each.is_running()]
        adopted = table.children[os.getpid()] if self._adopts and os.getpid() != 1 else []
        return table.family([*table.marked(f"{self._run_id}/"), *running, *kept, *adopted], running)

    def reap(self) -> None:
        """Collect adopted orphans that have exited: to a step that polls a pid, a zombie looks alive."""
        while self._adopts:
            try:
                ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            except ChildProcessError:
                return
            # Commands, and helpers such as git in the runner's own session, have someone waiting.
            if not ended or ended.si_pid in self._children or session_of(ended.si_pid) == session_of(0):
                return
            with contextlib.suppress(ChildProcessError):  # it was a helper, and has just been collected
                os.waitpid(ended.si_pid, os.WNOHANG)

    def _has_orphans(self) -> bool:
        """Whether the runner may have a child that is neither a command nor a helper in its own session."""
        if not _has_children():
            return False
        try:
            listed = [(task / "children").read_text() for task in Path("/proc/self/task").iterdir()]
        except OSError:  # a kernel without that file, or a thread that has just ended
            return True
        others = set(map(int, " ".join(listed).split())) - self._children.keys()
        return any(session_of(pid) != session_of(0) for pid in others)

    async def _end_tree(self, child: Child) -> None:
        await end_processes(lambda: self._members(child))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), 1)
        self._children.pop(child.pid, None)
        self.reap()

    def _members(self, child: Child) -> list[psutil.Process]:
        if self._unrelated:  # the pid of one that has gone may be given out again
            self._unrelated &= list_sessions() - {(child.pid, child.pid)}
        table = ProcessTable(self._unrelated)
        seeds = table.marked(child.marker) + [each.pid for each in child.seen if each.is_running()]
        if not child.exited.done():
            seeds += [child.pid]
        elif child.kept is not None:  # by now its pid may name an unrelated session
            seeds += [process.pid for process in child.kept if process.is_running()]
        elif child.pid not in table.processes:  # else the pid has been reused
            seeds += table.sessions[child.pid]
        # An orphan with no marker could be any command's, so it waits for the last of them. As a
        # container's first process, the runner is also handed unrelated orphans.
        if self._adopts and self._children.keys() <= {child.pid} and os.getpid() != 1:
            seeds += table.children[os.getpid()]
        return table.family(seeds, {child.pid})


def _explain(error: Exception, env: Mapping[str, str]) -> str:
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        name = max(env, key=lambda each: len(env[each]))
        return f"{error.strerror}; the largest variable, {name}, has {len(env[name]):,} characters"
    return str(error)
