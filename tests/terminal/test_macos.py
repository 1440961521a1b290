"""What macOS does differently, as far as Linux can be made to do the same."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from runner.terminal import marker_files, old_bash, process_tree

from support.running import one_step

# No package registry has bash 3.2. With a newer one, these show that the added code changes nothing.
BASH = os.environ.get("FORMATION_TEST_OLD_BASH") or shutil.which("bash")


@pytest.mark.parametrize("echo", ["", "echo"], ids=["as it starts", "turned on by the step"])
def test_the_search_for_a_prompt_leaves_nothing_in_the_output(project, echo):
    # Linux echoes no end-of-file. It does echo the same key as an end of line.
    like_macos = f"stty eof undef eol ^D echoctl {echo} </dev/tty"
    step = one_step(project, f"{like_macos}; printf 'test slow ... '; sleep 1.4; echo ok")
    assert (step["status"], step["output"]) == ("done", "test slow ... ok\n")


def test_only_tests_are_rewritten():
    others = "echo '[[ a ]]' $((1)) # ((\nfor ((;;)); do [ a ]; done\ncat <<E\n[[ a ]]\nE\n"
    assert old_bash.with_stopping_tests(f"{others}[[ 世 ]] && ((n))") == (
        f"{others} {{ [[ 世 ]] || false; }} &&  {{ ((n)) || false; }}"
    )


def test_a_failing_test_stops_the_step_and_a_condition_does_not(project, monkeypatch):
    monkeypatch.setattr(old_bash, "OLD_BASHES", (BASH,))
    project.env["PATH"] = f"{os.path.dirname(BASH)}:{project.env['PATH']}"
    stopping = [
        "[[ a = b ]]",
        "((0))",
        "true && [[ a = b ]]",
        "f() { [[ a = b ]]; :; }; f",
        "([[ a = b ]]; :)",
    ]
    stopping += ["for n in 1; do [[ a = b ]] 2>&1; done", "#!/usr/bin/env bash\n[[ a = b ]]"]
    going_on = ["[[ a = b ]] && false", "[[ a = b ]] || :", "! [[ a = a ]]", "if((0)); then false; fi"]
    going_on += ["while [[ a = b ]]; do :; done", "f() { [[ a = b ]]; :; }; if f; then :; else false; fi"]
    going_on += ["[[ ab =~ a(b) ]]; test ${BASH_REMATCH[1]} = b", "set +e; [[ a = b ]]; test $? = 1 || exit"]
    steps = [f"{cmd}\necho went on" for cmd in (*stopping, *going_on, "if [[ a = b ]; then")]
    *rows, unreadable = project.apply({"stopOnFail": False, "steps": steps}).data["steps"]
    wanted = [(1, "")] * len(stopping) + [(0, "went on\n")] * len(going_on)
    assert [(row["exitCode"], row["output"]) for row in rows] == wanted
    assert rows[0]["reason"] == "exit code 1 at line 1: [[ a = b ]]"
    assert "cannot read the command at line 1" in unreadable["reason"]


DETACH = "import subprocess, time; subprocess.Popen(['sleep', '600'], start_new_session=True); time.sleep(1)"


@pytest.mark.parametrize(
    "cmd",
    [
        "(setsid sh -c 'touch there; exec sleep 600' &); until test -e there; do sleep 0.01; done",
        f'{sys.executable} -Sc "{DETACH}"',
    ],
    ids=["a daemon", "a child without open files"],
)
def test_a_detached_program_ends_although_its_environment_is_hidden(project, monkeypatch, tmp_path, cmd):
    monkeypatch.setattr(marker_files, "HIDES_ENVIRONMENTS", True)
    monkeypatch.setattr(process_tree, "_environment", lambda process: {})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert one_step(project, cmd)["status"] == "done"
    assert (project.processes(), list(tmp_path.glob("formation-tree-*"))) == ([], [])


def test_a_stranger_that_opens_the_marker_file_is_not_marked(monkeypatch, tmp_path):
    monkeypatch.setattr(marker_files, "HIDES_ENVIRONMENTS", True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    apart = {"start_new_session": True, "stdin": subprocess.PIPE}
    with (
        marker_files.marker_descriptors("run/one/") as inherited,
        next(tmp_path.glob("formation-tree-*")).open() as opened,
        subprocess.Popen(["cat"], pass_fds=inherited, env={"A": "1"}, **apart) as ours,
        subprocess.Popen(["cat"], stdout=opened, env={"A": "1"}, **apart),
    ):
        assert process_tree.ProcessTable().marked("run/one/") == [ours.pid]
