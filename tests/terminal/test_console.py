"""`console: true`, against a tmux server on a socket of the test's own."""

import shlex
import shutil
import subprocess
import tempfile

import pytest

import runner

from support.project import RUNNER, wait_until
from support.running import alive, start_until_ready, statuses
from support.tools import require

WAIT = "touch ready; until test -e go; do sleep 0.01; done"


@pytest.fixture
def tmux(project):
    program = require("tmux")
    with tempfile.TemporaryDirectory() as sockets:  # the path of a socket has to be short
        project.env |= {"TMUX_TMPDIR": sockets, "SHELL": "/bin/sh"}  # a service's account has no shell

        def call(*arguments):
            where = {"env": project.env, "cwd": project.workspace}
            return subprocess.run([program, *arguments], capture_output=True, text=True, **where).stdout

        yield call
        call("kill-server")


def test_each_step_has_a_window_that_shows_its_masked_output(project, tmux):
    project.env["TOKEN"] = "s3cr3t-value"
    steps = [{"name": "first; #{pid}", "cmd": 'echo "said $TOKEN"'}, {"name": "second", "cmd": "exit 3"}]
    result = project.apply({"console": True, "keepOpen": "10m", "secrets": ["TOKEN"], "steps": steps})
    assert (statuses(result), result.data["warnings"]) == (["done", "failed"], [])
    session = f"formation-{result.id}"
    assert tmux("list-windows", "-t", session, "-F", "#W").split() == ["00-first-pid", "01-second"]
    assert tmux("list-panes", "-t", session, "-F", "#{pane_start_command}").split()[-1] == "600.0"
    wait_until(lambda: "said ***" in tmux("capture-pane", "-p", "-t", f"{session}:00-first-pid"))


def test_a_window_shows_output_as_it_comes_and_closes_after_keep_open(project, tmux):
    document = {"console": True, "keepOpen": 0, "steps": [f"echo $((6 * 7)) so far; {WAIT}"]}
    process = start_until_ready(project, document)
    wait_until(lambda: "42 so far" in tmux("capture-pane", "-p"))
    project.write("go", "")
    assert process.wait() == 0
    wait_until(lambda: not project.processes())


def test_closing_a_window_changes_no_verdict(project, tmux):
    process = start_until_ready(project, {"console": True, "keepOpen": 0, "steps": [WAIT, "true"]})
    tmux("kill-server")
    project.write("go", "")
    assert process.wait() == 0


def test_what_a_user_starts_in_the_runs_tmux_server_is_left_alone(project, tmux):
    process = start_until_ready(project, {"console": True, "steps": [f"{WAIT}; sleep 600 &"]})
    daemon = "setsid sh -c 'sleep 600 & echo $! >pid.tmp'; mv pid.tmp pid"
    tmux("new-window", "-c", str(project.workspace), f"trap '' HUP; sh -c {shlex.quote(daemon)}")
    wait_until(lambda: project.exists("pid"))
    project.write("go", "")
    assert process.wait() == 0
    assert alive(project.read("pid"))
    assert len(project.processes("sleep")) == 1


def test_inside_tmux_the_windows_join_that_session(project, tmux):
    project.write("doc.yaml", {"console": True, "keepOpen": "10m", "steps": ["true"]})
    command = f"{shlex.join(RUNNER)} apply doc.yaml >printed; echo $? >code.tmp; mv code.tmp code; sleep 600"
    tmux("new-session", "-d", "-s", "mine", "-n", "shell", command)
    wait_until(lambda: project.exists("code"))
    assert project.read("code") == "0\n"
    assert tmux("list-windows", "-a", "-F", "#S:#W").split() == ["mine:shell", "mine:00-true"]


def test_a_tmux_that_fails_is_a_warning(project, tmux):
    project.env["TMUX"] = f"{project.env['TMUX_TMPDIR']}/gone,1,0"
    result = project.apply({"console": True, "steps": ["true", "true"]})
    [warning] = result.data["warnings"]
    assert result.ok
    assert warning.startswith("tmux opened no window: ")


def test_without_tmux_the_run_is_refused(project):
    (project.root / "bin").mkdir()
    (project.root / "bin/sh").symlink_to(shutil.which("sh"))
    project.env["PATH"] = str(project.root / "bin")
    with pytest.raises(runner.Refused, match="needs tmux"):
        project.apply({"console": True, "steps": ["true"]})
