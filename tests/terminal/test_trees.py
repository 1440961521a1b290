"""A step's whole tree ends with it, and nothing else is ever signalled."""

import os
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from support.project import RUNNER, wait_until
from support.running import HANG, HOSTS, TERMINALS, alive, one_step, receipt, start_until_ready
from support.tools import require, unavailable

# It is in place, and deaf to hang-ups, by the time that its pid is written.
SLEEPER = "trap '' HUP; echo $$ >pid.tmp; mv pid.tmp pid; exec sleep 600"
ONCE_THERE = "until test -e pid; do sleep 0.01; done"
GONE = "ps -p $$; case $(ps -o stat= -p $(cat pid) || true) in ''|Z*) rm pid;; *) exit 1;; esac"
ESCAPES = [
    "sh sleeper &",
    "nohup sh sleeper >/dev/null 2>&1 & disown",
    "(setsid sh sleeper &)",
    "(setsid sh -c 'sh sleeper &' >/dev/null 2>&1 &)",
    "set -m; sh sleeper &",
    "(env -i PATH=$PATH sh sleeper &)",
    "(setsid sh -c 'env -i PATH=$PATH sh sleeper & wait' &)",
]


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("terminal", TERMINALS)
def test_nothing_outlives_its_step(project, terminal, host):
    require("ps")
    project.write("sleeper", SLEEPER)
    escapes = ESCAPES + ["(setsid env -i PATH=$PATH sh sleeper &)"] * (host == "command")
    steps = [each for escape in escapes for each in (f"{escape}\n{ONCE_THERE}", GONE)]
    steps += [f"sh sleeper &\n{ONCE_THERE}; kill -STOP $(cat pid)", GONE]
    steps += ["(setsid env env env sleep 600 &)"] * 10  # still starting when the step ends
    data = receipt(project, host, {"terminal": terminal, "steps": steps})
    assert [step["cmd"] for step in data["steps"] if step["status"] != "done"] == []
    assert project.processes() == []


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("terminal", TERMINALS)
def test_a_timeout_leaves_no_survivor(project, terminal, host):
    steps = [
        "(setsid sleep 600 &); trap '' TERM; sleep 600 & while :; do sleep 600 & sleep 0.2; done",
        "trap 'exit 0' TERM; sleep 600 & wait",
        "kill -STOP $$",
    ]
    document = {"terminal": terminal, "timeout": "400ms", "stopOnFail": False, "steps": steps}
    for step in receipt(project, host, document)["steps"]:
        assert (step["status"], step["timedOut"], step["exitCode"]) == ("failed", True, None)
        assert "`timeout`" in step["reason"]
    assert project.processes() == []


@pytest.mark.parametrize("terminal", TERMINALS)
def test_a_foreground_program_gets_its_grace(project, terminal):
    project.write("tidy", "trap 'sleep 0.1; touch tidied; exit' TERM; touch ready; sleep 600 & wait")
    process = start_until_ready(project, {"terminal": terminal, "steps": ["sh tidy; touch went-on"]})
    process.terminate()
    assert process.wait() == 143
    assert (project.exists("tidied"), project.exists("went-on")) == (True, False)


# A build server: on request, it starts a program with the asker's environment. It notes every signal.
SERVER = """
import os, signal, subprocess, sys
for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGCONT):
    signal.signal(number, lambda *_: open("signalled", "w"))
open("listening", "w")
while True:
    marker = open("requests").read().strip()
    subprocess.Popen(["sleep", "600"], env=os.environ | {"FORMATION_TREE": marker})
    open("served", "w")
"""
ASK = 'echo "$FORMATION_TREE" >requests; until test -e served; do sleep 0.01; done'


@pytest.fixture
def bystander(project):
    os.mkfifo(project.workspace / "requests")
    where = {"cwd": project.workspace, "env": project.env, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-Sc", SERVER], **where) as server:
        wait_until(lambda: project.exists("listening"))
        yield server
        untouched = server.poll() is None and not project.exists("signalled")
        server.kill()
    assert untouched


@pytest.mark.parametrize("host", HOSTS)
def test_a_server_that_works_for_a_step_is_left_alone(project, bystander, host):
    assert receipt(project, host, {"steps": [f"sleep 600 & {ASK}"]})["status"] == "done"
    assert project.processes("sleep") == []


def test_a_server_is_left_alone_after_a_crash_too(project, bystander):
    process = start_until_ready(project, {"steps": [f"test -e ready || {{ {ASK}; {HANG}; }}"]})
    process.kill()
    process.wait()
    assert project.resume().ok
    assert project.processes("sleep") == []


def test_a_reused_pid_is_left_alone_after_a_crash(project, bystander):
    import asyncio

    from runner.terminal.process_tree import end_leftovers

    asyncio.run(end_leftovers("a-run", [(bystander.pid, psutil.Process(bystander.pid).create_time() - 60)]))
    assert bystander.poll() is None


def test_the_hosts_own_children_are_left_alone(project):
    with subprocess.Popen(["sh", "-c", "read a; exit 7"], stdin=subprocess.PIPE) as child:
        assert project.apply({"steps": ["sleep 600 &"]}).ok
    assert child.returncode == 7


def test_another_run_is_left_alone(project):
    other = start_until_ready(project, {"steps": [f"(setsid sleep 600 &); {HANG}"]})
    wait_until(lambda: len(project.processes("sleep")) == 2)
    assert project.apply({"steps": ["(setsid sleep 600 &)"]}).ok
    assert len(project.processes("sleep")) == 2
    other.terminate()
    assert other.wait() == 143


def test_what_the_command_inherits_through_exec_is_left_alone(project):
    project.write("sleeper", SLEEPER)
    project.write("doc.yaml", {"steps": [f"touch go; {ONCE_THERE}; sleep 600 &"]})
    orphaning = "(until test -e go; do sleep 0.01; done; setsid sh sleeper &) >/dev/null 2>&1 &"
    project.shell(f"{orphaning} exec {shlex.join(RUNNER)} apply doc.yaml")
    assert [each.pid for each in project.processes("sleep")] == [int(project.read("pid"))]


def test_as_a_containers_first_process_it_leaves_strangers_orphans_alone(project):
    unshare, nsenter = [require("unshare"), "-rpf", "--mount-proc", "--kill-child"], require("nsenter")
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("this user may not make a pid namespace")
    project.write("sleeper", SLEEPER)
    project.write(
        "doc.yaml", {"steps": ["touch ready; until test -e go; do sleep 0.01; done", "kill -0 $(cat pid)"]}
    )
    where = {"cwd": project.workspace, "env": project.env}
    with subprocess.Popen([*unshare, *RUNNER, "apply", "doc.yaml"], **where) as container:
        wait_until(lambda: project.exists("ready"))
        [first] = psutil.Process(container.pid).children()
        enter = [nsenter, "--preserve-credentials", "-U", "-p", "-t", str(first.pid)]
        subprocess.run([*enter, "sh", "-c", f"setsid sh sleeper & {ONCE_THERE}"], check=True, **where)
        project.write("go", "")
    assert container.returncode == 0


def test_a_nested_runners_steps_end_with_the_outer_step(project):
    project.write("inner.yaml", {"steps": [f"(setsid sleep 600 &); {HANG}"]})
    nested = (
        f"{shlex.join(RUNNER)} apply inner.yaml & until test -e ready; do sleep 0.01; done; kill -KILL $!"
    )
    assert project.apply({"steps": [nested]}).ok
    assert project.processes() == []


@pytest.mark.parametrize("terminal", TERMINALS)
def test_without_pidfd_a_thread_waits(project, monkeypatch, terminal):
    monkeypatch.delattr(os, "pidfd_open", raising=False)  # as on macOS
    steps = ["(setsid sleep 600 &); exit 3", "kill -KILL $$", {"cmd": "sleep 600", "timeout": "100ms"}]
    rows = project.apply({"terminal": terminal, "stopOnFail": False, "steps": steps}).data["steps"]
    assert [(row["exitCode"], row["timedOut"]) for row in rows] == [(3, False), (None, False), (None, True)]
    assert rows[1]["signal"] == "SIGKILL"
    assert project.processes() == []


def test_an_ignored_sigchld_loses_no_exit_code(project):
    earlier = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert one_step(project, "exit 3")["exitCode"] == 3
        assert signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGCHLD, earlier)


def test_an_exit_code_that_the_host_took_is_no_success(project, monkeypatch):
    def collect_first(pid):
        os.waitpid(pid, 0)
        raise ProcessLookupError

    monkeypatch.setattr(os, "pidfd_open", collect_first, raising=False)
    assert one_step(project, "exit 3")["status"] == "failed"


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("terminal", TERMINALS)
def test_keep_alive_lasts_until_the_run_ends(project, terminal, host):
    project.write("server", "echo $$ >pid.tmp; mv pid.tmp pid; cat requests; echo >answers; exec sleep 600")
    project.write("sleeper", SLEEPER.replace(" pid;", " hidden;"))
    project.shell("mkfifo requests answers")
    hide = "env -i PATH=$PATH sh sleeper & until test -e hidden; do sleep 0.01; done"
    document = {
        "terminal": terminal,
        "steps": [
            {"cmd": f"sh server & {ONCE_THERE}", "keepAlive": True},
            {"cmd": hide, "keepAlive": True},
            "(setsid sleep 600 &); echo later >requests; cat answers",
        ],
        "finally": ["kill -0 $(cat pid) $(cat hidden); test $(ps -o stat= -p $(cat pid)) != Z"],
    }
    data = receipt(project, host, document)
    assert data["status"] == "done"
    assert (project.status().folder / data["steps"][0]["log"]).read_text().endswith("later\n")
    assert (project.processes(), alive(project.read("hidden"))) == ([], False)


def test_a_step_beside_a_kept_one_still_ends_its_own_tree(project):
    project.write("sleeper", SLEEPER)
    steps = [{"cmd": "sleep 600 &", "keepAlive": True}, f"(setsid sh sleeper &); {ONCE_THERE}", GONE]
    assert receipt(project, "command", {"steps": steps})["status"] == "done"


def test_a_command_beside_a_running_one_still_ends_its_own_tree(project):
    project.write("sleeper", SLEEPER.replace(" pid", " $TEST_ROOT/pid").replace(">pid", ">$TEST_ROOT/pid"))
    there = f"cd $TEST_ROOT; {ONCE_THERE}"
    leaves = {
        "name": "leaves",
        "steps": [f"(setsid sh sleeper &); {there}", f"cd $TEST_ROOT; {GONE}; touch go"],
    }
    waits = {"name": "waits", "steps": ["until test -e $TEST_ROOT/go; do sleep 0.01; done"]}
    project.write("doc.yaml", project.formation(timeout="60s", verifiers=[leaves, waits]))
    project.command("apply", "doc.yaml")


def test_a_failed_keep_alive_step_keeps_nothing(project):
    project.write("sleeper", SLEEPER)
    step = {
        "cmd": f"sh sleeper & {ONCE_THERE}",
        "keepAlive": True,
        "allowFail": True,
        "expect": {"match": "up"},
    }
    assert project.apply({"steps": [step, GONE]}).status == "warn"


def test_an_adopted_orphan_that_exits_is_collected_while_the_step_waits(project):
    project.write("sleeper", SLEEPER)
    step = f"(sh sleeper &); {ONCE_THERE}; kill $(cat pid); while kill -0 $(cat pid); do sleep 0.02; done"
    assert receipt(project, "command", {"timeout": "60s", "steps": [step]})["status"] == "done"


def test_reaping_orphans_does_not_trip_over_helpers_that_another_thread_collects():
    script = """
import subprocess, threading
from runner.terminal.supervisor import Supervisor

helpers = threading.Thread(target=lambda: [subprocess.run(["true"], check=True) for _ in range(300)])
helpers.start()
while helpers.is_alive():
    Supervisor("run", adopts=True).reap()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
