"""The home does not grow without end, and what it keeps between runs is never stale."""

import json
import os
import signal
import subprocess

import pytest

from runner.trees import inventory

from support.project import RUNNER, wait_until
from support.tasks import BREAK, FIX, JUDGED_TESTS, LINT, RESTATE, check, do, with_judged_tests, with_policy
from support.trees import copy_of, run_in

DAYS = 24 * 3600


@pytest.mark.parametrize("then", ["a run", "prune"])
@pytest.mark.parametrize("home", ["home", "workspace/.runs"])
def test_a_copy_that_a_crash_leaves_is_removed(project, home, then):
    project.env["FORMATION_HOME"] = str(project.root / home)
    project.write(".gitignore", ".env\n.runs\n")
    project.write(".env", "KEY=1\n")
    waits = 'test "$PWD" = "$TEST_ROOT/workspace" || { echo "$PWD" > "$TEST_NOTES/copy"; exec sleep 600; }'
    with_judged_tests(project, verifiers=[JUDGED_TESTS | {"steps": [waits, *JUDGED_TESTS["steps"]]}, LINT])
    project.shell(RESTATE)
    process, note = project.start("check"), project.notes / "copy"
    copy = wait_until(lambda: note.exists() and note.read_text().strip())
    project.apply({"steps": ["true"]})
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    assert os.path.exists(f"{copy}/.env")
    project.apply() if then == "a run" else project.command("prune")
    assert not os.path.exists(copy) and not os.listdir(project.root / home / "tmp")


def test_the_limit_on_ignored_files_is_for_their_total_and_small_ones_come_first(project, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_IGNORED_BYTES", 25)
    project.write(".gitignore", "data/*\n!.gitkeep\nz.env\n")
    for name, size in {"data/.gitkeep": 0, "data/a": 10, "data/b": 11, "data/c": 12, "z.env": 2}.items():
        project.write(name, "x" * size)
    project.commit_all()
    with copy_of(project) as copy:
        tree = copy.prepare()
        assert run_in(tree, project, "ls z.env data/*").split() == ["data/a", "data/b", "z.env"]
    assert tree.warnings[0].endswith(": data/c")


@pytest.mark.parametrize(
    "edit",
    [
        "echo 2 > dep/a.js",
        "echo 2 > dep/dated.js; touch -d 1985-10-26 dep/dated.js",
        "rm dep/a.js; mkdir dep/a.js",
        "rm -r dep; ln -s ../docs dep",
        "ln -sfn dated.js dep/link; chmod +x dep/a.js; touch dep/new.js",
    ],
)
@pytest.mark.parametrize("where", ["the checkout", "the copy"])
def test_a_kept_copy_of_the_packages_is_brought_up_to_date(project, where, edit):
    project.commit_all()
    project.shell("mkdir -p node_modules/dep; cd node_modules/dep; echo 1 | tee a.js dated.js same.js")
    project.shell("cd node_modules/dep; touch -d 1985-10-26 dated.js; ln -s a.js link")
    look = "cd node_modules; find . -printf '%p %y %m %l\\n' -type f -exec cat {} + | sort"
    with copy_of(project) as copy:
        tree = copy.prepare()
        inode = (tree.workspace / "node_modules").stat().st_ino
        if where == "the copy":
            run_in(tree, project, f"cd node_modules; {edit}")
    if where == "the checkout":
        project.shell(f"cd node_modules; {edit}")
    with copy_of(project) as copy:
        tree = copy.prepare()
        assert run_in(tree, project, look) == project.shell(look)
        assert (tree.workspace / "node_modules").stat().st_ino == inode


def test_what_old_code_generates_among_the_packages_reaches_no_other_tree(project):
    project.write("node_modules/client/index.js", "new\n")
    project.commit_all()
    with copy_of(project) as copy:
        run_in(copy.prepare(), project, "echo old > node_modules/client/index.js")
        assert run_in(copy.prepare(), project, "cat node_modules/client/index.js") == "new\n"
    assert project.read("node_modules/client/index.js") == "new\n"


def test_the_hook_drops_its_superseded_runs_but_not_one_that_waits_for_a_person(project):
    def stop_after(edit):
        project.shell(edit)
        event = json.dumps({"session_id": "one", "cwd": str(project.workspace)})
        subprocess.run(
            [*RUNNER, "hook"], input=event.encode(), env=project.env, check=True, capture_output=True
        )
        return project.status().id

    with_judged_tests(project)
    stop_after(BREAK)
    held = stop_after(RESTATE)
    stop_after("git checkout -q .; touch one")
    last = stop_after("touch two")
    assert (
        sorted(os.listdir(project.home / "runs"))
        == sorted(os.listdir(project.home / "private"))
        == [held, last]
    )


def test_caches_that_nothing_has_used_for_weeks_are_dropped_once_a_day(project):
    with_policy(project).cue({"modify": {"run": FIX}})
    project.write("node_modules/dep/index.js", "")
    do(project)
    (used,) = (project.home / "cache/packages").iterdir()
    unused = project.write(used.with_name("other") / "0/index.js", "").parents[1]
    for path in (unused, project.home / "tidied"):
        os.utime(path, (0, path.stat().st_mtime - 15 * DAYS))
    project.shell(FIX)
    check(project)
    assert (used.exists(), unused.exists()) == (True, False)
