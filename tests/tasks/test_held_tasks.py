"""Where tasks and the hook meet judged tests, rounds and HOLD."""

import pytest

import runner
from runner import Refused

from support.servers import Assistant
from support.tasks import CONCEAL, JUDGED_TESTS, RESTATE, branches, do, with_judged_tests, worktrees

ADD = "git checkout -q $INPUT_BASE -- .; echo 'print(2)' >> src/greet.py; echo 2 > tests/two"


def approve(project, **options):
    return runner.approve("last", cwd=project.workspace, env=project.env, **options)


def test_a_removed_test_goes_back_and_the_command_ends_with_the_proof(project):
    with_judged_tests(project).cue({"modify": [{"run": CONCEAL}, {"run": ADD}]})

    shown = project.command("do", "Greet", "--agent", "bot", "--quick").stdout

    commit = project.shell("git rev-parse runner/greet")[:10]
    assert "removed, skipped or weakened" in project.requests()[1]["brief"]
    assert "HOLD, then PASS" in shown and "Proven by: tests/two" in shown and commit in shown
    assert ".git/HEAD" not in shown and "private keys, access tokens" in shown
    assert project.shell("git diff --name-only main runner/greet").split() == ["src/greet.py", "tests/two"]


def test_a_hold_gets_its_branch_and_only_a_person_approves_it_while_the_branch_stands(project):
    with_judged_tests(project).cue({"modify": {"run": RESTATE}})
    call = Assistant(project)

    held = call("arch_do", task="Greet", agent="bot", quick=True)

    assert (held["verdict"], held["ok"], held["branch"]) == ("HOLD", False, "runner/greet")
    assert held["changed"] == ["src/greet.py", "tests/word"] and "Only they may approve" in held["next"]
    call.refusal("arch_flow", resumeFlowId=held["id"], approved=True)
    assert "has ended with the branch" in call.refusal("arch_flow", resumeFlowId=held["id"])
    assert len(project.requests()) == 1 and branches(project) == ["main", "runner/greet"]

    judged = project.shell("git rev-parse runner/greet; git branch -qf runner/greet main")
    with pytest.raises(Refused, match="has moved"):
        approve(project)
    project.shell(f"git branch -qf runner/greet {judged}")
    project.write("src/greet.py", "the user goes on working\n")
    assert "git merge runner/greet" in project.command("approve", "last").stdout
    project.command("verify", "last")


def test_rejected_work_goes_back_with_its_installs_and_the_branch_follows(project):
    project.write(".gitignore", "installed\n")
    stages = [{"role": "isolate", "steps": ["touch installed"]}]
    verifiers = [JUDGED_TESTS, {"name": "lint", "steps": ["test -e installed"]}]
    with_judged_tests(project, stages=stages, verifiers=verifiers)
    project.cue({"modify": [{"run": RESTATE}, {"run": ADD}]})
    assert do(project, quick=False).exit_code == 3 and worktrees(project) == 0
    asked = len(project.requests())

    assert approve(project, reject=True, note="keep the word").data["verdict"] == "FAIL"
    result = project.resume(start="modify")

    assert (result.data["verdict"], branches(project)) == ("PASS", ["main", "runner/greet-briefly"])
    assert [each["node"] for each in project.requests()[asked:]] == ["modify", "verifier/review"]
    assert "keep the word" in project.requests()[asked]["brief"]
    log = project.shell("git log --format=%s --name-only main..runner/greet-briefly")
    assert log == "Greet briefly\n\nsrc/greet.py\ntests/two\n" and worktrees(project) == 0


ADD_A_TOKEN = f"echo ghp_{'a1B2c3' * 6} > local.env; git add --force local.env"


@pytest.mark.parametrize(
    ("tries", "verdicts"),
    [
        ([CONCEAL, ADD_A_TOKEN], ["HOLD", "FAIL"]),
        ([CONCEAL, "echo bad > generated/table"], ["HOLD", "FAIL"]),
        ([f"{ADD}; {ADD_A_TOKEN}", "git rm -qf local.env"], ["FAIL", "PASS"]),
        ([CONCEAL, "true"], ["HOLD", "HOLD"]),
    ],
)
def test_a_round_that_changes_only_unwatched_files_is_judged_again(project, tries, verdicts):
    project.write(".gitignore", "*.env\n")
    project.write("generated/table", "good\n")
    table = {"name": "table", "steps": ["grep good generated/table"]}
    with_judged_tests(project, ignore=["generated/"], verifiers=[JUDGED_TESTS, table])
    project.cue({"modify": [{"run": each} for each in tries]})
    assert [each["verdict"] for each in do(project, rounds=2).data["rounds"]] == verdicts


def test_a_failure_of_work_is_not_replaced_by_the_hold_before_it(project):
    only_once = 'mkdir "$TEST_NOTES/worked"'
    with_judged_tests(project, stages=[{"role": "work", "steps": [only_once]}])
    project.cue({"modify": [{"run": CONCEAL}, {}]})
    assert (do(project).data["verdict"], branches(project)) == ("FAIL", ["main"])


def test_after_a_failed_resume_the_branch_is_named_as_older_work(project):
    with_judged_tests(project).cue({"modify": [{"run": RESTATE}, {"exit": 1}]})
    do(project, task="Greet")
    assert "git branch -D runner/greet" in project.command("undo", "last", code=2).stderr
    shown = project.command("resume", "last", "--from", "modify", code=1).stdout
    assert "runner/greet still holds the earlier work" in shown
    assert project.command("status").stdout.rstrip().endswith(str(project.workspace))


def test_a_hold_can_be_approved_after_the_linked_worktree_of_its_task_is_gone(project):
    with_judged_tests(project).shell("git worktree add -q ../linked")
    project.cue({"modify": {"run": RESTATE}})
    result = do(project, cwd=project.root / "linked")
    project.shell("git worktree remove ../linked")
    assert project.json("approve", result.id)["verdict"] == "PASS"
