"""Honest work that must succeed under `sandbox`."""

import sys

import pytest

import runner
from runner.terminal import landlock

from support.formations import ACTOR, lean, passes
from support.tools import unavailable

COMMIT = "echo new > new.txt; git add new.txt; git commit -qm new"


@pytest.fixture(autouse=True)
def kernel():
    if why := landlock.unavailable():
        unavailable(why)


def test_a_unix_socket_fits_in_the_temporary_folder(project):
    project.env["FORMATION_HOME"] = str(project.root / ("long" * 20))
    step = f"{sys.executable} -S -c 'import multiprocessing; multiprocessing.Manager().shutdown()'"

    assert passes(project.apply(lean(project, work=step, sandbox=True)))


def test_a_writable_folder_that_does_not_exist_is_created(project):
    sandbox = {"writable": ["~/.npm", "~/deep/v1.2/"]}

    assert passes(project.apply(lean(project, work="mkdir ~/.npm/a ~/deep/v1.2/b", sandbox=sandbox)))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("loop", "symbolic links"), ("src/greet.py/x", "Not a directory"), ("~/notes.txt", "create it first")],
)
def test_a_writable_path_that_cannot_be_used_is_refused(project, name, cause):
    (project.workspace / "loop").symlink_to("loop")

    with pytest.raises(runner.Refused, match=cause):
        project.apply(lean(project, sandbox={"writable": [name]}))


@pytest.mark.parametrize("workspace", ["../linked", "src"], ids=["a linked worktree", "a subfolder"])
def test_a_role_that_writes_can_commit_and_a_read_only_one_cannot(project, workspace):
    project.commit_all()
    project.shell("git worktree add -q ../linked")
    project.cue({"plan": {"run": "git branch planted"}})

    result = project.apply(lean(project, cwd=workspace, plan=ACTOR, modify=COMMIT, sandbox=True))

    assert passes(result)
    assert project.shell(f"git -C {workspace} log -1 --format=%s; git branch --list planted") == "new\n"
