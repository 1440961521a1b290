"""A runner that is killed with SIGKILL at a chosen moment."""

import multiprocessing
import os
import signal
import threading

from runner.engine.procedure import Resume
from runner.model.listener import Listener
from runner.service.caller import Caller
from runner.service.runs import loader
from runner.service.runs.resume import resume as resume_run
from runner.service.runs.start import start

# Victims are forked from a process that has done the imports, which would be most of their cost.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["runner.service.api", *(f"runner.{kind}.procedure" for kind in ("pipeline", "formation", "court"))]
)


class Fuse(Listener):
    """Sends this process a signal, `delay` seconds after it has recorded so many events."""

    def __init__(self, events, delay, number=signal.SIGKILL):
        self._events, self._delay, self._number = events, delay, number
        self._check()

    def event(self, event, state):
        self._events -= 1
        self._check()

    def _check(self):
        if self._events == 0:
            threading.Timer(self._delay, os.kill, (os.getpid(), self._number)).start()


def _live(workspace, env, resume, only, events, delay):
    os.setsid()
    loaded = (
        None if resume else loader.with_options(loader.load(Caller(workspace, env), "doc.yaml"), only, None)
    )
    caller = Caller(workspace, env, Fuse(events, delay), owns_process=True)
    resume_run(caller, "last", Resume()) if resume else start(caller, loaded)
    os._exit(0)  # without waiting for the fuse


def killed(project, resume, only, events, delay):
    """Apply doc.yaml, or resume it, and die `delay` seconds after recording so many events.

    False if the run was over by then.
    """
    victim = FORKS.Process(target=_live, args=(project.workspace, project.env, resume, only, events, delay))
    victim.start()
    victim.join(300)
    code = victim.exitcode
    victim.kill()
    assert code in (0, -signal.SIGKILL), "the runner hung or raised; see stderr"
    return code != 0
