import os
import shutil

import pytest

import runner
from runner import Refused

from support.project import STAGES, wait_until
from support.tasks import BREAK, FIX, LINT, TESTS, branches, do, with_policy, worktrees
from support.trees import contents


def test_it_ends_with_one_commit_on_a_branch_and_touches_nothing_else(project):
    with_policy(project).cue({"modify": {"run": f"{FIX}; git commit -qam own; echo 1 > new.txt"}})
    project.write("docs/first.md", "Work in progress\n")
    before = contents(project.workspace / "docs"), (project.workspace / ".git/index").read_bytes()

    result = do(project, "Greet briefly\n\nSay ${{ inputs.base }} $(less).", quick=False)

    assert result.data["verdict"] == "PASS" and result.data["branch"] == "runner/greet-briefly"
    log = project.shell("git log --name-only --format=%B main..runner/greet-briefly")
    verified = "Verified:\n- Verifiers: tests (pass), lint (pass), review (pass)"
    trailers = f"Formation-Verdict: PASS\nFormation-Run: {result.id}"
    message = f"Greet briefly\n\n- words of modify\n\n{verified}\n\n{trailers}\n"
    assert "Say ${{ inputs.base }} $(less)." in project.requests()[0]["brief"]
    assert log == f"{message}\n\nnew.txt\nsrc/greet.py\n"
    assert (contents(project.workspace / "docs"), (project.workspace / ".git/index").read_bytes()) == before
    assert worktrees(project) == 0
    assert any("Uncommitted work is not included" in each for each in result.data["warnings"])
    nodes = [each["node"] for each in project.requests()]
    assert nodes == ["split", "path", "adversarial", "plan", "modify", "verifier/review"]
    assert "+print('hi')" in project.requests()[-1]["brief"]
    project.command("verify", result.id)


def test_the_command_shows_the_branch_and_what_to_do_with_it(project):
    with_policy(project, agent="bot").cue({"modify": {"run": FIX, "tokens": 12}})
    (project.root / "task.md").write_text("# Greet briefly\n")
    done = project.command("do", "@../task.md", "--quick", "--branch", "fix/greeting")
    assert "Agent: bot, from formation.yaml" in done.stderr
    for expected in ("src/greet.py | 2 +-", "git merge fix/greeting", "git push -u origin fix/", "12 tokens"):
        assert expected in done.stdout
    assert [each["node"] for each in project.requests()] == ["modify"]
    assert project.shell("git log -1 --format=%s fix/greeting") == "Greet briefly\n"


def test_the_policy_supplies_installs_variables_and_a_clean_committed_tree(project):
    project.write(".gitignore", "installed\n")
    command = 'test "$(cat installed)" = tea; git diff --exit-code; git diff --name-only "$INPUT_BASE"..HEAD'
    verifier = {"name": "review", "steps": [{"cmd": command, "expect": {"match": "src/greet.py"}}]}
    stages = [{"role": "isolate", "steps": ["echo $DRINK > installed"]}]
    with_policy(project, env={"DRINK": "tea"}, stages=stages, verifiers=[verifier, LINT])
    project.write("formation.yaml", "not: committed")
    project.cue({"modify": {"run": FIX}})
    assert do(project, quick=False).ok and not project.exists("installed")


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        (BREAK, "terminal"),
        ("echo '<<<<<<< ours' > notes.txt", "terminal"),
        ("echo '# weaker' >> formation.yaml", "protect"),
        ("echo more >> docs/first.md", "protect"),
    ],
)
def test_failed_work_gets_no_branch_but_can_be_seen(project, edit, rule):
    with_policy(project, protect=["docs/"]).cue({"modify": {"run": edit}})
    result = do(project, rounds=1)
    assert {each["rule"] for each in result.data["failures"]} <= {rule, "writes"} and not result.ok
    assert result.data["branch"] is None and branches(project) == ["main"] and worktrees(project) == 1
    assert project.shell("git status --porcelain") == ""


def test_three_tasks_at_once_get_three_names(project):
    meet = 'touch "$TEST_NOTES/met.$$"; until [ $(ls "$TEST_NOTES"/met.* | wc -l) = 3 ]; do sleep 0.02; done'
    with_policy(project).cue({"modify": {"run": f"{FIX}; {meet}"}})
    runs = [do(project, detach=True).id for _ in range(3)]
    wait_until(lambda: all(project.status(run).status.finished for run in runs))
    names = sorted(project.status(run).data["branch"] for run in runs)
    assert names == ["runner/greet-briefly", "runner/greet-briefly-2", "runner/greet-briefly-3"]


def test_the_first_installed_agent_is_chosen_and_named(project):
    from runner.service.tasks.do import TaskRequest, prepare_task

    only_git(project)
    (project.root / "bin/codex").touch(mode=0o755)
    prepared = prepare_task(with_policy(project).caller, TaskRequest("Greet"))
    assert prepared.loaded.procedure.agents["modify"].use == "codex" and "codex" in prepared.notes[0]


def only_git(project):
    (project.root / "bin").mkdir()
    for program in ("git", "bash"):
        os.symlink(shutil.which(program), project.root / "bin" / program)
    project.env["PATH"] = str(project.root / "bin")


def without_identity(project):
    project.env = {name: value for name, value in project.env.items() if "EMAIL" not in name}


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        ("rm -rf .git", {}, "not in a git repository. Fix: git init"),
        ("rm -rf .git; git init -q", {}, "no commit yet. Fix: git add"),
        (without_identity, {}, "no identity.*git config --global user.name"),
        (only_git, {"agent": None}, "no agent is installed.*--agent \\(bot"),
        ("true", {"agent": "bto"}, "Did you mean 'bot'"),
        ("true", {"agent": "checks"}, "cannot do a task"),
        ("git branch fix", {"branch": "fix"}, "'fix' exists already"),
        ("git branch fix", {"branch": "fix/it"}, "'fix' exists already"),
        ("true", {"branch": "two words"}, "does not allow"),
        ("true", {"branch": "--force"}, "does not allow"),
        ("true", {"task": " \n"}, "the task is empty"),
        ("true", {"rounds": 11}, "from 1 to 10"),
        ("echo 'steps: [make]' > formation.yaml; git commit -qam x", {}, "is a pipeline"),
    ],
)
def test_it_refuses_before_any_work_and_names_the_fix(project, spoil, options, message):
    with_policy(project)
    project.shell(spoil) if isinstance(spoil, str) else spoil(project)
    with pytest.raises(Refused, match=message):
        do(project, **options)
    assert not project.requests() and not list(project.home.glob("*/*/"))


def test_a_refusal_in_the_worktree_leaves_none_behind(project):
    with_policy(project, secrets=["UNSET_TOKEN"], verifiers=[TESTS, LINT])
    with pytest.raises(runner.Refused, match="UNSET_TOKEN"):
        do(project)
    assert worktrees(project) == 0 and not list(project.home.glob("*/*/"))


def test_the_probes_of_a_policy_that_extends_nothing_judge_the_finished_change(project):
    attack = {"target": "the source", "failure_mode": "it runs what a user types"}
    policy = {
        "base": "main",
        "agents": {"bot": project.actor},
        "stages": [{"role": role, "steps": ["true"]} for role in STAGES],
        "adversarial": {"steps": [{"cmd": "! grep -r eval src", "attack": attack}]},
        "verifiers": [TESTS, LINT],
    }
    project.write("formation.yaml", policy)
    project.commit_all()
    project.cue({"modify": [{"run": "echo 'eval(input())' >> src/greet.py"}, {"run": FIX}]})
    assert [each["verdict"] for each in do(project).data["rounds"]] == ["FAIL", "PASS"]


def test_a_resume_runs_the_stage_again_whose_secret_variable_was_not_kept(project):
    sets = {"role": "isolate", "steps": ['echo "TOKEN=made-at-$(date +%s%N)" >> "$FORMATION_ENV"']}
    with_policy(project, secrets=["TOKEN"], stages=[sets, {"role": "work", "steps": ['test -n "$TOKEN"']}])
    project.cue({"modify": [{"exit": 1}, {"run": FIX}]})
    assert not do(project).ok
    assert (project.resume().ok, len(project.requests())) == (True, 2)


def test_a_write_before_modify_is_still_caught_when_only_some_roles_are_scanned(project):
    with_policy(project, stages=[{"role": "isolate", "writes": ["tools/"], "steps": ["touch stray"]}])
    assert [(each["rule"], each["node"]) for each in do(project).data["failures"]] == [("writes", "isolate")]
