import json
import re
import subprocess
import threading

import pytest

from runner import Refused
from runner.git.repository import Repository
from runner.service.tasks.hook import answer_hook
from runner.service.tasks.hook_base import session_base
from runner.service.tasks.hook_install import install_hook
from runner.service.tasks.hook_start import note_start

from support.project import RUNNER, wait_until
from support.tasks import (
    BREAK,
    CONCEAL,
    FIX,
    LINT,
    RESTATE,
    TESTS,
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


@pytest.mark.parametrize(("work", "blocks"), [("rm tests/late", True), ("echo more >> docs/first.md", False)])
@pytest.mark.parametrize("first", ["true", "git switch -qc topic"])
def test_an_amended_commit_counts(project, first, work, blocks):
    with_judged_tests(project).write("tests/late", "print\n")
    project.commit_all()
    hook(project, "SessionStart")
    project.shell(f"{first}; touch new; {work}; git add -A; git commit -q --amend -m other")
    assert ("tests/late" in hook(project).get("reason", "")) == blocks


def base_of(project, session):
    """The files that the hook takes for the session's work, after it has run these commands."""
    start = note_start(project.caller)
    project.shell(session)
    head = project.shell("git rev-parse HEAD").strip()
    base = session_base(start, head, Repository.around(project.workspace, project.env))
    patch = project.shell(f"git add -A; git diff -U0 {base}")
    return [line for line in patch.splitlines() if re.match(r"[-+]\w", line)]


MINE = "echo mine >> shared; git commit -qam mine"
THEIRS = "(cd ../them; git pull -q; sed -i 1s/^/theirs/ shared; git rm -q old; "
THEIRS += "git commit -qam theirs; git push -q)"


@pytest.mark.parametrize(
    "session",
    [
        f"{MINE}; {THEIRS}; git pull -q --rebase",
        f"{MINE}; {THEIRS}; git pull -q --rebase file://$PWD/../origin main",
        f"{MINE}; {THEIRS}; git pull -q --no-rebase --no-edit",
        f"{MINE}; {THEIRS}; git pull -q --no-rebase --no-edit ../them main; git fetch -q . main",
        f"{MINE}; {THEIRS}; git fetch -q; git rebase -q origin/main; git push -q; git pull -q",
        f"{MINE}; git push -q; {THEIRS}; git pull -q",
        f"{THEIRS}; git fetch -q; git reset -q --hard origin/main; echo mine >> shared",
        f"{MINE}; {THEIRS}; git fetch -q; git cherry-pick origin/main",
        f"git switch -q side; {MINE}",
        f"git merge -q side; git switch -qc topic; {MINE}",
    ],
)
def test_a_session_is_judged_on_its_own_work_however_other_commits_arrive(project, session):
    project.write("shared", "1\n2\n3\n4\n5\n")
    project.write("old", "old\n")
    with_policy(project).shell(
        "git switch -qc side; git rm -q old; git commit -qm side; git switch -q main; "
        "git clone -q --bare . ../origin; git clone -q ../origin ../them; "
        "git remote add origin ../origin; git fetch -q; git branch -qu origin/main"
    )
    assert base_of(project, session) == ["+mine"]


def test_work_from_before_the_session_is_not_its_own_and_an_uncommitted_policy_is_fixed(project):
    project.commit_all()
    project.write("formation.yaml", {"extends": "builtin:pull-request", "verifiers": [TESTS, LINT]})
    project.shell(BREAK)
    hook(project, "SessionStart")
    assert hook(project) == {}
    project.shell("git add -A; git commit -qm before; echo 'extends: builtin:pull-request' > formation.yaml")
    assert "print('broken')" in hook(project)["reason"]


@pytest.mark.parametrize("place", ["lib", "other-worktree", "other-clone", ".."])
def test_the_sessions_project_is_judged_wherever_the_agent_has_gone(project, place):
    with_policy(project).shell(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; "
        "echo '/other-*' > .gitignore; git add -A; git commit -qm lib; "
        "git worktree add -q other-worktree; git clone -q . other-clone"
    )
    hook(project, "SessionStart")
    assert hook(project, cwd=str(project.workspace / place)) == {}
    project.shell(f"cd other-worktree; {BREAK}" if place == "other-worktree" else BREAK)
    assert "print('broken')" in hook(project, cwd=str(project.workspace / place))["reason"]


def test_a_stop_passes_in_plan_mode_and_while_background_work_is_going(project):
    with_policy(project).shell(BREAK)
    assert hook(project, permission_mode="plan") == {}
    assert "decision" not in hook(project, background_tasks=[{"id": "b1", "status": "running"}])
    assert checks_run(project) == 0 and hook(project, background_tasks=[])["decision"] == "block"


@pytest.mark.parametrize(("kind", "decision"), [("shell", "block"), ("subagent", None)])
def test_a_server_in_the_background_lets_only_one_stop_pass(project, kind, decision):
    with_policy(project).shell(BREAK)
    answers = [hook(project, background_tasks=[{"id": "b1", "type": kind}]) for _ in range(2)]
    assert [each.get("decision") for each in answers] == [None, decision]


def test_it_waits_for_another_check_of_the_checkout(project):
    waits = 'touch "$TEST_NOTES/began"; until test -e "$TEST_NOTES/go"; do sleep 0.02; done'
    with_policy(project, verifiers=[TESTS, {"name": "slow", "steps": [waits]}]).shell(BREAK)
    with project.start("check"):
        wait_until((project.notes / "began").exists)
        assert "is at work in" in hook(project, timeout=0.1)["reason"]
        threading.Timer(1, (project.notes / "go").touch).start()
        assert "print('broken')" in hook(project)["reason"]


def test_a_reason_that_names_the_test_ends_the_blocks_and_goes_to_the_person(project):
    with_judged_tests(project).shell(CONCEAL)
    reason = "I removed tests/word, as the task asks."
    assert "If the task asks" in hook(project, last_assistant_message=reason)["reason"]
    assert hook(project, last_assistant_message="Done.")["decision"] == "block"
    assert f"approves nothing: {reason}" in hook(project, last_assistant_message=reason)["systemMessage"]
    project.shell("touch more")
    assert "Gate: HOLD" in hook(project)["systemMessage"]
    assert reason in project.status().report.at("hold")[0].text
    assert project.json("verify", "last", code=None)["consistent"]


def test_a_secret_in_a_reason_or_in_a_ruling_is_masked(project):
    project.env["DB_PASSWORD"] = "hunter2-x9"
    with_judged_tests(project, secrets=["DB_PASSWORD"]).shell(CONCEAL)
    hook(project)
    told = hook(project, last_assistant_message="tests/word fails with hunter2-x9.")["systemMessage"]
    project.command("approve", "last", "--reject", "--note", "Keep hunter2-x9", code=1)
    journal = project.caller.run("last").journal.read_text()
    assert "fails with ***" in told and "Keep ***" in journal and "hunter2" not in journal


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
