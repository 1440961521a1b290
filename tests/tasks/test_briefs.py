"""What a task's agents are told, and what the report makes of their answers."""

import json

from runner.service.tasks.hook import answer_hook

from support.tasks import CONCEAL, FIX, JUDGED_TESTS, LINT, do, with_judged_tests, with_policy


def test_a_quick_brief_is_short_has_the_commands_and_names_no_absent_role(project):
    long = {
        "name": "lint",
        "steps": [{"cmd": f"true {number} {'x' * 300}", "cwd": "src"} for number in range(9)],
    }
    with_judged_tests(project, verifiers=[JUDGED_TESTS, long]).cue({"modify": {"run": "touch new"}})
    do(project)
    brief = project.requests()[0]["brief"].rpartition("```json")[0]
    assert len(brief) < 2500 and "for test in tests/*" in brief and "(cd src; true 0" in brief
    assert not any(word in brief.lower() for word in ("plan", "adversar", "review", "split", "isolate"))


def test_a_failure_that_the_base_has_too_is_not_the_agents_to_fix(project):
    project.write("tests/always_red", "absent\n")
    exits = JUDGED_TESTS | {
        "steps": [f"({JUDGED_TESTS['steps'][0]}) | awk '1; /^not/ {{e=1}} END {{exit e}}'"]
    }
    with_judged_tests(project, verifiers=[exits, LINT]).cue(
        {"modify": [{"run": FIX}, {"run": "git checkout -q $INPUT_BASE .; touch a"}]}
    )
    assert do(project).data["verdict"] == "HOLD"
    project.shell(FIX)
    event = json.dumps({"cwd": str(project.workspace)}).encode()
    for told in (project.requests()[1]["brief"], answer_hook(project.caller, event, 60)["reason"]):
        assert "tests/word" in told and "always_red" not in told


def test_a_finding_comes_with_the_right_to_keep_the_change(project):
    kept = {"kept": [{"test": "tests/word", "reason": "Asked for."}]}
    with_judged_tests(project).cue({"modify": [{"run": CONCEAL}, {"set": kept}]})
    result = do(project)
    brief = project.requests()[1]["brief"]
    assert "If the task asks for one, keep it" in brief and "Find the cause" not in brief
    assert (result.data["verdict"], result.data["tests"]["agentReasons"]) == (
        "HOLD",
        {"tests/word": "Asked for."},
    )


def test_the_reviewer_quotes_the_diff_and_the_report_pairs_attacks_with_answers(project):
    answers = {"answers": [{"attack": 1, "answer": "No name is printed."}]}
    with_policy(project).cue({"modify": {"run": FIX}, "plan": {"set": answers}})
    result = do(project, quick=False)
    (review,) = (each for each in result.data["stages"] if each["node"] == "verifier/review")
    assert result.ok and "+print('hi')" in review["quotes"][0]["quote"]
    assert "No name is printed." in project.requests(node="modify")[0]["brief"]
    first, second = (each.text for each in result.report.at("note"))
    assert first.endswith("comma. The plan's answer: No name is printed.") and second.endswith(
        "gives no answer."
    )
