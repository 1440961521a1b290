"""In a large workspace a second process compares half of the stamps. The audit sees the same."""

import os
import signal
import sys
import time
from contextlib import closing

import psutil
import pytest

from runner.audit import second_process
from runner.audit.changes import compare
from runner.audit.scanner import Incomplete

from support.project import wait_until

FOLDERS = [f"data/{number}" for number in range(10)]

pytestmark = pytest.mark.skipif(os.cpu_count() == 1, reason="with one core there is no second process")


@pytest.fixture(autouse=True)
def large(project):
    for folder in FOLDERS:
        for number in range(500):
            last = project.write(f"{folder}/{number}", "old")
    wait_until(lambda: time.time() > last.stat().st_ctime + 0.1)  # only then is its stamp relied on


@pytest.fixture
def watcher(scanner):
    watcher = scanner(max_files=6000)
    watcher.scan()
    watcher.versions.start_second_process()
    with closing(watcher.versions):
        yield watcher


def second_processes():
    children = [each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE]
    return [each for each in children if any(word.endswith("stamps.py") for word in each.cmdline())]


def edit_and_keep_the_mtime(project, name):
    was = (project.workspace / name).stat()
    os.utime(project.write(name, "new"), ns=(was.st_atime_ns, was.st_mtime_ns))


@pytest.mark.parametrize("fate", [signal.SIGCONT, signal.SIGKILL, signal.SIGSTOP])
def test_an_edit_is_seen_in_every_folder(project, watcher, fate, monkeypatch):
    (process,) = wait_until(second_processes)
    before = watcher.scan()
    if fate == signal.SIGSTOP:
        monkeypatch.setattr(second_process, "PATIENCE", 0.01)
    process.send_signal(fate)
    for folder in FOLDERS:
        edit_and_keep_the_mtime(project, f"{folder}/7")
        after = watcher.scan()
        assert [change.path for change in compare(before, after)] == [f"{folder}/7"]
        before = after


def test_the_answer_for_a_scan_that_failed_is_not_used_for_the_next(project, watcher):
    before = watcher.scan()
    project.shell("mkdir more; cd more; touch {1..1500}")
    with pytest.raises(Incomplete):
        watcher.scan()
    project.shell("rm -r more")
    for folder in FOLDERS:
        edit_and_keep_the_mtime(project, f"{folder}/7")
    assert [change.path for change in compare(before, watcher.scan())] == [f"{each}/7" for each in FOLDERS]


def test_a_formation_fails_for_a_forbidden_write_and_leaves_no_process(project):
    children = "import psutil, sys; print([p.cmdline() for p in psutil.Process(int(sys.argv[1])).children()])"
    write = f"'{sys.executable}' -c '{children}' $PPID > ../children; echo new | tee data/{{0..9}}/7"
    gate = project.apply(project.formation(path={"steps": [write]})).data
    assert "stamps.py" in project.read("../children") and not second_processes()
    assert gate["verdict"] == "FAIL"
    assert all(f"{folder}/7" in str(gate["failures"]) for folder in FOLDERS)
