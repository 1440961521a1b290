"""From the edict to approved orders."""

import pytest

from support.court import CRASH, GARBAGE, VETO, asked, brief, order, report

NO_RULING = {"omit": ["accept"]}


def rulings(result):
    return [review["accept"] for review in result.data["reviews"]]


def draft(task, ministry="war"):
    return {"set": {"orders": [{"ministry": ministry, "task": task, "acceptance": "it works"}]}}


def test_the_offices_are_called_in_order(project):
    result = project.apply(project.court(ministries=["works", "war"]))
    assert (result.status, result.data["phase"]) == ("done", "closed")
    assert asked(project) == [
        *("triage", "draft/1", "review/1", "works/report", "war/report", "censor", "memorial", "reconcile")
    ]


def test_small_talk_is_declined_with_its_reply(project, court):
    result = court({"triage": {"set": {"kind": "chat", "reply": "Good morning"}}})
    assert (result.status, result.exit_code, asked(project)) == ("declined", 1, ["triage"])
    assert "Good morning" in report(result)


def test_triage_can_be_left_out(project, court):
    assert court({"triage": CRASH}, triage=False).status == "done"
    assert asked(project)[0] == "draft/1"


@pytest.mark.parametrize(
    ("cues", "reason"),
    [
        ({"triage": GARBAGE}, "triage gave no valid reply: the reply holds no JSON object"),
        ({"draft": CRASH}, "drafting gave no valid orders: exit code 1"),
        ({"draft": {"set": {"orders": []}}}, "should be non-empty"),
        ({"draft": draft("Not yours", "rites")}, "'rites' is not one of ['war', 'works']"),
        ({"review/1": VETO, "draft/2": CRASH}, "drafting gave no valid orders"),
        ({"review": NO_RULING}, "no review gave a ruling"),
        ({"review": {"set": {"accept": "true"}}}, "no review gave a ruling"),
        ({"review": {"exit": 1}}, "no review gave a ruling: exit code 1"),
    ],
)
def test_a_critical_stage_without_a_valid_reply_fails_the_run(project, court, cues, reason):
    result = court(cues)
    assert result.status == "failed"
    assert reason in result.data["reason"]
    assert not asked(project, role="ministry") and not result.data["integrity"]["decree"]


@pytest.mark.parametrize("rounds", [1, 4])
def test_orders_that_no_round_approves_are_rejected(project, court, rounds):
    result = court({"review": VETO}, reviewRounds=rounds)
    assert (result.status, rulings(result), result.data["orders"]) == ("rejected", [False] * rounds, [])
    assert len(asked(project, role="draft")) == rounds and not asked(project, role="ministry")
    assert "order 1 cannot be checked" in report(result) and "the part of war" in report(result)


def test_the_requirement_is_not_lost_after_rounds_of_bouncing(project, court):
    edict = "Keep `--dry-run`.\n\n  Indented, with {{ braces }}, <tags> and 汉字."
    vetoes = [{"set": {"accept": False, "opinions": [f"objection {n}"]}} for n in range(4)]
    cues = {
        "triage": {"set": {"title": "A title", "urgency": "today", "acceptance": ["under a minute"]}},
        "draft": [draft(f"plan {n}") for n in range(5)],
        "review": [*vetoes, {}],
    }
    result = court(cues, edict=edict, context="It runs nightly.", reviewRounds=5, bureaus=True)
    assert [each["task"] for each in result.data["orders"]] == ["plan 4"]
    for request in project.requests():
        assert edict in request["brief"] and "It runs nightly." in request["brief"]
    for words in ("A title", "today", "under a minute", "objection 0", "objection 3"):
        assert words in brief(project, "draft/5") and words in brief(project, "review/5")
    assert "plan 3" in brief(project, "draft/5")


def test_a_missing_ruling_uses_a_round_and_the_same_orders_are_reviewed_again(project, court):
    result = court({"review/1": NO_RULING, "draft": [draft("first"), draft("second")]})
    assert (result.status, rulings(result)) == ("done", [None, True])
    assert asked(project, role="draft") == ["draft/1"]
    assert project.requests(node="review/2")[0]["input"]["orders"] == result.data["orders"]


def test_a_veto_is_not_undone_by_later_rounds_without_a_ruling(court):
    result = court({"review/1": VETO, "review": CRASH})
    assert (result.status, rulings(result)) == ("rejected", [False, None, None])


def test_several_drafts_are_merged_and_each_has_its_own_session(project, court):
    cues = {"draft": [draft("one"), draft("two"), draft("three")], "merge": draft("merged")}
    result = court(cues, draftCount=3)
    (merge,) = project.requests(role="merge")
    assert [each["orders"][0]["task"] for each in merge["input"]["drafts"]] == ["one", "two", "three"]
    assert len({each["session"] for each in project.requests(office="secretariat")}) == 4
    assert [each["task"] for each in result.data["orders"]] == ["merged"]


def test_a_lone_surviving_draft_needs_no_merge(project, court):
    result = court({"draft/1/1": CRASH, "draft/1/2": draft("survivor")}, draftCount=2)
    assert (result.status, result.data["orders"][0]["task"]) == ("done", "survivor")
    assert not asked(project, role="merge")


def test_a_failed_merge_fails_the_run(court):
    assert court({"merge": CRASH}, draftCount=2).status == "failed"


def test_written_orders_skip_triage_and_drafting(project, court):
    result = court({"review/1": NO_RULING}, orders=[order("works")])
    assert result.data["orders"] == [order("works")]
    assert asked(project)[:3] == ["review/1", "review/2", "works/report"]


def test_a_veto_of_written_orders_is_final_and_their_steps_never_run(project, court):
    result = court({"review": [VETO, {}]}, orders=[order("works", "touch built")])
    assert (result.status, asked(project), project.exists("built")) == ("rejected", ["review/1"], False)
    assert "the task of works" in report(result)
