"""Ministries and bureaus: who gets which work, and what becomes of a failure."""

from collections import defaultdict

import pytest

from runner.model.roster import OFFICES, ministry_of

from support.court import ALL, CRASH, GARBAGE, VETO, asked, brief, most_at_once, order, report


def tasks(*pairs):
    return {"set": {"tasks": [{"bureau": bureau, "task": task} for bureau, task in pairs]}}


def test_every_hand_off_arrives(project):
    """Through real processes, and with everything overlapping that can."""
    keys = {"ministries": ALL, "bureaus": True, "maxParallel": 6, "bureauMaxParallel": 24}
    project.cue({"any": {"tokens": 10}})
    result = project.apply(project.court(**keys))
    assert result.status == "done"
    assert {request["office"] for request in project.requests()} == set(OFFICES)
    assert len(asked(project)) == len(set(asked(project))) == 42
    assert result.data["treasury"]["byMinistry"] == dict.fromkeys(ALL, 60)
    for request in project.requests(role="bureau"):
        office = request["office"]
        assert f"the part of {office.partition('/')[2]}" in request["brief"]
        assert f"words of {office}" in brief(project, f"{ministry_of(office)}/report")
    for node in ("censor", "memorial", "reconcile"):
        assert all(f"words of {name}\n" in brief(project, node) for name in ALL)
    assert "words of memorial" in brief(project, "reconcile")
    assert list(result.data["ministries"]) == ALL
    assert list(result.data["ministries"]["war"]["bureaus"]) == ["officers", "maps", "transport", "armoury"]


def test_each_order_goes_unchanged_to_its_ministry_alone(project, court):
    orders = [order("war") | {"task": "first\n  of two"}, order("works"), order("war") | {"task": "second"}]
    result = court({"draft": {"set": {"orders": orders}}}, ministries=["war", "works", "rites"])
    assert project.requests(office="war")[0]["input"]["orders"] == [orders[0], orders[2]]
    assert "the task of works" not in brief(project, "war/report")
    assert list(result.data["ministries"]) == ["war", "works"] and not asked(project, office="rites")


@pytest.mark.parametrize(("most", "told"), [(1, True), (2, False)])
def test_ministries_that_work_in_turn_read_the_reports_before_theirs(project, court, most, told):
    court(maxParallel=most)
    assert ("words of war" in brief(project, "works/report")) is told
    assert ("one after another" in brief(project, "draft/1")) is told


def test_an_office_keeps_one_session(project, court):
    court({"review/1": VETO, "war/report work": GARBAGE}, bureaus=True)
    sessions = defaultdict(list)
    for request in project.requests():
        sessions[request["office"]].append(request["session"])
    assert [len(sessions[name]) for name in ("secretariat", "chancellery", "war", "state-affairs")] == [
        2,
        2,
        3,
        2,
    ]
    assert all(len(set(each)) == 1 for each in sessions.values())
    assert len({each[0] for each in sessions.values()}) == len(sessions)


def test_an_office_has_its_own_agent_and_brief_and_its_bureaus_take_both(project):
    senior = project.actor | {"env": {"WHO": "senior"}}
    offices = {"war": {"agent": senior, "brief": "Use make."}, "war/maps": {"brief": "Profile it."}}
    project.cue({"assign": tasks(("maps", "look")), "any": {"run": 'echo "$WHO" >> "$TEST_ROOT/who"'}})
    project.apply(project.court(orders=[order("war")], bureaus=True, censor=False, offices=offices))
    assert (project.root / "who").read_text().split("\n") == ["", "senior", "senior", "", "", ""]
    assert "Use make.\n\nProfile it." in brief(project, "war/maps")
    assert "Profile it." not in brief(project, "war/report")
    assert "Use make." not in brief(project, "review/1")


@pytest.mark.parametrize("cue", [CRASH, tasks(), tasks(("law", "a bureau of another ministry"))])
def test_a_ministry_that_hands_out_nothing_does_the_work_itself(project, court, cue):
    assert court({"assign": cue}, bureaus=True).status == "done"
    assert not asked(project, role="bureau") and len(asked(project, role="ministry")) == 2


def test_tasks_beyond_the_limit_go_back_to_the_ministry(project, court):
    cue = tasks(("maps", "task A"), ("officers", "task B"), ("maps", "task C"))
    court({"assign": cue}, ministries=["war"], bureaus=True, bureausPerMinistry=1)
    assert [each["input"]["task"] for each in project.requests(role="bureau")] == ["task A\n\ntask C"]
    assert "task B" in brief(project, "war/report")


@pytest.mark.parametrize("node", ["war/maps", "war/report", "censor", "memorial", "reconcile"])
def test_a_run_with_work_missing_is_never_done(project, court, node):
    result = court({node: {"print": "half of an answer", "exit": 1}}, bureaus=True)
    assert (result.status, result.exit_code) == ("partial", 1)
    assert result.data["reason"] == f"{node} did not deliver: exit code 1"
    assert result.data["integrity"]["partial"] is True
    assert {"works/report", "reconcile"} <= set(asked(project))
    kept_in = brief(project, "reconcile") if node == "memorial" else report(result)
    assert "half of an answer" in kept_in


def test_a_report_of_the_wrong_shape_is_kept_and_marked_incomplete(project, court):
    result = court({"war/report work": {"print": "I mended it"}, "war/report repair": {"print": "sorry"}})
    war = result.data["ministries"]["war"]
    assert (war["status"], war["report"], war["incomplete"]) == ("failed", "I mended it", True)
    assert "which is incomplete" in brief(project, "censor")


def test_evidence_that_does_not_exist_is_shown_to_the_censorate_and_the_reader(project, court):
    real = ["src/greet.py", "src/greet.py:1", "src/greet.py#L1-L2", "src", "00-true.log"]
    result = court(
        {"war/report": {"set": {"evidence": [*real, "proof.txt", "", "a\0b"]}}},
        offices={"war": {"steps": ["true"]}},
    )
    assert result.data["ministries"]["war"]["missingEvidence"] == ["proof.txt", "", "a\0b"]
    assert 'do not exist: ["proof.txt"' in brief(project, "censor")
    assert "**Evidence that does not exist:** proof.txt" in report(result)


def test_steps_run_first_and_a_failure_is_hidden_from_nobody(project, court):
    offices = {"war": {"steps": [{"name": "profile", "cmd": "echo 42 slow calls; exit 3"}]}}
    result = court(offices=offices, orders=[order("war"), order("works", "echo ordered $((1 + 1))")])
    assert result.status == "done"
    assert "42 slow calls\n" in brief(project, "war/report") and "ordered 2" in brief(project, "works/report")
    assert 'its step "profile" fail' in brief(project, "censor")
    assert "A step of war failed: profile" in report(result)


def test_an_office_runs_its_steps_once_and_only_if_it_is_called(project, court):
    offices = {name: {"steps": [f'echo {name} >> "$TEST_ROOT/ran"']} for name in ("chancellery", "works")}
    court({"review/1": VETO, "draft": {"set": {"orders": [order("war")]}}}, offices=offices)
    assert (project.root / "ran").read_text() == "chancellery\n"


def test_an_agent_cannot_add_a_command(project, court):
    assert court({"draft": {"set": {"orders": [order("war", "touch added")]}}}).status == "done"
    assert not project.exists("added")


def test_nothing_overlaps_unless_that_is_asked_for(project, court):
    court(bureaus=True, draftCount=2)
    assert most_at_once(project, "draft", "assign", "bureau", "ministry", "censor", "memorial") == 1


def test_max_parallel_overlaps_drafts_ministries_and_the_closing_audit(project, court):
    court(ministries=ALL, draftCount=3, maxParallel=2)
    assert most_at_once(project, "draft") == 3
    assert most_at_once(project, "ministry") == most_at_once(project, "censor", "memorial") == 2


@pytest.mark.parametrize(("keys", "most"), [({}, 2), ({"bureauMaxParallel": 3}, 3)])
def test_the_limit_on_bureaus_is_court_wide(project, court, keys, most):
    court(bureaus=True, maxParallel=2, **keys)
    assert most_at_once(project, "bureau") == most


@pytest.mark.parametrize("crew", [1, 2])
def test_ministries_cannot_hold_every_place_while_their_bureaus_starve(project, court, crew):
    result = court(ministries=ALL[:3], bureaus=True, bureausPerMinistry=2, maxParallel=3, crewLimit=crew)
    assert (result.status, len(asked(project, role="bureau"))) == ("done", 6)
    assert most_at_once(project, "assign", "bureau", "ministry") == crew
