"""Reply contracts, and the one repair."""

import pytest

from support.court import CHARGE, CRASH, GARBAGE, HANG, report


def schema_record(result):
    return tuple(result.data["integrity"]["schema"][key] for key in ("failed", "repaired", "repairedFailed"))


def test_a_reply_of_the_wrong_shape_gets_one_repair_that_lists_its_faults(project, court):
    result = court(
        {"war/report work": {"omit": ["report"], "set": {"evidence": []}}, "works/report": GARBAGE}
    )
    assert [each["status"] for each in result.data["ministries"].values()] == ["done", "failed"]
    war, _ = project.requests(turn="repair")
    assert "'report' is a required property" in war["brief"]
    assert schema_record(result) == (2, 1, 1) and result.data["integrity"]["schema"]["checked"] == 8


@pytest.mark.parametrize(("cue", "keys"), [(GARBAGE, {"schemaRepair": False}), (CRASH, {})])
def test_there_is_no_repair_after_a_crash_or_when_it_is_turned_off(project, court, cue, keys):
    assert court({"war/report work": cue}, **keys).status == "partial"
    assert not project.requests(turn="repair")


def test_null_stands_for_an_optional_field_but_not_for_a_required_one(court):
    cues = {"triage": {"set": {"title": None}}, "war/report": {"set": {"evidence": None}}}
    result = court(cues | {"works/report": {"set": {"report": None}}})
    assert result.data["reason"] == "works/report did not deliver: $: 'report' is a required property"


def test_a_repair_cannot_lift_a_veto(court):
    result = court({"review/1 work": {"set": {"accept": False, "opinions": "too vague"}}}, reviewRounds=1)
    assert result.status == "rejected" and "too vague" in report(result)


def test_a_repair_cannot_turn_small_talk_into_an_edict(court):
    assert court({"triage work": {"set": {"kind": "chat", "reply": 7}}}).status == "declined"


def test_a_repair_can_mend_a_charge_but_not_drop_one(court):
    other = {"ministry": "works", "charge": "Nothing was built"}
    cues = {
        "censor work": {"set": {"impeachments": [CHARGE, {"charge": other["charge"]}]}},
        "censor repair": {"set": {"impeachments": [other]}},
    }
    charges = court(cues).data["censorate"]["impeachments"]
    assert [each["charge"] for each in charges] == [CHARGE["charge"], other["charge"]]


def test_a_repair_cannot_change_a_ruling_on_a_charge(court):
    def ruled(word):
        return {"set": {"rulings": [{"charge": CHARGE["charge"], "ruling": word, "why": "I looked"}]}}

    cues = {
        "censor": {"set": {"impeachments": [CHARGE]}},
        "reconcile work": ruled("upheld") | {"omit": ["memorial"]},
        "reconcile repair": ruled("dismissed"),
    }
    assert court(cues).data["censorate"]["impeachments"][0]["ruling"] == "upheld"


@pytest.mark.parametrize(
    ("key", "cues"),
    [
        ("stageTimeout", {"war/report": HANG}),
        ("bureauTimeout", {"war/maps": HANG}),
        ("reconcileTimeout", {"reconcile": HANG}),
        ("schemaRepairTimeout", {"censor work": GARBAGE, "censor repair": HANG}),
    ],
)
def test_each_timeout_ends_its_own_kind_of_turn_and_names_its_key(court, key, cues):
    result = court(cues, ministries=["war"], bureaus=True, bureausPerMinistry=2, **{key: "20ms"})
    assert result.status == "partial" and not result.data["stalls"]
    assert result.data["reason"].endswith(f"timed out after 20ms; raise `{key}` if it needs longer")


@pytest.mark.parametrize("spelling", ["false", "No", 0])
def test_a_repair_cannot_lift_a_veto_that_was_misspelt(court, spelling):
    assert court({"review/1 work": {"set": {"accept": spelling}}}, reviewRounds=1).status == "rejected"


@pytest.mark.parametrize(
    ("repaired", "standing"),
    [([], ["No test ran"]), ([CHARGE], [CHARGE["charge"]])],
    ids=["dropped", "mended"],
)
def test_a_charge_under_the_wrong_key_outlasts_the_repair(court, repaired, standing):
    cues = {
        "censor work": {"set": {"impeachments": [{"ministry": "war", "reason": "No test ran"}, "none else"]}},
        "censor repair": {"set": {"impeachments": repaired}},
    }
    assert [each["charge"] for each in court(cues).data["censorate"]["impeachments"]] == standing


def test_a_repair_cannot_lift_a_veto_in_broken_json(court):
    cues = {"review/1 work": {"print": '{"accept": false, "opinions": ["cut o'}}
    assert court(cues, reviewRounds=1).status == "rejected"
