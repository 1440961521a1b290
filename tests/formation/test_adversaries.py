"""Sub-adversaries and the final ruling."""

import pytest

from support.formations import ACTOR, ADVERSARY, broken, lean, passes, ran_again, reading, warned

SUB, FINAL = "adversarial-sub/1", "adversarial/final"
ASK = {"dispatch": [{"focus": "Is an empty name safe?", "citations": ["docs/risks.md"]}]}


def play(project, cues=(), asks=ASK, subagents=True, **keys):
    project.cue({"adversarial work": {"set": asks}, **dict(cues)})
    return project.apply(lean(project, adversarial=ADVERSARY | {"subagents": subagents}, **keys))


def turns(project):
    return [(each["node"], each["turn"]) for each in project.requests()]


def test_a_sub_gets_one_question_and_the_adversary_rules_in_its_own_session(project):
    standing = [{"target": "the name", "failure_mode": how} for how in ("it is empty", "it is huge")]
    result = play(project, {FINAL: {"set": {"attacks": standing}}}, plan=ACTOR)
    assert passes(result)  # although the sub shares the adversary's document, and makes no attack
    first, sub, final, plan = project.requests()
    assert final["turn"] == "final" and first["session"] == final["session"] != sub["session"]
    assert "Is an empty name safe?" in sub["brief"] and "words of" not in sub["brief"]
    assert f"words of {SUB}" in final["brief"]
    assert plan["input"]["attacks"] == standing


def test_questions_past_the_limit_are_named(project):
    asks = {"undecided": True, "unresolved": ["one?", "two?", "three?"]}
    result = play(project, asks=asks, subagents={"maxChildren": 2, "adjudicate": False})
    assert passes(result) and warned(result, "No sub-adversary was left for: three?")
    assert sorted(node for node, _ in turns(project)) == ["adversarial", SUB, "adversarial-sub/2"]


def test_subagents_can_be_switched_off(project):
    result = play(project, subagents=False)
    assert passes(result) and warned(result, "Is an empty name safe?") and len(turns(project)) == 1
    assert "dispatch" not in project.requests()[0]["brief"]


def test_a_first_fail_dispatches_nobody(project):
    assert broken(play(project, asks=ASK | {"verdict": "fail"})) == [("verdict", "adversarial")]
    assert len(turns(project)) == 1


@pytest.mark.parametrize(
    ("node", "cue", "rule"),
    [
        (SUB, {"set": {"verdict": "fail"}}, "verdict"),
        (SUB, {"exit": 1}, "idle"),
        (SUB, {"run": "rm src/greet.py"}, "read-only"),
        (FINAL, {"set": {"verdict": "fail"}}, "verdict"),
        (FINAL, {"set": {"verdict": "fail", "findings": []}, "exit": 1}, "verdict"),
        (FINAL, {"set": {"attacks": []}}, "attacks"),
        (FINAL, {"run": "rm src/greet.py"}, "read-only"),
    ],
)
def test_the_whole_camp_is_held_to_the_rules(project, node, cue, rule):
    result = play(project, {node: cue})
    assert broken(result) == [(rule, node)] and result.data["stages"][-1]["node"] == node
    assert project.exists("src/greet.py")


def test_without_a_final_receipt_the_first_stands_in(project):
    result = play(project, {FINAL: {"exit": 1}}, asks=ASK | {"verdict": "warn"})
    assert passes(result) and warned(result, "no final receipt")
    assert result.data["adversarial"]["verdict"] == "warn" and len(result.data["adversarial"]["attacks"]) == 2


@pytest.mark.parametrize(("first", "sub", "camp"), [("warn", "pass", "pass"), ("pass", "warn", "warn")])
def test_the_camps_verdict_is_the_worst_of_the_final_and_the_subs(project, first, sub, camp):
    result = play(project, {SUB: {"set": {"verdict": sub}}}, asks=ASK | {"verdict": first})
    assert result.data["adversarial"]["verdict"] == camp


@pytest.mark.parametrize("citation", ["docs/first.md", "absent.md", "../cues.json"])
def test_a_citation_that_would_fail_a_sub_is_repaired_first(project, citation):
    asks = {"dispatch": [{"focus": "Is it safe?", "citations": [citation]}]}
    assert passes(play(project, asks=asks, verifiers=reading()))
    first, repair, _ = project.requests()
    assert '["docs/first.md"]' in first["brief"] and citation in repair["input"]["errors"][0]


@pytest.mark.parametrize(
    ("citation", "failure"),
    [("docs/first.md", ("collision", "verifier/first")), ("../cues.json", ("evidence", SUB))],
)
def test_if_it_is_not_repaired_a_resume_asks_the_adversary_again(project, citation, failure):
    asks = {"dispatch": [{"focus": "Is it safe?", "citations": [citation]}]}
    result = play(project, {"adversarial repair": {"set": asks}}, asks=asks, verifiers=reading())
    assert broken(result) == [failure]
    project.cue({})
    result = project.resume()
    assert passes(result) and ran_again(result)[0] == "adversarial"
