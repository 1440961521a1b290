"""The next step's shell starts while the runner records the end of a step. No step can tell."""

import signal
import subprocess
import sys

import psutil
import pytest

from runner.model import events as ev
from runner.model.listener import Listener
from runner.service.caller import Caller
from runner.service.runs import loading, starting

from support.project import wait_until
from support.running import statuses

DIES_BETWEEN_STEPS = """
import os, pathlib
from runner.model import events, listener
from runner.service.caller import Caller
from runner.service.runs import loading, starting

class Dies(listener.Listener):
    def event(self, event, state):
        if isinstance(event, events.StepEnded):
            os.kill(os.getpid(), 9)

caller = Caller(pathlib.Path.cwd(), os.environ, Dies())
starting.start(caller, loading.load(caller, "doc.yaml"))
"""


class BetweenSteps(Listener):
    """Acts once, when the first step has ended."""

    def __init__(self, act):
        self._act = act

    def event(self, event, state):
        if isinstance(event, ev.StepEnded) and event.index == 0:
            self._act()


def apply(workspace, env, between_steps):
    caller = Caller(workspace, env, BetweenSteps(between_steps))
    return starting.start(caller, loading.load(caller, "doc.yaml"))


def waiting_shell(project):
    (shell,) = wait_until(lambda: project.processes("bash"))
    wait_until(lambda: shell.status() == psutil.STATUS_SLEEPING)
    return shell


def test_the_shell_that_waited_runs_the_step_and_is_recorded(project):
    project.write("doc.yaml", {"steps": ["true", "echo $$"]})
    pids = []
    result = apply(project.workspace, project.env, lambda: pids.append(waiting_shell(project).pid))
    second = result.data["steps"][1]
    assert pids == [second["pid"]] == [int(second["output"])]
    assert pids[0] in [each.pid for each in project.caller.run("last").state().all(ev.Spawned)]


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_a_later_step_starts_as_the_first_does(project, shell):
    look = (
        "test -t 1; : </dev/tty; test /dev/stdin -ef /dev/null; echo >&0; echo $-; trap; "
        "env | grep -Ev '^FORMATION_(ENV|TREE)=' | sort; ls /dev/fd/"
    )
    project.env["_"] = "exported"
    first, second = project.apply({"shell": shell, "steps": [look, look]}).data["steps"]
    assert (second["status"], second["output"]) == ("done", first["output"])


def test_it_sees_the_folder_and_variables_that_the_step_before_has_left(project):
    steps = [
        "mkdir out",
        {
            "cmd": 'cd ..; rmdir out; mkdir out; echo new > out/file; echo A=1 >> "$FORMATION_ENV"',
            "cwd": "out",
        },
        {"cmd": "cat file; echo $A $B", "cwd": "out", "env": {"B": "2"}},
        {"cmd": "true", "cwd": "absent"},
    ]
    *_, third, fourth = project.apply({"steps": steps}).data["steps"]
    assert (third["output"], fourth["reason"]) == ("new\n1 2\n", "its cwd, absent, is not a folder")


@pytest.mark.parametrize(
    "env",
    [{"BASH_ENV": "/dev/null"}, {"TMOUT": "1"}, {"BASH_FUNC_read%%": "() { :; }"}, {"SHELLOPTS": "xtrace"}],
)
def test_no_shell_starts_early_where_a_variable_would_act_before_the_step(project, env):
    project.env |= env
    project.write("doc.yaml", {"steps": ["true", "true"]})
    shells = []
    result = apply(project.workspace, project.env, lambda: shells.extend(project.processes("bash")))
    assert (shells, statuses(result)) == ([], ["done", "done"])


def test_nothing_runs_and_nothing_is_left_if_the_runner_dies_between_steps(project):
    project.write("doc.yaml", {"steps": ["true", "touch ran"]})
    victim = subprocess.run(
        [sys.executable, "-c", DIES_BETWEEN_STEPS], cwd=project.workspace, env=project.env
    )
    wait_until(lambda: not project.processes())
    assert victim.returncode == -signal.SIGKILL and not project.exists("ran")
    assert statuses(project.resume()) == ["done", "done"] and project.exists("ran")


@pytest.mark.parametrize("clean_up", [[], ["touch cleaned"]])
def test_a_stop_between_steps_runs_only_the_clean_up(project, clean_up):
    project.write("doc.yaml", {"steps": ["true", "touch ran"], "finally": clean_up})
    descriptors = psutil.Process().num_fds()
    result = apply(project.workspace, project.env, lambda: signal.raise_signal(signal.SIGTERM))
    assert (result.status, project.exists("ran")) == ("stopped", False)
    assert project.exists("cleaned") == bool(clean_up)
    assert not project.processes() and psutil.Process().num_fds() <= descriptors


def test_a_shell_that_is_killed_while_it_waits_fails_its_step(project):
    project.write("doc.yaml", {"steps": ["true", "true"]})
    result = apply(project.workspace, project.env, lambda: waiting_shell(project).kill())
    assert result.data["steps"][1]["reason"] == "killed by SIGKILL"
