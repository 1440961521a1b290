import asyncio
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

import runner

from support.project import wait_until
from support.running import HANG


def test_load_then_apply(project):
    project.env["WHERE"] = "here"
    path = project.write("doc.yaml", {"title": "T", "inputs": {"a": {}}, "steps": ["echo $INPUT_A $WHERE"]})
    loaded = runner.load(path, inputs={"a": "b"}, cwd=project.workspace, env=project.env)
    assert (loaded.kind, loaded.title, [node.id for node in loaded.plan.nodes]) == (
        "pipeline",
        "T",
        ["step/0"],
    )
    assert not project.home.exists()
    result = runner.apply(loaded)
    assert (result.ok, result.exit_code, result.status) == (True, 0, runner.Status.DONE)
    assert result.data["steps"][0]["output"] == "b here\n"
    assert result.data == json.loads((result.folder / "receipt.json").read_text())
    assert project.status(result.id) == result
    assert runner.apply(loaded).id != result.id
    with pytest.raises(TypeError, match="go to load"):
        runner.apply(loaded, inputs={"a": "c"})


def test_failed_work_is_a_result_and_a_bad_request_an_exception(project):
    assert project.apply({"steps": ["false"]}).exit_code == 1
    with pytest.raises(runner.InvalidDocument) as caught:
        project.apply("steps:\n  - cmdd: x\n")
    assert (caught.value.exit_code, caught.value.problems[0].place.line) == (2, 2)
    with pytest.raises(runner.Refused, match="whole number"):
        project.apply(project.formation(), budget=-1)
    assert len(os.listdir(project.home / "runs")) == 1


def test_detach_and_stop(project):
    started = project.apply({"steps": [HANG]}, detach=True)
    assert started.status == "running"
    wait_until(lambda: project.exists("ready"))
    stopped = runner.stop(started.id, cwd=project.workspace, env=project.env)
    assert (stopped.status, stopped.exit_code, project.processes("sleep")) == ("stopped", 3, [])


def test_a_run_leaves_its_host_as_it_was_and_prints_nothing(project, capfd):
    def host():
        handlers = [signal.getsignal(number) for number in signal.valid_signals()]
        return os.getcwd(), dict(os.environ), handlers, psutil.Process().num_fds()

    steps = [
        {"cmd": "sleep 600 &", "keepAlive": True},
        {"cmd": "read -p ? a", "respond": [{"match": "[?]", "send": "a"}], "expect": {"match": "a"}},
        {"cmd": "sleep 600", "timeout": "10ms"},
    ]
    project.apply({"steps": steps})
    before = host()
    project.apply()
    assert host() == before
    assert capfd.readouterr() == ("", "")


def test_apply_inside_an_event_loop(project):
    async def main():
        return project.apply({"steps": ["true"]})

    assert asyncio.run(main()).ok


NOTEBOOK = """
import asyncio, runner, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
async def cell():
    runner.apply("doc.yaml")
try:
    asyncio.new_event_loop().run_until_complete(cell())
except KeyboardInterrupt:
    raise SystemExit(42)
"""


def test_ctrl_c_stops_a_run_that_was_started_inside_an_event_loop(project):
    project.write("doc.yaml", {"steps": [HANG]})
    with subprocess.Popen([sys.executable, "-c", NOTEBOOK], cwd=project.workspace, env=project.env) as host:
        wait_until(lambda: project.exists("ready"))
        host.send_signal(signal.SIGINT)
    assert (host.returncode, project.status().status, project.processes()) == (42, "stopped", [])


def test_no_module_needs_posix_to_be_imported():
    posix = ["termios", "tty", "pty", "fcntl", "resource", "pwd", "grp", "pexpect"]
    script = (
        f"import asyncio, filelock, psutil, sys; sys.modules.update(dict.fromkeys({posix}))\n"
        "import runner.cli.main, runner.service.api, runner.pipeline.procedure, runner.formation.procedure"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_an_input_that_is_not_text_is_refused(project):
    document = {"inputs": {"count": {}}, "title": "${{ inputs.count }} times", "steps": ["true"]}
    with pytest.raises(runner.Refused, match="are not: count"):
        project.apply(document, inputs={"count": 3})


def test_text_may_be_of_a_subclass_as_parsers_return_it(project):
    class Parsed(str):
        pass

    document = {"inputs": {"name": {}}, "steps": ["echo $INPUT_NAME"]}
    assert project.apply(document, inputs={"name": Parsed("tea")}).data["steps"][0]["output"] == "tea\n"
