"""A full disk, a read-only home and damaged records: one line, the right exit code, and nothing lost."""

import json
import os
import resource
import shlex
import subprocess

import pytest

import runner
from runner.service.errors import describe

from support.project import RUNNER
from support.running import contents, statuses
from support.tools import require, unavailable

FLOOD = {"steps": ["echo a >>ran", "test -e room || { sleep 600 & seq 999999; wait; }", "true"]}


def one_line(text):
    [line] = text.splitlines()
    assert line.startswith("runner: ")
    return line


def test_a_full_disk_ends_the_run_and_it_resumes_once_there_is_room(project):
    unshare = [require("unshare"), "-rm"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("this user may not mount a file system")
    project.write("doc.yaml", FLOOD)
    project.write(
        "script",
        f"""
        mkdir "$FORMATION_HOME"; mount -t tmpfs -o size=256k small "$FORMATION_HOME"
        for command in "apply doc.yaml" "status last" "apply doc.yaml"; do
            {shlex.join(RUNNER)} $command >/dev/null 2>>complaints && echo 0 || echo $?
        done
        cp -a "$FORMATION_HOME" ../roomy
        """,
    )
    assert project.shell(shlex.join([*unshare, "sh", "-e", "script"])).split() == ["4", "0", "4"]
    complaints = project.read("complaints").splitlines()
    assert ["No space left on device" in one_line(line) for line in complaints] == [True, True]
    assert project.processes() == []
    project.env["FORMATION_HOME"] = str(project.root / "roomy")
    assert len(os.listdir(project.root / "roomy/runs")) == 1
    project.write("room", "")
    assert (statuses(project.resume()), project.read("ran")) == (["done"] * 3, "a\n")


def test_a_write_may_fail_at_any_point_of_the_journal(project):
    document = {"steps": [f"echo {name} >>ran; (setsid sleep 600 &)" for name in "abc"]}
    whole = (project.apply(document).folder / "journal.jsonl").stat().st_size
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resumed = 0
    for limit in range(500, whole - 500, 170):
        project.env["FORMATION_HOME"] = str(project.root / f"home-{limit}")
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, hard))
        try:
            with pytest.raises(runner.RunnerError, match="File too large") as caught:
                project.apply()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        assert (caught.value.exit_code, project.processes()) == (4, [])
        if any(project.caller.home.folders()):
            finished = statuses(project.status()).count("done")
            project.write("ran", "")
            assert project.resume().ok
            assert "".join(project.read("ran").split()) == "abc"[finished:]
            resumed += 1
    assert resumed > 5


def test_a_read_only_home_can_be_read_and_no_more(project):
    project.apply({"steps": ["echo a >>ran; false"]})
    before = contents(project.home)
    bound = [] if os.getuid() else [require("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-all"]

    def command(*arguments):
        where = {"cwd": project.workspace, "env": project.env}
        return subprocess.run([*bound, *RUNNER, *arguments], capture_output=True, text=True, **where)

    project.shell('chmod -R a-w "$FORMATION_HOME"')
    try:
        applied = command("apply", "doc.yaml")
        assert "Set FORMATION_HOME" in applied.stderr
        for done in (applied, command("resume", "last")):
            assert done.returncode == 4
            assert f"Permission denied ({project.home}" in one_line(done.stderr)
        assert json.loads(command("status", "last", "--json").stdout)["status"] == "failed"
    finally:
        project.shell('chmod -R u+w "$FORMATION_HOME"')
    assert (contents(project.home), project.read("ran")) == (before, "a\n")


def test_a_home_that_is_a_file(project):
    project.home.write_text("mine")
    with pytest.raises(runner.RunnerError, match=str(project.home)):
        project.apply({"steps": ["touch ran"]})
    assert (project.home.read_text(), project.exists("ran")) == ("mine", False)


@pytest.mark.parametrize(
    "damage", ["rm $J", ": >$J", "echo junk >>$J", "sed -i.old 3d $J", "sed -i.old s/failed/done/ $J"]
)
def test_a_damaged_journal_is_refused_and_left_as_it_is(project, damage):
    earlier = project.apply({"steps": ["true"]})
    project.env["J"] = str(project.apply({"steps": ["false"]}).folder / "journal.jsonl")
    project.shell(damage)
    before = contents(project.home)
    for verb in (project.resume, project.status):
        with pytest.raises(runner.Refused, match=r"^the journal .* is (missing|corrupt.*)$"):
            verb()
    assert (contents(project.home), project.status(earlier.id)) == (before, earlier)


def test_the_command_names_the_line_of_a_corrupt_journal(project):
    journal = project.apply({"steps": ["false"]}).folder / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b"Launched", b"\xff\0"))
    assert f"{journal} is corrupt at line 3" in one_line(project.command("resume", "last", code=2).stderr)


@pytest.mark.parametrize("content", ["", "{", "[]", "{}"])
def test_a_damaged_state_file_is_derived_again(project, content):
    state = project.apply({"steps": ["test -e fixed"]}).folder / "state.json"
    state.write_text(content)
    project.write("fixed", "")
    assert project.resume().ok
    assert json.loads(state.read_text())["status"] == "done"


def test_a_bug_is_one_line_and_its_traceback_a_file(tmp_path):
    [line] = describe(ValueError("two\nlines"), tmp_path).splitlines()
    [file] = (tmp_path / "errors").iterdir()
    assert line == f"internal error: ValueError: two lines. The traceback is in {file}"
    assert file.read_text() == "ValueError: two\nlines\n"
