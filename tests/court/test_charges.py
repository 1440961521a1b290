"""The censorate, and what reconciling makes of its charges."""

import pytest

from support.court import CHARGE, CRASH, IMPEACH, asked, brief, report


def ruling(word, **keys):
    return {"charge": CHARGE["charge"], "ruling": word, "why": "I looked"} | keys


@pytest.mark.parametrize(
    ("rulings", "outcome"),
    [
        ([], "open"),
        ([ruling("upheld")], "upheld"),
        ([ruling("partly")], "partly"),
        ([ruling("dismissed")], "dismissed"),
        ([ruling("dismissed", charge=" the tests  were never run", ministry=None)], "dismissed"),
        ([ruling("dismissed", charge="Some other charge")], "open"),
        ([ruling("dismissed", ministry="works")], "open"),
        ([ruling("dismissed"), ruling("upheld")], "upheld"),
    ],
)
def test_only_a_dismissed_charge_spares_the_run(court, rulings, outcome):
    result = court({"censor": IMPEACH, "reconcile": {"set": {"rulings": rulings}}}, failOnImpeachment=True)
    assert [each["ruling"] for each in result.data["censorate"]["impeachments"]] == [outcome]
    assert result.status == ("done" if outcome == "dismissed" else "failed")


def test_by_default_a_charge_fails_nothing_but_heads_the_report(project, court):
    result = court({"censor": IMPEACH})
    assert result.status == "done" and CHARGE["charge"] in brief(project, "reconcile")
    assert "**Charges that stand: 1.**" in report(result).partition("\n## ")[0]


def test_without_a_reconciled_text_the_draft_is_printed_and_every_charge_is_open(court):
    crashed = {"set": {"rulings": [ruling("dismissed")]}, "exit": 1}
    text = report(court({"censor": IMPEACH, "reconcile": crashed}))
    assert "a draft, not reconciled" in text and "words of memorial" in text
    assert f"**open**, against war: {CHARGE['charge']}" in text


def test_a_charge_survives_a_reply_that_is_otherwise_faulty(court):
    result = court({"censor": IMPEACH | {"omit": ["summary"]}}, failOnImpeachment=True)
    assert (result.status, result.data["censorate"]["status"]) == ("failed", "failed")
    assert CHARGE["charge"] in report(result)


def test_reconcile_is_told_that_the_censorate_failed(project, court):
    result = court({"censor": CRASH})
    assert "the reports are unchecked" in brief(project, "reconcile")
    assert "The censorate has not checked the reports." in report(result)


def test_the_censorate_can_be_left_out_but_reconcile_always_runs(project, court):
    result = court(censor=False)
    assert (result.status, result.data["censorate"]) == ("done", None)
    assert asked(project)[-3:] == ["works/report", "memorial", "reconcile"]


@pytest.mark.parametrize(("final", "shown"), [(None, ["Ship it?"]), ([], []), (["Wait?"], ["Wait?"])])
def test_the_drafts_decisions_stand_unless_reconcile_gives_its_own(court, final, shown):
    result = court(
        {"memorial": {"set": {"decisions": ["Ship it?"]}}, "reconcile": {"set": {"decisions": final}}}
    )
    assert result.data["decisions"] == shown
