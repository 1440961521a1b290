"""What the tests of copies and worktrees share."""

import os
import subprocess
import sys
from pathlib import Path

from runner.change.git_change import GitChange
from runner.change.working_tree import WorkingTree
from runner.git.repository import Repository
from runner.store.home import Home
from runner.trees.committer import Committer
from runner.trees.copies import ProjectCopy


def contents(folder):
    """Every file below `folder` with its bytes and time of modification, and every link with its target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            if path.is_symlink():
                found[path] = os.readlink(path)
            elif "/.git/objects/" in str(path):  # git renews the time of an object that it finds again
                found[path] = path.is_file() and path.read_bytes()
            elif path.is_file():
                found[path] = (path.read_bytes(), path.stat().st_mtime_ns)
    return found


def run_in(tree, project, command):
    env = project.env | tree.variables
    done = subprocess.run(
        ["bash", "-ec", command], cwd=tree.workspace, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of(project, workspace=None):
    return ProjectCopy(
        workspace or project.workspace, project.root / "a copy", project.env, Home(project.home)
    )


def change_since(project, commit="HEAD", folder="."):
    """Up to the working tree. `folder` is the workspace, within the project."""
    workspace = (project.workspace / folder).resolve()
    files = WorkingTree(project.root, project.home)
    return GitChange(Repository.around(workspace, project.env), commit, files, workspace)


def on_old_code(project, command):
    """The command's output in a copy of HEAD. The workspace must be the same afterwards."""
    old, before = change_since(project), contents(project.workspace)
    with copy_of(project) as copy:
        output = run_in(copy.prepare(old, [each.path for each in old.paths]), project, command)
    assert contents(project.workspace) == before
    return output


def make_venv(project, folder):
    """Returns its site-packages."""
    project.shell(f"{sys.executable} -m venv --without-pip {folder}")
    return next((project.workspace / folder).glob("lib/*/site-packages"))


def delivered(project, worktree, judged=()):
    """The id of the worktree's files as a tree in the project's repository."""
    committer, base = Committer(worktree, project.env), worktree.record.commit
    tree = committer.store_tree(judged).id
    committer.deliver(committer.commit(tree, [base], "work"), base)
    return tree
