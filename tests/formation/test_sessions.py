"""The `session` rule, declared sessions, and the one repair."""

import pytest

from runner import Refused

from support.formations import ACTOR, ADVERSARY, broken, lean, message, passes, reading, warned

DECLARED = {"sessionPolicy": "declared", "allowDeclaredSessions": True}


def declared(project, role, session, **fields):
    project.write(f"{role}.json", {"role": role, "verdict": "pass", "findings": ["made elsewhere"]} | fields)
    return {"session": session, "receipt": f"{role}.json"}


def test_declared_sessions_pass_with_a_warning_and_start_no_agent(project):
    split = ACTOR | declared(project, "split", "one")
    result = project.apply(lean(project, split=split, mainSession="mine", **DECLARED))
    assert passes(result) and warned(result, "cannot check their isolation") and project.requests() == []
    assert result.data["isolation"]["mode"] == "declared"
    assert result.data["stages"][0]["session"] == "one"


def test_two_roles_may_not_share_a_session(project):
    roles = {role: declared(project, role, "one") for role in ("split", "plan")}
    result = project.apply(lean(project, **roles, **DECLARED))
    assert broken(result) == [("session", "plan")] and "split" in message(result)


def test_no_role_may_have_the_callers_session(project):
    document = lean(project, split=declared(project, "split", "mine"), mainSession="mine", **DECLARED)
    assert broken(project.apply(document)) == [("session", "split")]


@pytest.mark.parametrize(
    ("keys", "words"),
    [({}, "sessionPolicy: declared"), ({"sessionPolicy": "declared"}, "allowDeclaredSessions")],
)
def test_declaring_takes_both_keys(project, keys, words):
    with pytest.raises(Refused, match=words):
        project.apply(lean(project, split=declared(project, "split", "one"), **keys))


@pytest.mark.parametrize(
    ("fields", "rule"),
    [({"verdict": "fail"}, "verdict"), ({"findings": []}, "idle"), ({"evidence": ["no"]}, "evidence")],
)
def test_a_declared_receipt_is_held_to_the_rules(project, fields, rule):
    document = lean(project, split=declared(project, "split", "one", **fields), **DECLARED)
    assert broken(project.apply(document)) == [(rule, "split")]


def test_no_role_may_write_anothers_receipt(project):
    work = {"session": "one", "receipt": "work.json"}
    document = lean(project, modify="echo {} > work.json", work=work, ignore=["*.json"], **DECLARED)
    assert broken(project.apply(document)) == [("writes", "modify")]


def test_a_declared_adversary_dispatches_nothing(project):
    attacks = [{"target": "the name", "failure_mode": "it may be empty"}]
    adversary = declared(project, "adversarial", "one", attacks=attacks, dispatch=[{"focus": "and then?"}])
    result = project.apply(lean(project, adversarial=ACTOR | adversary | {"minAttacks": 1}, **DECLARED))
    assert passes(result) and project.requests() == [] and warned(result, "and then?")


def test_one_repair_lists_every_fault_in_the_same_session(project):
    project.cue({"verifier/first work": {"set": {"findings": [], "evidence": ["absent.md"], "quotes": []}}})
    assert passes(project.apply(lean(project, verifiers=reading())))
    first, repair = project.requests()
    assert (repair["turn"], repair["session"]) == ("repair", first["session"])
    assert repair["input"]["errors"] == [
        '"findings" must be a list of texts, with at least one',
        "the evidence absent.md is not an existing file",
        "there is no quote from docs/first.md",
    ]


def test_attacks_can_be_repaired(project):
    project.cue({"adversarial work": {"omit": ["attacks"]}})
    assert passes(project.apply(lean(project, adversarial=ADVERSARY))) and len(project.requests()) == 2


@pytest.mark.parametrize(("said", "stands"), [("fail", "fail"), (" FAIL", "fail"), ("warn", "warn")])
def test_a_repair_cannot_improve_a_verdict(project, said, stands):
    project.cue({"split work": {"set": {"verdict": said, "findings": []}}})
    result = project.apply(lean(project, split=ACTOR))
    assert result.data["stages"][0]["verdict"] == stands
    assert broken(result) == ([("verdict", "split")] if stands == "fail" else [])
