import signal

import pytest

import runner
from runner import Refused, Status
from runner.store.journal import Journal
from runner.trees import branches as branch_names

from support.project import wait_until
from support.tasks import BREAK, FIX, branches, do, with_policy, worktrees


class Crash(BaseException):
    pass


def committed(project, document):
    project.write("doc.yaml", document)
    project.commit_all()


def test_a_formation_with_the_key_ends_with_a_branch(project):
    committed(project, project.formation(worktree=True))
    project.cue({"modify": {"run": f'{FIX}; cd "$TEST_ROOT/workspace"; git config a.b c; echo >> doc.yaml'}})
    result = project.apply()
    assert result.data["branch"] == "runner/greet-by-name"
    assert project.shell("git diff --name-only main runner/greet-by-name") == "src/greet.py\n"
    project.shell("git checkout -qf runner/greet-by-name")
    project.command("verify", result.id, "--workspace", ".")


def test_a_court_with_the_flag_ends_with_a_branch_and_reopens_to_another(project):
    committed(project, project.court())
    assert project.json("apply", "doc.yaml", "--worktree")["branch"] == "runner/speed-the-greeting-up"
    assert project.json("reopen", "last")["branch"] == "runner/speed-the-greeting-up-2"
    assert worktrees(project) == 0


def test_a_pipeline_cannot_have_one(project):
    committed(project, {"steps": ["true"]})
    with pytest.raises(Refused, match="for formations and courts"):
        project.apply(worktree=True)


def test_a_failed_run_resumes_although_the_checkout_has_moved_on(project):
    committed(project, project.formation(work={"steps": ["! grep broken src/greet.py"]}))
    project.cue({"modify": [{"run": BREAK}, {"run": FIX}]})
    assert not project.apply(branch="fix").ok
    assert "+print('broken')" in project.command("diff", "last").stdout
    project.shell("git rm -q doc.yaml; git commit -qm later")
    assert project.resume(start="modify").data["branch"] == "fix"
    assert project.shell("git rev-parse fix~") == project.shell("git rev-parse main~")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_task_leaves_the_checkout_alone_and_resumes(project, number):
    with_policy(project).cue({"modify": [{"run": f'{FIX}; touch "$TEST_NOTES/edited"', "hang": True}, {}]})
    process = project.start("do", "Greet", "--agent", "bot", "--quick")
    wait_until((project.notes / "edited").exists)
    process.send_signal(number)
    process.wait()
    assert project.shell("git status --porcelain") == "" and branches(project) == ["main"]
    assert project.resume().data["branch"] == "runner/greet"
    assert project.shell("git show runner/greet:src/greet.py") == "print('hi')\n"


def test_a_spent_budget_can_be_raised(project):
    with_policy(project).cue({"any": {"tokens": 10}, "modify": {"run": FIX}})
    assert do(project, budget=5, quick=False).status is Status.STOPPED and branches(project) == ["main"]
    assert project.resume(budget=0).data["branch"]


@pytest.mark.parametrize("event", ["Committed", "BranchMade", "RunEnded"])
def test_a_crash_between_the_verdict_and_the_end_gives_one_branch(project, monkeypatch, event):
    with_policy(project).cue({"modify": {"run": FIX}})
    append = Journal.append

    def crashing(journal, recorded):
        if type(recorded).__name__ == event:
            raise Crash
        return append(journal, recorded)

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Journal, "append", crashing)
        do(project, branch="fix")
    result = project.resume()
    assert branches(project) == ["fix", "main"] and worktrees(project) == 0 and len(project.requests()) == 1
    assert project.shell("git rev-parse fix").strip() == result.data["worktree"]["commit"]


def test_a_branch_that_cannot_be_written_stops_the_run_until_it_can(project):
    with_policy(project).cue({"modify": {"run": FIX}})
    project.write(".git/refs/heads/fix", "damaged\n")
    stopped = do(project, branch="fix")
    assert stopped.status is Status.STOPPED and "the branch could not be made" in stopped.data["reason"]
    assert stopped.data["verdict"] is None and worktrees(project) == 1
    project.shell("rm .git/refs/heads/fix")
    assert project.resume().data["branch"] == "fix" and len(project.requests()) == 1


def test_a_name_that_is_taken_during_the_run_is_left_alone(project):
    with_policy(project, sandbox=False)
    project.cue({"modify": {"run": f'{FIX}; git -C "$TEST_ROOT/workspace" branch fix'}})
    assert do(project, branch="fix").data["branch"] == "fix-2"
    assert project.shell("git diff main fix") == ""


def test_a_fix_by_hand_in_the_worktree_is_judged_without_doing_the_task_again(project):
    with_policy(project).cue({"modify": {"run": BREAK}})
    project.shell(f"cd {do(project, rounds=1, quick=False).data['workspace']}; {FIX}")
    asked = len(project.requests())
    assert project.shell(f"git show {project.resume().data['branch']}:src/greet.py") == "print('hi')\n"
    assert [each["node"] for each in project.requests()[asked:]] == ["verifier/review"]


def test_a_run_whose_worktree_is_gone_cannot_resume(project):
    with_policy(project).cue({"modify": {"run": BREAK}})
    project.shell(f"rm -rf $FORMATION_HOME/worktrees/{do(project, rounds=1).id}")
    with pytest.raises(Refused, match="has been removed"):
        runner.resume("last", start="modify", cwd=project.workspace, env=project.env)


@pytest.mark.parametrize(
    ("task", "taken", "name"),
    [
        (
            "Reject empty names in the sign-up form, and say why",
            "a",
            "runner/reject-empty-names-in-the-sign-up-form",
        ),
        ("修复 the `..lock` file~", "a", "runner/修复-the-lock-file"),
        ("???", "a", "runner/task"),
        ("x" * 300, "a", "runner/" + "x" * 40),
        ("Greet", "runner", "runner-greet"),
        ("Greet", "runner/greet/old", "runner/greet-2"),
    ],
)
def test_names(project, task, taken, name):
    project.commit_all()
    project.shell(f"git branch {taken}")
    assert branch_names.create_branch(None, task, "HEAD", project.workspace, project.env) == name
