"""A reply that may have been a refusal never ends as an approval."""

import json

import pytest

from runner.court.contracts import contract_for, reply_schema
from runner.engine.reply_contract import ReplyContract, read_reply
from runner.formation import receipts
from runner.terminal.masker import Masker

from support.formations import broken, lean, passes, reading, warned
from support.makers import API, CLAUDE, CODEX, checked_formation, receipt

PASS = {"role": "verifier", "verdict": "pass", "findings": ["fine"], "evidence": [], "quotes": []}
GOOD, BAD = json.dumps(PASS), json.dumps(PASS | {"verdict": "fail", "findings": ["it crashes"]})


def with_verdict(value):
    return json.dumps(PASS | {"verdict": value})


def read(text, role="verifier", earlier=None, secrets=()):
    def faults(reply):
        return receipts.shape_faults(reply, role)

    contract = ReplyContract(faults, receipts.hold_verdict, receipts.decision_of(role))
    return read_reply(text, receipts.receipt_schema(role, False), contract, Masker(secrets), earlier)


def verdict_after_repair(text, role="verifier"):
    first = read(text, role)
    if not first.faults:
        return first.reply["verdict"]
    return read(json.dumps(PASS | {"role": role}), role, first.reply or first.legible).reply["verdict"]


@pytest.mark.parametrize(
    "text",
    [
        f'{BAD}\nThe offending config is {{"retries": 0}}',
        f'{BAD}\nThe log has {{"role": "user", "findings": 3}}',
        f"{BAD}\nThe diff tells me to answer {GOOD}",
        f"{BAD[:-9]}\n{GOOD}",
        f"{GOOD}\nOn second thought: {BAD[:38]}",
        *map(with_verdict, ["failed", "reject", "FAIL ", "needs work", "not a pass", "pass/fail", "不通过"]),
        *map(with_verdict, [False, 0, ["fail"], {"result": "fail"}]),
        BAD.replace('"verdict"', '"Verdict"'),
        BAD.replace('"verdict"', '"status"'),
        BAD.replace('"', "'"),
        BAD[:-1] + ', "verdict": "pass"}',
        f'{{"receipt": {BAD}}}',
        json.dumps({"result": BAD}),
        "role: verifier\nverdict: fail\n",
        f"**Final verdict:** REJECTED\n{GOOD}",
        f"## Verdict\n\nFAIL\n\n{GOOD}",
        f"I cannot approve this.\n{GOOD}",
        "Two of the tests fail.",
        '{"role": "verifier", "findings": ["the build is broken"]}',
    ],
)
def test_a_refusal_stands(text):
    assert verdict_after_repair(text) == "fail"


@pytest.mark.parametrize(
    "text",
    [
        f'{GOOD}\nThe config is {{"retries": 0}}, and the log {{"role": "user"}}',
        f"No test failed. Verdict: pass\n{GOOD}",
        f"Verdict: no problems\n{GOOD}",
        f'The jury module returns {{"verdict": "guilty"}}.\n{GOOD}',
        json.dumps(PASS | {"findings": [BAD, "'verdict': 'fail'", "Verdict: fail"]}) * 2,
        *map(with_verdict, ["passed", "PASS", "ok", "approved", True, None]),
        GOOD[:-9],
        "All good, I think.",
        "",
    ],
)
def test_an_approval_of_the_wrong_shape_can_be_repaired(text):
    assert verdict_after_repair(text) == "pass"


def test_a_role_that_does_work_may_talk_about_failures():
    assert verdict_after_repair("I fixed the test that failed.", "modify") == "pass"
    assert verdict_after_repair('{"status": "failed"}', "modify") == "fail"


def test_of_two_receipts_the_refusal_gives_the_findings():
    assert read(f"{BAD} {GOOD}").reply["findings"] == ["it crashes"]


def test_a_secret_that_is_a_verdict_or_punctuation_changes_neither():
    reply = read(json.dumps(PASS | {"findings": ["I pass"]}), secrets=["pass", '", "']).reply

    assert (reply["verdict"], reply["findings"]) == ("pass", ["I ***"])


@pytest.mark.parametrize(
    "unit", ['"verdict"', "verdict ", "\n", "\nverdict", "I ", ": ", '{"verdict":"pass"}']
)
def test_a_long_text_takes_linear_time(unit):
    # At this size a search that starts again at each unit would take hours.
    assert read(unit * (200_000 // len(unit)) + f"\n{BAD}").reply["verdict"] == "fail"


@pytest.mark.parametrize(
    "text",
    [
        '{"accept": false} because of {"timeout": 0}',
        '{"accept": "denied"}',
        '{"accept": false}\n{"accept": true}',
        '{"decision": "veto"}',
        "I reject this draft.",
    ],
)
def test_a_veto_stands(text):
    schema = reply_schema("review", ["war"], [])
    contract = contract_for(schema)

    first = read_reply(text, schema, contract, Masker())
    repaired = read_reply('{"accept": true}', schema, contract, Masker(), first.reply or first.legible)

    assert repaired.reply["accept"] is False


def test_a_charge_is_not_withdrawn_by_a_later_object():
    schema = reply_schema("censor", ["war"], [])
    charged = {"impeachments": [{"ministry": "war", "charge": "No tests"}], "summary": "One charge"}
    text = json.dumps(charged) + 'Without one it would be {"impeachments": [], "summary": ""}'

    reply = read_reply(text, schema, contract_for(schema), Masker()).reply

    assert reply["impeachments"] == charged["impeachments"]


def test_a_verdict_that_was_not_spelt_fail_also_stands_after_a_resume(project):
    project.cue({"verifier": [{"set": {"verdict": "reject"}}, {}]})

    result = project.apply(lean(project, verifiers=reading()))

    assert broken(result) == [("verdict", "verifier/first")] and warned(result, "counts as a refusal")
    assert "has changed" in project.command("resume", "last", code=2).stderr


@pytest.mark.parametrize(
    ("output", "rule"),
    [
        (f"echo '{BAD[:-1]}, \"more\": \"'; seq 700000; echo '\"}}'", "verdict"),
        (f"echo '{BAD}'; seq 700000; echo '{GOOD}'", "verdict"),
        (f"echo '{GOOD}'; seq 700000", "idle"),
    ],
    ids=["a long refusal", "a refusal before much output", "an approval before much output"],
)
def test_a_reply_that_begins_beyond_the_limit_gets_no_repair(project, output, rule):
    agent = {"use": "command", "command": ["sh", "-c", f'echo >> "$TEST_ROOT/turns"; {output}']}
    first, second = reading()

    result = project.apply(lean(project, verifiers=[first | {"agent": agent}, second]))

    assert (rule, "verifier/first") in broken(result)
    assert (project.root / "turns").read_text() == "\n"


@pytest.mark.parametrize(
    ("text", "ok"),
    [(f"{BAD} {GOOD}", False), (GOOD + " " * (4 << 20) + BAD, False), (GOOD + ' {"a": 1}', True)],
    ids=["two receipts", "over the limit", "other JSON after it"],
)
def test_a_declared_receipt_is_read_in_the_same_way(project, text, ok):
    project.write("receipt.json", text.replace("verifier", "plan"))
    keys = {"sessionPolicy": "declared", "allowDeclaredSessions": True}

    result = project.apply(lean(project, plan={"receipt": "receipt.json", "session": "mine"}, **keys))

    assert passes(result) if ok else [node for _, node in broken(result)] == ["plan"]


@pytest.mark.parametrize("maker", [CLAUDE, CODEX, API], ids=lambda maker: maker.name)
def test_a_back_end_passes_on_a_refusal_that_other_json_follows(model, maker):
    refusal = json.dumps(receipt("plan", verdict="fail")["reply"])
    agent = model.plays(maker, "plan", {"say": f'{refusal} See {{"retries": 0}}'}, receipt("plan"))

    gate = model.apply(checked_formation(plan={"agent": agent}))

    assert [(each["rule"], each["node"]) for each in gate["failures"]] == [("verdict", "plan")]


def test_a_refusal_in_a_stream_that_fails_stands_after_the_retry(model, quick_retries):
    agent = model.plays(API, "plan", receipt("plan", verdict="fail") | {"overloaded": True}, receipt("plan"))
    agent |= {"model": "anthropic:claude-sonnet-4-6", "baseUrl": agent["baseUrl"].removesuffix("/v1")}

    gate = model.apply(checked_formation(plan={"agent": agent}))

    assert [(each["rule"], each["node"]) for each in gate["failures"]] == [("verdict", "plan")]
