import json
import subprocess

import pytest

from runner import Refused
from runner.service.tasks.hook import answer_hook
from runner.service.tasks.hook_install import install_hook

from support.project import RUNNER
from support.tasks import (
    BREAK,
    CONCEAL,
    FIX,
    LINT,
    RESTATE,
    checks_run,
    with_judged_tests,
    with_policy,
)


def hook(project, name="Stop", timeout=60, **fields):
    event = {"hook_event_name": name, "session_id": "one", "cwd": str(project.workspace)} | fields
    answer = answer_hook(project.caller, json.dumps(event).encode(), timeout)
    assert answer.keys() <= {"decision", "reason", "systemMessage"}
    return answer


def test_it_blocks_until_the_work_passes_and_reuses_the_verdict(project):
    with_policy(project)
    assert hook(project) == {} and checks_run(project) == 0
    project.shell(BREAK)
    answer = hook(project)
    assert answer["decision"] == "block" and "print('broken')" in answer["reason"]
    project.shell(FIX)
    assert hook(project) == hook(project, session_id="two", cwd=str(project.workspace / "src")) == {}
    assert checks_run(project) == 2


def test_a_removed_test_blocks_and_a_restated_one_goes_to_the_person(project):
    with_judged_tests(project, rounds=3).shell(CONCEAL)
    assert "removed, skipped or weakened: `tests/word`" in hook(project)["reason"]
    project.shell(RESTATE)
    answer = hook(project)
    assert "decision" not in answer and "than before: `tests/word`" in answer["systemMessage"]
    project.command("approve", "last")
    assert hook(project) == {}


def test_after_three_blocks_it_tells_the_person(project):
    with_policy(project).shell(BREAK)
    answers = [hook(project, stop_hook_active=number > 0) for number in range(4)]
    assert ["decision" in each for each in answers] == [True, True, True, False]
    assert "FAIL" in answers[3]["systemMessage"] and checks_run(project) == 1
    assert "decision" not in hook(project) and "decision" in hook(project, session_id="two")
    project.shell("touch more")
    assert "decision" in hook(project)


def test_commits_on_the_base_are_judged_by_the_policy_from_before_them(project):
    with_policy(project)
    assert hook(project, "SessionStart") == {}
    project.shell(f"{BREAK}; git rm -q formation.yaml; git commit -qam done")
    assert "print('broken')" in hook(project)["reason"]


def test_without_a_session_start_the_transcript_dates_the_base(project):
    project.env["GIT_COMMITTER_DATE"] = "2020-01-01T10:00:00Z"
    with_policy(project).shell(f"{BREAK}; GIT_COMMITTER_DATE=2020-01-01T12:00:00Z git commit -qam done")
    transcript = project.root / "transcript.jsonl"
    transcript.write_text('{"type": "mode"}\n{"timestamp": "2020-01-01T11:00:00.123Z"}\n')
    assert "print('broken')" in hook(project, transcript_path=str(transcript))["reason"]


@pytest.mark.parametrize(
    "pull",
    [
        "git pull -q --ff-only ../other main",
        'git pull -q --ff-only "file://$TEST_ROOT/other" main',
        "git switch -qc topic; git fetch -q ../other main:main; git merge -q main",
    ],
)
def test_pulled_commits_are_not_the_agents(project, pull):
    hook(with_policy(project), "SessionStart")
    project.shell(f"git clone -q . ../other; cd ../other; {BREAK}; git commit -qam theirs")
    project.shell(pull)
    assert hook(project) == {} and checks_run(project) == 0


def test_the_first_pull_in_a_fresh_clone_is_not_the_agents_either(project):
    with_policy(project, inputs={"base": {"default": "origin/main"}}).shell("git clone -q . ../clone")
    clone = str(project.root / "clone")
    hook(project, "SessionStart", cwd=clone)
    project.shell(f"{BREAK}; git commit -qam theirs; git -C ../clone pull -q --ff-only")
    assert hook(project, cwd=clone) == {} and checks_run(project) == 0


def test_fetching_its_own_branch_into_the_base_does_not_clear_an_agent(project):
    hook(with_policy(project), "SessionStart")
    project.shell(f"git switch -qc topic; {BREAK}; git commit -qam mine; git fetch -q . topic:main")
    assert hook(project)["decision"] == "block"


@pytest.mark.parametrize(("work", "told"), [("rm tests/late", True), ("echo more >> docs/first.md", False)])
def test_the_person_is_told_of_tests_that_an_amended_commit_of_the_base_held(project, work, told):
    with_judged_tests(project).write("tests/late", "print\n")
    project.commit_all()
    hook(project, "SessionStart")
    project.shell(f"touch new; {work}; git add -A; git commit -q --amend -m other")
    assert ("have changed: tests/late" in hook(project).get("systemMessage", "")) == told


def test_from_a_submodule_the_outer_repository_is_judged_and_from_any_other_it_is_not(project):
    with_policy(project).shell(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; "
        "echo '/other-*' > .gitignore; git add -A; git commit -qm lib; "
        "git worktree add -q other-worktree; git clone -q . other-clone"
    )
    hook(project, "SessionStart")
    project.shell(BREAK)
    assert hook(project, cwd=str(project.workspace / "lib"))["decision"] == "block"
    for other in ("other-worktree", "other-clone"):
        assert hook(project, cwd=str(project.workspace / other)) == {}


def test_a_policy_that_the_agent_adds_does_not_replace_the_detected_commands(project):
    project.write("Makefile", "test:\n\t! grep broken src/greet.py\n")
    project.commit_all()
    hook(project, "SessionStart")
    project.shell(f"{BREAK}; echo 'extends: builtin:pull-request' > formation.yaml")
    assert "print('broken')" in hook(project)["reason"]


def test_the_hook_follows_a_project_whose_folder_is_renamed(project):
    tests = {"name": "tests", "steps": ["! grep broken greet.py"]}
    project.write("src/formation.yaml", {"extends": "builtin:pull-request", "verifiers": [tests, LINT]})
    project.commit_all()
    hook(project, "SessionStart", cwd=str(project.workspace / "src"))
    project.shell(f"{BREAK}; git mv src app")
    assert "print('broken')" in hook(project, cwd=str(project.workspace / "docs"))["reason"]


def test_a_check_that_cannot_run_blocks_once(project):
    with_policy(project, secrets=["UNSET_TOKEN"]).shell(FIX)
    assert "UNSET_TOKEN" in hook(project)["reason"]
    assert "UNSET_TOKEN" in hook(project, stop_hook_active=True)["systemMessage"]


def test_a_home_that_cannot_be_written_blocks_once_too(project):
    with_policy(project).env["FORMATION_HOME"] = str(project.workspace / "formation.yaml/home")
    assert "decision" in hook(project) and "decision" not in hook(project, stop_hook_active=True)


def test_a_check_that_takes_too_long_blocks(project):
    with_policy(project, verifiers=[LINT, {"name": "slow", "steps": ["sleep 100"]}]).shell(FIX)
    assert "longer than 0.1 seconds" in hook(project, timeout=0.1)["reason"]


def test_inside_a_role_it_does_nothing(project):
    with_policy(project).shell(BREAK)
    project.env["FORMATION_ROLE"] = "modify"
    assert hook(project) == {}


def test_the_command_answers_even_to_nonsense(project):
    done = subprocess.run(
        [*RUNNER, "hook"],
        input=b"\xff[",
        cwd=project.workspace,
        env=project.env,
        capture_output=True,
        check=True,
    )
    assert "not a hook's JSON event" in json.loads(done.stdout)["reason"]


@pytest.mark.parametrize(
    ("program", "name"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_installing_keeps_the_settings_and_is_done_once(project, program, name):
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    settings = {"model": "théirs", "hooks": {"Stop": [theirs]}}
    path = with_policy(project).write(name, b"\xef\xbb\xbf" + json.dumps(settings).encode())
    assert install_hook(project.caller, program)[0] == f"Added the hook to {name}"
    assert "already" in install_hook(project.caller, program)[0]
    ours = {"hooks": [{"type": "command", "command": "runner hook", "timeout": 3600}]}
    assert json.loads(path.read_bytes()) == settings | {
        "hooks": {"Stop": [theirs, ours], "SessionStart": [ours]}
    }


@pytest.mark.parametrize("text", ["{oops", "[]", '{"hooks": {"Stop": "x"}}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_read_are_left_alone(project, text):
    with_policy(project).write(".claude/settings.json", text)
    with pytest.raises(Refused, match="nothing was changed"):
        install_hook(project.caller, "claude")
    assert project.read(".claude/settings.json") == text


@pytest.mark.parametrize("ignore", [[], ["src/"]])
def test_a_verdict_is_not_reused_once_its_run_was_resumed_on_other_files(project, ignore):
    with_policy(project, ignore=ignore).shell(BREAK)
    assert hook(project)["decision"] == "block"
    project.shell(FIX)
    assert project.resume().ok
    project.shell(BREAK)
    assert hook(project)["decision"] == "block"


def test_an_approval_lasts_while_the_findings_are_the_same(project):
    with_judged_tests(project).shell(CONCEAL)
    assert hook(project)["decision"] == "block"
    project.command("approve", "last")
    project.commit_all()
    assert hook(project) == {}
    project.shell("echo hi > tests/more; rm tests/call")
    assert hook(project)["decision"] == "block"
