"""A secret that is an ordinary word changes no verdict, key or path."""

from runner.engine.structure import mask_brief, mask_reply
from runner.formation.receipts import receipt_schema
from runner.model.codec import encode
from runner.terminal.masker import Masker

from support.formations import checking, lean, passes

SCHEMA = receipt_schema("verifier", may_dispatch=False)


def test_a_reply_keeps_its_structure_also_in_the_journal():
    masker = Masker(["pass", "role", "4711"])
    reply = {"role": "verifier", "verdict": "pass", "findings": ["pass"], "evidence": ["pass.md", "pass"]}
    masked = mask_reply(reply | {"the pass": 4711}, SCHEMA, masker, {"pass.md"}.__contains__)
    expected = reply | {"findings": ["***"], "evidence": ["pass.md", "***"], "the ***": "***"}
    assert encode(masked, masker) == expected


def test_a_secret_given_as_the_verdict_is_masked():
    assert mask_reply({"verdict": "hunter2"}, SCHEMA, Masker(["hunter2"]), lambda _: False) == {
        "verdict": "***"
    }


def test_a_brief_keeps_its_instructions_and_paths():
    brief = 'Say `pass` or "pass" on docs/pass.md. The password is pass, or a"pass"b.'
    masked = mask_brief(brief, SCHEMA, ["docs/pass.md"], Masker(["pass", 'a"pass"b']))
    assert masked == 'Say `pass` or "pass" on docs/pass.md. The ***word is ***, or ***.'


def test_a_role_that_steps_play_keeps_its_verdict(project):
    project.env |= {"ONE": "pass", "TWO": "verifier", "THREE": "warn"}
    verifiers = [
        *checking(": first", ": second"),
        {"name": "third", "steps": [{"cmd": "false", "allowFail": True}]},
    ]
    document = lean(project, secrets=["ONE", "TWO", "THREE"], verifiers=verifiers, passThreshold=0.8)
    assert passes(project.apply(document))
