"""`--pr`, with the real `gh` and `glab`."""

import pytest

import runner
from runner import Refused

from support.project import wait_until
from support.pull_requests import HOSTS, Host
from support.tasks import BREAK, FIX, JUDGED_TESTS, LINT, RESTATE, do, with_judged_tests, with_policy

pytestmark = pytest.mark.slow

BRANCH = "runner/greet-briefly"
each_host = pytest.mark.parametrize("name", HOSTS)


def tip(project):
    return project.shell(f"git rev-parse {BRANCH}").strip()


@each_host
def test_a_pass_opens_a_pull_request_and_a_held_follow_up_makes_it_a_draft(project, name):
    host = Host(with_judged_tests(project), name)
    project.shell("git tag -am mine mine; git config push.followTags true")
    project.cue({"modify": [{"run": "touch new"}, {"run": "touch newer"}, {"run": RESTATE}]})

    first = do(project, "Greet briefly\n/merge", pr=True)

    (request,) = host.requests
    assert (request["head"], request["base"], request["title"]) == (BRANCH, "main", "Greet briefly")
    assert request["text"].startswith("# Greet briefly: GATE PASS") and "\n/" not in request["text"]
    assert not request["draft"] and first.data["pullRequest"].endswith("/1")
    pushed = host.pushed()
    assert pushed.keys() == {"main", BRANCH} and pushed[BRANCH] == tip(project)
    project.command("verify", first.id)

    assert project.resume(note="More").ok and host.pushed() == pushed
    shown = project.command("resume", "last", "--note", "Say hi", "--pr", code=3).stdout
    (request,) = host.requests
    assert request["draft"] and "GATE HOLD" in request["comments"][0] and first.data["pullRequest"] in shown
    assert host.pushed()[BRANCH] == tip(project)


@each_host
def test_a_hold_opens_a_draft_and_work_that_is_sent_back_needs_no_force(project, name):
    host = Host(with_judged_tests(project), name)
    project.cue({"modify": [{"run": RESTATE}, {"run": "git checkout -q $INPUT_BASE -- .; touch new"}]})
    do(project, pr=True)
    held = tip(project)
    assert host.requests[0]["draft"]
    assert project.resume(start="modify", note="Keep the word", pr=True).ok
    assert project.shell(f"git rev-parse {BRANCH}^").strip() == held and host.pushed()[BRANCH] == tip(project)


@each_host
def test_a_missing_login_or_unpushed_commits_are_refused_before_any_work(project, name):
    host = Host(with_policy(project), name)
    project.commit_all()
    with pytest.raises(Refused, match="Push those first"):
        do(project, pr=True)
    host.log_in("expired")
    with pytest.raises(Refused, match=f"Fix: {name} auth login"):
        do(project, pr=True)
    assert not project.requests() and not host.requests and not list(project.home.glob("*/*/"))


def test_a_missing_remote_or_program_is_refused(project):
    with pytest.raises(Refused, match="git remote add"):
        do(with_policy(project), pr=True)
    project.shell(
        'mkdir ../bin; ln -s "$(command -v git)" ../bin; git remote add origin git@gitlab.localhost:a/b'
    )
    with pytest.raises(Refused, match="needs glab, which is not installed"):
        do(project, pr=True, env=project.env | {"PATH": str(project.root / "bin")})


@each_host
def test_a_failed_push_keeps_the_branch_and_prints_commands_that_work(project, name):
    host = Host(with_policy(project), name)
    project.shell(f"git push -q origin $(git commit-tree -m theirs HEAD^{{tree}}):refs/heads/{BRANCH}")
    theirs = host.pushed()
    project.cue({"modify": {"run": FIX}})

    done = project.command("do", "Greet briefly", "--quick", "--agent=bot", "--pr", code=4)

    assert "GATE PASS" in done.stdout and host.pushed() == theirs and not host.requests
    project.shell(f"git push -q origin :{BRANCH}")
    project.shell(done.stderr.partition("Or by hand:")[2])
    assert host.pushed()[BRANCH] == tip(project) and "GATE PASS" in host.requests[0]["text"]
    assert project.json("resume", "last", "--pr")["pullRequest"] and len(host.requests) == 1


def test_a_list_opens_what_is_missing_and_nothing_for_a_failure(project):
    host = Host(with_policy(project), "gh")
    (project.root / "tasks.md").write_text("- Pass\n- Fail\n")
    project.cue({"modify": {"run": f"if test $INPUT_TASK = Pass; then {FIX}; else {BREAK}; fi"}})
    options = {"agent": "bot", "quick": True, "rounds": 1, "cwd": project.workspace, "env": project.env}
    runner.do_list("../tasks.md", **options)
    assert host.pushed().keys() == {"main"}
    for _ in range(2):
        rows = runner.do_list("../tasks.md", pr=True, **options).tasks
        assert [bool(row.pull_request) for row in rows] == [True, False]
    assert [(each["head"], each["comments"]) for each in host.requests] == [("runner/pass", [])]


def test_a_reply_that_quotes_an_ignored_secret_is_not_published(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "PASSWORD=hunter2-x9-long\n")
    host = Host(with_policy(project), "gh")
    project.cue({"modify": {"run": FIX, "set": {"findings": ["I logged in with hunter2-x9-long."]}}})
    do(project, pr=True, detach=True)
    wait_until(lambda: project.status().data.get("pullRequest"))
    published = host.requests[0]["text"] + project.shell(f"git log {BRANCH}")
    assert "Formation-Verdict: PASS" in host.requests[0]["text"] and "hunter2" not in published


def test_a_secret_in_an_earlier_reason_is_not_published_with_a_follow_up(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "PASSWORD=hunter2-x9-long\n")
    host = Host(with_judged_tests(project), "gh")
    kept = [{"test": "tests/word", "reason": "It fails with hunter2-x9-long."}]
    project.cue({"modify": [{"run": RESTATE, "set": {"kept": kept}}, {"run": "touch new"}]})
    do(project)
    do(project, "More", onto=BRANCH, pr=True)
    assert "HOLD" in host.requests[0]["text"] and "hunter2" not in host.requests[0]["text"]


def test_a_secret_in_the_failure_of_a_test_is_not_published(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "PASSWORD=hunter2-x9-long\n")
    project.write("tests/word", "hello\n")
    suite = "echo 1..1; if grep -qf tests/word src/greet.py; then echo ok 1 - tests/word; "
    suite += "else echo not ok 1 - tests/word; sed 's/^/# /' .env; fi"
    host = Host(with_policy(project, verifiers=[JUDGED_TESTS | {"steps": [suite]}, LINT]), "gh")
    project.cue({"modify": {"run": RESTATE}})
    do(project, pr=True)
    assert "HOLD" in host.requests[0]["text"] and "hunter2" not in host.requests[0]["text"]
