"""Ctrl-Z, and a suspension that gives no notice."""

import signal
import time

import psutil
import pytest

from support.project import wait_until
from support.running import start_until_ready

LIMIT = 2
STEP = {
    "cmd": "setsid sleep 600 & touch ready; until test -e go; do sleep 0.05; done",
    "timeout": f"{LIMIT}s",
}


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
def test_suspended_time_does_not_count(project, number):
    # The system discards SIGTSTP for a process that has a session to itself.
    process = start_until_ready(project, {"steps": [STEP]}, start_new_session=False, process_group=0)
    process.send_signal(number)
    wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
    if number == signal.SIGTSTP:
        # A shell whose child was stopped between fork and exec shows as waiting for the disk.
        paused = {psutil.STATUS_STOPPED, psutil.STATUS_DISK_SLEEP}
        wait_until(lambda: {each.status() for each in project.processes()} <= paused)
        assert len(project.processes()) >= 3
    time.sleep(LIMIT)  # the passing of the limit is what is tested
    process.send_signal(signal.SIGCONT)
    project.write("go", "")
    assert process.wait() == 0
    assert project.status().data["steps"][0]["durationMs"] < LIMIT * 1000
