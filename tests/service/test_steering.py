"""Signals, `stop`, `status`, `prune`, and several runners at once."""

import json
import os
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import runner
from runner.model.events import Spawned
from runner.service.runs.prune import prune

from support.project import RUNNER, wait_until
from support.running import HANG, alive, contents, start_until_ready, statuses

WAIT = "touch ready; until test -e go; do sleep 0.01; done"


def stop(project, run="last"):
    return runner.stop(run, cwd=project.workspace, env=project.env)


def stopped_run(project, document=None):
    """Stopped from another thread while this process carries it out."""
    with ThreadPoolExecutor(1) as thread:
        going = thread.submit(project.apply, document or {"steps": [HANG]})
        wait_until(lambda: project.exists("ready"))
        stop(project)
        return going.result()


@pytest.mark.parametrize(
    ("number", "terminal"),
    [(signal.SIGINT, "pty"), (signal.SIGINT, "process"), (signal.SIGTERM, "pty"), (signal.SIGHUP, "process")],
)
def test_a_signal_is_passed_on_once_and_only_the_clean_up_follows(project, number, terminal):
    slow = "trap 'echo got >>trapped; sleep 0.3; echo over >>trapped; exit 0' INT TERM HUP; touch ready"
    step = {"cmd": f"{slow}; while :; do sleep 600 & wait; done", "retries": 3, "allowFail": True}
    document = {"terminal": terminal, "steps": [step, "touch later"], "finally": ["cp trapped seen"]}
    process = start_until_ready(project, document, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    os.killpg(process.pid, number)  # as a terminal does
    assert process.wait() == 128 + number
    result = project.status()
    assert (result.status, statuses(result)) == ("stopped", ["stopped", "skipped", "done"])
    assert (project.read("seen"), project.exists("later"), project.processes()) == ("got\nover\n", False, [])


def test_a_second_signal_ends_a_clean_up_that_hangs(project):
    process = start_until_ready(project, {"steps": [HANG], "finally": ["touch cleaning; sleep 600"]})
    process.send_signal(signal.SIGINT)
    wait_until(lambda: project.exists("cleaning"))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (statuses(project.status()), project.processes()) == (["stopped", "stopped"], [])


def test_under_nohup_a_hang_up_changes_nothing(project):
    def ignore():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    process = start_until_ready(project, {"steps": [WAIT, "true"]}, preexec_fn=ignore)
    process.send_signal(signal.SIGHUP)
    project.write("go", "")
    assert process.wait() == 0


def test_stop_returns_once_all_is_over_and_the_run_can_go_on(project):
    document = {
        "steps": ["echo a >>ran", f"test -e go || {{ {HANG}; }}"],
        "finally": ["sleep 0.2; touch clean"],
    }
    process = start_until_ready(project, document)
    going = project.status()
    assert (going.status, statuses(going), going.exit_code) == ("running", ["done", "running"], 0)
    assert "--all" in project.command("stop", code=2).stderr
    assert project.command("stop", "--all").stdout == f"{going.id} stopped\n"
    assert (project.exists("clean"), project.processes("sleep")) == (True, [])
    assert process.wait() == 3
    assert project.json("status", going.id[:-2])["status"] == "stopped"
    project.write("go", "")
    assert (project.resume().status, project.read("ran")) == ("done", "a\n")


def test_stop_leaves_a_finished_run_as_it_is(project):
    folder = project.apply({"steps": ["false"]}).folder
    before = contents(folder)
    assert (stop(project).status, contents(folder)) == ("failed", before)


def test_stop_ends_what_an_interrupted_run_left(project):
    process = start_until_ready(
        project, {"terminal": "process", "steps": ["touch ready; exec env -i sleep 600"]}
    )
    wait_until(lambda: project.caller.run("last").state().all(Spawned))
    [spawned] = project.caller.run("last").state().all(Spawned)
    process.kill()
    process.wait()
    assert alive(spawned.pid)
    assert [run["status"] for run in project.json("status")] == ["interrupted"]
    assert stop(project).status == "interrupted"
    assert not alive(spawned.pid)


def test_a_request_left_for_an_earlier_runner_does_not_stop_a_resume(project):
    project.apply({"steps": ["test -e go; sleep 0.3"]})
    project.caller.run("last").request({"action": "stop"})
    project.write("go", "")
    assert project.resume().ok


def test_applies_at_once_get_folders_of_their_own(project):
    project.write(
        "doc.yaml", {"steps": ["touch here.$$; until test $(ls here.* | wc -l) = 4; do sleep 0.01; done"]}
    )
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: project.apply(), range(4)))
    assert len({result.folder for result in results if result.ok}) == 4


def test_of_two_resumes_at_once_the_second_is_refused(project):
    project.apply({"steps": [f"test -e fixed; echo a >>ran; {WAIT}"]})
    project.write("fixed", "")
    both = [project.start("resume", "last", stderr=subprocess.PIPE) for _ in range(2)]
    [refused] = wait_until(lambda: [each for each in both if each.poll() is not None])
    project.write("go", "")
    assert b"is going on in another process" in refused.stderr.read()
    for each in both:
        each.communicate()
    assert (sorted(each.returncode for each in both), project.read("ran")) == ([0, 2], "a\n")


@pytest.mark.parametrize("output", ["| { head -n1; exec <&-; touch go; }", ">&- 2>&- <&-", ">/dev/full"])
def test_a_run_finishes_when_nobody_takes_its_output(project, output):
    if "head" not in output:
        project.write("go", "")
    project.write("doc.yaml", {"steps": [WAIT, "seq 9999", "echo end"]})
    project.shell(f"set -o pipefail; {shlex.join(RUNNER)} apply doc.yaml {output}")
    written = json.loads((project.status().folder / "receipt.json").read_text())
    assert (written["status"], written["steps"][2]["output"]) == ("done", "end\n")


def test_prune_removes_only_old_finished_runs(project):
    paused = stopped_run(project)
    old, _, new = (project.apply({"steps": [cmd]}).id for cmd in ("true", "false", "true"))
    assert prune(project.caller, 50).removed == []
    removed, freed, kept = project.command("prune", "--keep", "1").stdout.splitlines()
    assert (removed, kept) == ("Removed 2 runs.", "Kept 1 finished run, and 1 that can still go on.")
    assert freed.startswith("Freed ") and freed.endswith(" kB.")
    for place in ("runs", "private"):
        assert sorted(os.listdir(project.home / place)) == [paused.id, new]
    with pytest.raises(runner.Refused, match="there is no run"):
        project.status(old)


def test_prune_removes_a_submitted_document_with_its_last_run(project):
    submitted = project.write(project.home / "documents/one/pipeline.json", {"steps": ["true"]})
    project.apply({"steps": ["true"]})
    for _ in range(2):
        runner.apply(submitted, cwd=project.workspace, env=project.env)
    prune(project.caller, 1)
    assert submitted.exists()
    prune(project.caller, 0)
    assert (submitted.parent.exists(), project.exists("doc.yaml")) == (False, True)


def test_prune_leaves_a_live_run(project):
    project.write("doc.yaml", {"steps": [WAIT]})
    with ThreadPoolExecutor(1) as thread:
        going = thread.submit(project.apply)
        wait_until(lambda: project.exists("ready"))
        removed = prune(project.caller, 0).removed
        project.write("go", "")
    assert (removed, going.result().ok) == ([], True)


def test_prune_drops_the_originals_that_no_run_needs(project):
    from runner.service.runs.diff_and_undo import undo

    def kept(text):
        return any(text in data for data in contents(project.home / "originals").values())

    for old, new in (("first draft", "second draft"), ("second draft", "third draft")):
        project.write("src/greet.py", old)
        project.cue({"modify": {"run": f"printf '{new}' >src/greet.py"}})
        assert project.apply(project.formation()).ok
    assert kept(b"first draft")
    prune(project.caller, 1)
    undo(project.caller, "last")
    assert project.read("src/greet.py") == "second draft"
    prune(project.caller, 0)
    assert not kept(b"draft")


def test_logs_says_where_the_words_of_agents_are(project):
    project.apply(project.court())
    assert "runner serve" in project.command("logs", "last").stderr
    assert "triage has no steps" in project.command("logs", "last", "triage", code=2).stderr
