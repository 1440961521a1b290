"""`--onto`, `--update` and a note on a passed task, and where they meet HOLD and approval."""

import sys

import pytest

import runner
from runner import Refused

from support.project import wait_until
from support.proof import FEE, fee_test, shop_verifiers, write_shop
from support.servers import Assistant, serving
from support.tasks import (
    BREAK,
    CONCEAL,
    FIX,
    LINT,
    RESTATE,
    TESTS,
    branches,
    do,
    with_judged_tests,
    with_policy,
)

BRANCH = "runner/greet-briefly"
DOCUMENT = "echo greeting >> docs/first.md"


def plays(project, *commands, **reply):
    (project.notes / "requests.jsonl").unlink(missing_ok=True)
    project.cue({"modify": [{"run": each, "set": reply} for each in commands]})
    return project


def tip(project, branch=BRANCH):
    return project.shell(f"git rev-parse {branch}").strip()


def approve(project, run="last", **options):
    return runner.approve(run, cwd=project.workspace, env=project.env, **options)


def test_a_note_adds_a_commit_and_both_agents_are_told_the_earlier_task(project):
    first = do(plays(with_policy(project), FIX), "Greet briefly\n\nSay hi.", review=True)
    plays(project, DOCUMENT)

    second = project.resume(note="Document it")

    assert second.ok and second.data["followUp"] == {"branch": BRANCH, "run": first.id, "update": False}
    assert project.shell(f"git log --format=%s main..{BRANCH}") == "Document it\nGreet briefly\n"
    modify, review = project.requests()
    assert "Say hi." in modify["brief"] and "Say hi." in review["brief"]
    assert "+print('hi')" in review["brief"] and "words of modify" not in review["brief"]
    assert project.json("status")[0]["followUp"]["run"] == first.id
    project.command("verify", second.id)


@pytest.mark.parametrize(("edit", "shown"), [(BREAK, "still holds"), ("true", "says: words of modify")])
def test_a_follow_up_that_fails_or_changes_nothing_leaves_the_branch(project, edit, shown):
    do(plays(with_policy(project), FIX))
    before = tip(plays(project, edit))
    done = project.command("do", "More", "--onto", BRANCH, "--quick", "--agent=bot", "--rounds=1", code=1)
    assert shown in done.stdout and tip(project) == before and branches(project) == ["main", BRANCH]


@pytest.mark.parametrize(
    "meanwhile",
    [
        f"git switch -q {BRANCH}",
        f"git branch -f {BRANCH} main",
        f"git switch -q {BRANCH}; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi main",
    ],
)
def test_a_branch_that_has_moved_or_is_in_use_is_left_alone(project, meanwhile):
    do(plays(with_policy(project), FIX))
    do(plays(project, BREAK), "More", onto=BRANCH, rounds=1)
    project.shell(meanwhile)
    before = tip(plays(project, f"{FIX}; {DOCUMENT}"))
    result = project.resume(start="modify")
    assert (result.data["branch"], tip(project)) == (f"{BRANCH}-2", before)
    assert any("has moved or is checked out" in each for each in result.data["warnings"])


def test_a_hold_lasts_until_it_is_approved_and_an_approval_while_its_findings_are_the_same(project):
    held = do(plays(with_judged_tests(project), RESTATE))
    assert do(plays(project, DOCUMENT), "Document", onto=BRANCH).data["verdict"] == "HOLD"
    with pytest.raises(Refused, match="has moved"):
        approve(project, held.id)
    approve(project)
    project.shell("touch later; git add later; git commit -qm later")
    assert do(project, "", onto=BRANCH, update=True).data["hold"]["approved"]
    assert do(plays(project, DOCUMENT), "Again", onto=BRANCH).ok
    assert do(plays(project, "rm -f tests/call"), "Tidy", onto=BRANCH, rounds=1).data["verdict"] == "HOLD"


def test_a_hold_about_a_test_that_the_base_lacks_cannot_be_judged_away(project):
    with_judged_tests(project).shell(
        "git switch -qc topic; echo ell > tests/new; git add .; git commit -qm t"
    )
    held = do(plays(project, "rm tests/new; echo '# more' >> src/greet.py"), rounds=1)
    assert held.data["verdict"] == "HOLD"
    plays(project, DOCUMENT)
    with pytest.raises(Refused, match="could go unseen"):
        do(project, "Document", onto=BRANCH)
    assert do(project, "Document", onto=BRANCH, inputs={"base": "topic"}, rounds=1).data["verdict"] == "HOLD"


def test_a_hold_is_not_ended_by_a_base_that_has_it_or_by_an_update_with_nothing_to_merge(project):
    do(plays(with_judged_tests(project), RESTATE))
    with pytest.raises(Refused, match="would go unseen"):
        do(plays(project, DOCUMENT), "Document", onto=BRANCH, inputs={"base": tip(project)})
    with pytest.raises(Refused, match="Decide on run"):
        do(project, "", onto=BRANCH, update=True)


def test_a_gap_of_an_earlier_task_holds_a_follow_up_until_a_test_closes_it(project):
    write_shop(project)
    with_policy(project, verifiers=shop_verifiers(proof="hold"))
    assert do(plays(project, f"printf '{FEE}' >> shop.py"), rounds=1).data["verdict"] == "HOLD"
    assert do(plays(project, DOCUMENT), "Document", onto=BRANCH, rounds=1).data["verdict"] == "HOLD"
    test = fee_test("assert shop.fee(3) == 6")
    assert do(plays(project, f"printf '{test}' >> tests/test_shop.py"), "Test it", onto=BRANCH).ok


def test_a_failure_that_the_branch_brought_is_not_excused_as_the_bases(project):
    project.write(
        "test_a.py", "import a\ndef test_old(): assert 0\ndef test_x(): assert a.X\ndef test_y(): pass\n"
    )
    project.write("a.py", "X = 1\n")
    steps = [f'{sys.executable} -B -m pytest -q -p no:cacheprovider --junitxml "$FORMATION_TEST_REPORT"']
    tests = {"name": "tests", "tests": {"excuse": ["preexisting"], "proof": False}, "steps": steps}
    with_policy(project, verifiers=[tests, LINT], env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert do(plays(project, DOCUMENT)).ok
    project.shell(f"git switch -q {BRANCH}; echo 'X = 0' > a.py; git commit -qam mine; git switch -q main")
    result = do(project, "More", onto=BRANCH, rounds=1)
    assert [each["test"] for each in result.data["tests"]["failed"]] == ["test_a::test_x"] and not result.ok


def test_send_back_in_the_panel_starts_a_follow_up(project):
    first = do(plays(with_policy(project), FIX))
    with serving(plays(project, DOCUMENT)) as panel:
        assert 'id="follow-up"' in panel.get(f"/run?id={first.id}").text
        run = panel.post("control", id=first.id, action="resume", note="Document")["id"]
    assert run != first.id and wait_until(lambda: project.status(run).data["branch"]) == BRANCH


def test_a_branch_that_edits_the_policy_is_judged_by_the_bases_and_held(project):
    with_judged_tests(project).shell("git switch -qc mine")
    with_policy(project, verifiers=[TESTS, LINT])
    result = do(plays(project, DOCUMENT), "Document", onto="mine")
    assert [each["kind"] for each in result.data["tests"]["findings"]] == ["policy"] and not result.ok


def test_a_follow_up_installs_what_an_earlier_task_added(project):
    project.write(".gitignore", "installed\n")
    install = {"if": 'test -n "${GATE_INSTALL-}"', "cmd": "cp requirements.txt installed"}
    needs = {"name": "tests", "steps": ["grep click installed"]}
    with_policy(project, stages=[{"role": "isolate", "steps": [install]}], verifiers=[needs, LINT])
    assert do(plays(project, "echo click > requirements.txt")).ok
    assert do(plays(project, DOCUMENT), "Document", onto=BRANCH, rounds=1).ok


def test_an_update_without_a_conflict_asks_nobody_and_a_second_one_commits_nothing(project):
    do(plays(with_policy(project), FIX))
    before = tip(project)
    with_policy(plays(project, BREAK), title="The base edits the protected policy")

    assert Assistant(project)("arch_do", onto=BRANCH, update=True, agent="bot")["verdict"] == "PASS"

    assert project.shell(f"git rev-parse {BRANCH}^@").split() == [before, tip(project, "main")]
    merged = tip(project)
    assert do(project, "", onto=BRANCH, update=True).ok and tip(project) == merged
    assert not project.requests()


def test_an_update_that_fails_goes_to_the_agent(project):
    do(plays(with_policy(project), FIX))
    with_policy(project, verifiers=[{"name": "tests", "steps": ["grep greeting docs/first.md"]}, LINT])
    result = do(plays(project, DOCUMENT), "", onto=BRANCH, update=True)
    assert [each["verdict"] for each in result.data["rounds"]] == ["FAIL", "PASS"]
    assert len(project.requests()) == 1


def test_a_conflict_goes_to_the_agent_and_its_markers_reach_no_commit(project):
    install = {"role": "isolate", "steps": ["! grep '<<<' src/greet.py"]}
    do(plays(with_policy(project, stages=[install]), FIX))
    before = tip(project)
    project.shell("echo \"print('hey')\" > src/greet.py; git commit -qam hey")

    result = do(
        plays(project, DOCUMENT, "echo \"print('hi hey')\" > src/greet.py"), "", onto=BRANCH, update=True
    )

    assert [each["verdict"] for each in result.data["rounds"]] == ["FAIL", "PASS"]
    assert "Merge conflict in src/greet.py" in project.requests()[0]["brief"]
    assert project.shell(f"git rev-parse {BRANCH}^@").split() == [before, tip(project, "main")]
    assert "<<<<<<<" not in project.shell(f"git log -p -m {BRANCH}") + project.shell(
        "git status --short; cat src/*"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"onto": "mian"}, "Did you mean 'main'"),
        ({"onto": "main"}, "is the base"),
        ({"onto": "same", "branch": "other"}, "only one"),
        ({"onto": "same", "update": True}, "takes no task"),
        ({"task": "", "update": True}, "needs the branch"),
        ({"task": "", "onto": "same", "update": True}, "nothing to update"),
    ],
)
def test_refusals(project, options, message):
    with_policy(project).shell("git branch same")
    with pytest.raises(Refused, match=message):
        do(project, **options)
    assert not list(project.home.glob("*/*/"))


def test_a_rejected_hold_that_is_sent_back_unchanged_is_a_new_hold_with_the_reply_and_the_same_commit(
    project,
):
    do(plays(with_judged_tests(project), RESTATE))
    before = tip(project)
    approve(project, reject=True)
    plays(project, "true", findings=["The task needs the new word."])

    result = project.resume(start="modify", note="Keep the word")

    assert [each["verdict"] for each in result.data["rounds"]] == ["FAIL", "HOLD"]
    assert (result.data["branch"], tip(project)) == (BRANCH, before)
    assert (
        "changed nothing, and says: The task needs the new word."
        in project.command("status", "last", code=None).stdout
    )
    assert approve(project).ok
    project.command("verify", "last")


def test_a_reason_ends_the_rounds_and_is_shown_but_approves_nothing(project):
    kept = [{"test": "tests/word", "reason": "The task drops that word."}]
    result = do(plays(with_judged_tests(project), CONCEAL, kept=kept))
    assert result.data["verdict"] == "HOLD" and len(project.requests()) == 1
    (finding,) = result.report.at("hold")
    assert finding.text.endswith("The agent's reason, which approves nothing: The task drops that word.")
    later = do(plays(project, DOCUMENT), "Document", onto=BRANCH)
    assert later.report.at("hold") == [finding] and len(project.requests()) == 1
