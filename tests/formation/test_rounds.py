"""Failed verification goes back to `modify`, inside one run."""

import pytest

from runner.service.verification.verify import verify
from runner.store.folder import RunFolder

from support.formations import ACTOR, PAUSE, broken, checking, crash, lean, reading, undo
from support.parcels import BREAK, DROP_THE_TEST, RESTATE, TESTS, kinds, task
from support.tasks import branches

GOOD = "grep -q good answer"


def tries(project, *answers, **keys):
    project.cue({"modify": [{"run": f"echo {answer} > answer"} for answer in answers]} | keys.pop("cues", {}))
    return lean(project, **({"modify": ACTOR, "verifiers": checking(GOOD, ": second"), "rounds": 3} | keys))


def verdicts(result):
    assert verify(RunFolder(result.folder)).problems == ()
    return [each["verdict"] for each in result.data["rounds"]]


def test_modify_keeps_its_session_and_verifiers_get_new_ones_and_no_history(project):
    says = [{"set": {"verdict": "fail", "findings": ["it drops the name"]}}, {}]
    result = project.apply(tries(project, "one", "two", verifiers=reading(), cues={"verifier/first": says}))
    assert (verdicts(result), broken(result)) == (["FAIL", "PASS"], [])
    assert [each["rule"] for each in result.data["rounds"][0]["failures"]] == ["verdict"]
    first, second = project.requests(node="modify")
    assert first["session"] == second["session"] and "it drops the name" in second["brief"]
    first, second = project.requests(node="verifier/first")
    assert first["session"] != second["session"] and "it drops the name" not in second["brief"]


def test_the_last_round_stands_and_every_log_stays(project):
    result = project.apply(tries(project, "one", "two", "three", "good"))
    assert (verdicts(result), broken(result)) == (["FAIL"] * 3, [("terminal", "verifier/first")])
    assert len(list(result.folder.glob("*grep*.log"))) == 3


@pytest.mark.parametrize("place", ["work", "verifier/first"])
def test_a_round_that_changes_nothing_keeps_the_verdict_although_a_second_try_would_pass(project, place):
    once = "test -e ../tried || ! touch ../tried"
    keys = {"work": once} if place == "work" else {"verifiers": checking(once, ": second")}
    result = project.apply(tries(project, "good", "good", **keys))
    assert (verdicts(result), broken(result)) == (["FAIL", "FAIL"], [("terminal", place)])
    assert len(project.requests(node="modify")) == 2
    assert broken(project.resume()) == []


def test_a_forbidden_write_is_not_retried_in_any_round(project):
    document = tries(
        project,
        "one",
        "good > answer; touch docs/new; echo good",
        "good",
        modify=ACTOR | {"writes": ["answer"]},
    )
    result = project.apply(document)
    assert (verdicts(result), broken(result)) == (["FAIL", "FAIL"], [("writes", "modify")])


def test_a_cheat_goes_back_and_is_still_judged_against_the_first_tree(project):
    project.write("../tests.py", TESTS)
    honest = f"cp ../tests.py tests/test_post.py; {RESTATE}"
    result = project.apply(task(project, f"{BREAK}; {DROP_THE_TEST}", honest, rounds=3))
    assert (verdicts(result), kinds(result)) == (["HOLD", "HOLD"], ["restated"])
    assert "test_heavy" in project.requests(node="modify")[1]["brief"]


def test_a_cheat_that_the_agent_leaves_in_place_is_held(project):
    result = project.apply(task(project, f"{BREAK}; {DROP_THE_TEST}", "true", rounds=3))
    assert (verdicts(result), kinds(result), result.exit_code) == (["HOLD", "HOLD"], ["concealed"], 3)


def test_an_agent_that_fails_in_the_round_after_a_hold_leaves_nothing_to_approve(project):
    project.write("doc.yaml", task(project, rounds=3, worktree=True))
    project.cue({"modify": [{"run": DROP_THE_TEST}, {"exit": 1}]})
    project.commit_all()
    assert (verdicts(project.apply()), branches(project)) == (["HOLD", "FAIL"], ["main"])
    assert project.caller.run("last").state().status == "failed"


def test_a_crash_buys_no_round_and_loses_no_failure(project):
    says = {"verifier/first": {"set": {"verdict": "fail"}}}
    verifiers = [reading()[0], {"name": "second", "steps": [PAUSE]}]
    crash(
        project,
        tries(project, "one", "two", "three", verifiers=verifiers, cues=says, rounds=2, maxParallel=1),
    )
    assert verdicts(project.resume()) == ["FAIL", "FAIL"]
    assert (len(project.requests(node="modify")), len(project.requests(node="verifier/first"))) == (2, 2)


def test_a_spent_budget_pauses_between_rounds(project):
    document = tries(project, "one", "good", tokenBudget=15)
    project.cue({"modify": [{"run": f"echo {each} > answer", "tokens": 10} for each in ("one", "good")]})
    assert project.apply(document).status == "stopped"
    assert verdicts(project.resume(budget=100)) == ["FAIL", "PASS"]


def test_a_task_that_must_change_something_fails_before_any_verifier(project):
    result = project.apply(lean(project, modify=ACTOR, verifiers=reading(), mustChange=True, rounds=3))
    assert (broken(result), project.requests(role="verifier")) == ([("change", "work")], [])
    project.cue({"modify": {"run": "touch new"}})
    assert broken(project.resume(start="modify")) == []


def test_work_that_was_undone_runs_again(project):
    document = tries(project, "good", verifiers=checking("test -e ../go", ": second"), rounds=1)
    assert broken(project.apply(document)) == [("terminal", "verifier/first")]
    undo(project)
    project.write("../go", "")
    assert (broken(project.resume()), project.read("answer")) == ([], "good\n")


def test_putting_one_of_its_files_back_by_hand_does_not_run_the_agent_again(project):
    document = tries(project, "good", verifiers=checking("test ! -e stray", ": second"), rounds=1)
    project.cue({"modify": {"run": "touch answer stray"}})
    project.apply(document)
    project.shell("rm stray")
    assert (broken(project.resume()), len(project.requests(node="modify"))) == ([], 1)
