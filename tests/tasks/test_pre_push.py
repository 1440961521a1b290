import os
import sys

import pytest

from runner.service.tasks.hook_install import install_hook

from support.tasks import BREAK, FIX, RESTATE, with_judged_tests, with_policy, worktrees


def with_remote(project, script=None):
    project.env["PATH"] = f"{os.path.dirname(sys.executable)}{os.pathsep}{project.env['PATH']}"
    project.shell("git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q origin")
    if script:
        project.write(".git/hooks/pre-push", script).chmod(0o755)
    install_hook(project.caller, "pre-push")


def refused_push(project, branch):
    return project.shell(f"if git push origin {branch} 2>&1; then exit 1; fi")


def test_it_judges_the_pushed_commit_and_keeps_the_existing_script(project):
    with_remote(with_policy(project), '#!/bin/sh\ncat > "$TEST_ROOT/refs"\nexit 0\n')
    project.shell(f"{BREAK}; git commit -qam broken; {FIX}")
    assert "The push was stopped" in refused_push(project, "main")
    project.shell(f"git commit -qam fixed; {BREAK}; git push -q origin main")

    assert (project.root / "refs").read_text().startswith("refs/heads/main ")
    assert worktrees(project) == 0 and project.shell("git branch") == "* main\n"


@pytest.mark.parametrize("remote", ["true", "git branch -qu origin/main; git remote rename origin theirs"])
def test_commits_that_only_the_local_base_has_are_judged(project, remote):
    with_remote(with_policy(project))
    project.shell(f"{remote}; git config remote.origin.url ../remote")
    project.shell(f"{BREAK}; git commit -qam broken; git switch -qc topic")
    assert "GATE FAIL" in refused_push(project, "topic")


def test_a_file_that_only_the_user_ignores_does_not_stop_it(project):
    with_remote(with_policy(project))
    project.shell("echo notes.txt >> .git/info/exclude; touch notes.txt")
    assert "GATE PASS" in project.shell(f"{FIX}; git commit -qam fixed; git push origin main 2>&1")


def test_a_held_commit_can_be_pushed_once_it_is_approved(project):
    with_remote(with_judged_tests(project))
    project.shell(f"{RESTATE}; git commit -qam restated")
    assert "runner approve" in refused_push(project, "main")
    project.command("approve", "last")
    project.shell("git switch -qc other; echo '# more' >> src/greet.py; git commit -qam more")
    assert "GATE HOLD" in refused_push(project, "other")
    assert "GATE PASS" in project.shell("git push origin main 2>&1")
