"""Tokens against the budget, the quotas and the red lines."""

import pytest

import runner
from runner.model.budget import BudgetChange
from runner.service.runs.control import set_budget

from support.court import GARBAGE, HANG, asked, report, sitting, state_of

TEN = {"any": {"tokens": 10}}


def alerts(result):
    return [(each["kind"], each["account"]) for each in result.data["treasury"]["alerts"]]


def test_retries_repairs_and_bureaus_count_for_their_ministry_and_advice_does_not(court):
    cues = {
        "war/maps": {"tokens": 1},
        "ministry at war": [HANG | {"tokens": 10}, GARBAGE | {"tokens": 100}, {"tokens": 1000}],
        "escalate": {"tokens": 10_000},
    }
    treasury = court(cues, bureaus=True, stallThreshold="20ms", maxStallRetry=0).data["treasury"]
    assert (treasury["used"], treasury["byMinistry"]) == (11_111, {"war": 1111})
    assert "triage" in treasury["unreported"] and "war/report" not in treasury["unreported"]


def test_no_usage_is_unreported_and_a_budget_over_it_is_a_warning(court):
    result = court(tokenBudget=100)
    assert (result.status, result.data["treasury"]["used"]) == ("done", None)
    assert len(result.data["warnings"]) == 1 and "reports no usage" in report(result)


@pytest.mark.parametrize(("keys", "at"), [({}, 80), ({"tokenWarnRatio": 0.3}, 30)])
def test_the_warning_comes_once(court, keys, at):
    (alert,) = court(TEN, tokenBudget=100, **keys).data["treasury"]["alerts"]
    assert (alert["kind"], alert["text"]) == ("warning", f"{at} of the budget of 100 tokens are used")


def test_at_the_budget_nothing_more_starts(project, court):
    result = court(TEN, tokenBudget=30)
    assert (result.status, result.exit_code) == ("stopped", 3)
    assert asked(project) == ["triage", "draft/1", "review/1"]
    assert f"runner resume {result.id} --budget N" in report(result)


def test_at_the_budget_running_processes_are_ended(project):
    wait_for_war = (
        'until [ -e "$TEST_ROOT/began" ]; do sleep 0.01; done; echo \'{"usage": {"output": 500}}\'; sleep 600'
    )
    agents = {"war": 'touch "$TEST_ROOT/began"; sleep 600', "works": wait_for_war}
    offices = {
        name: {"agent": {"use": "command", "command": ["sh", "-c", cmd]}} for name, cmd in agents.items()
    }
    result = project.apply(project.court(offices=offices, maxParallel=2, tokenBudget=400))
    assert (result.status, result.data["treasury"]["used"]) == ("stopped", 500)
    assert not project.processes()


def test_the_budget_is_not_forgotten_on_resume(project, understudy):
    project.cue(TEN)
    assert project.apply(project.court(), budget=30).status == "stopped"
    for budget in (None, 30):
        with pytest.raises(runner.Refused, match="has used 30 tokens of a budget of 30"):
            project.resume(budget=budget)
    project.cue(TEN | {"war/report": {"tokens": 10, "exit": 1}})
    assert project.resume(budget=100).status == "partial"
    project.cue(TEN)
    treasury = project.resume().data["treasury"]
    assert (treasury["budget"], treasury["used"], project.status().status) == (100, 100, "stopped")
    assert project.resume(budget=0).data["treasury"]["used"] == 10 * len(project.requests())


def test_a_ministry_past_its_quota_gets_no_new_turn_until_that_is_raised(project, court):
    result = court(TEN, bureaus=True, quotas={"war": 25})
    assert [node for node in asked(project) if "war" in node] == ["war/assign", "war/officers", "war/maps"]
    assert (result.status, result.data["ministries"]["works"]["status"]) == ("partial", "done")
    assert "war has used 30 tokens of its quota of 25" in result.data["reason"]
    with pytest.raises(runner.Refused, match="--quota"):
        project.resume()
    set_budget(project.caller, "last", BudgetChange(quotas={"war": 0}))
    result = project.resume()
    assert (result.status, result.data["treasury"]["byMinistry"]["war"]) == ("done", 60)


def test_a_ministry_past_its_quota_gets_no_repair(project, court):
    assert court({"war/report work": GARBAGE | {"tokens": 10}}, quotas={"war": 10}).status == "partial"
    assert not project.requests(turn="repair")


@pytest.mark.parametrize(
    ("redlines", "accounts"),
    [
        ({"war": 50}, ["war"]),
        ({"war": 40}, []),
        ({"_default": 990}, ["war", "works"]),
        ({"_default": 990, "war": 1}, ["works"]),
        ({"_run": 900}, ["_run"]),
    ],
)
def test_a_red_line_alerts_once_and_stops_nothing(court, redlines, accounts):
    result = court(TEN, bureaus=True, tokenBudget=1000, quotas={"war": 100, "works": 1000}, redlines=redlines)
    assert (result.status, alerts(result)) == ("done", [("redline", each) for each in accounts])


def test_limits_change_while_the_court_runs(project, understudy):
    project.cue(TEN | {"war/report": HANG})
    with sitting(project, project.court(), until="war/report") as court:
        change = BudgetChange(1000, quotas={"works": 5}, redlines={"_run": 990})
        result = set_budget(project.caller, "last", change)
        assert (result.status, alerts(result)) == ("running", [("redline", "_run")])
        set_budget(project.caller, "last", BudgetChange(30))
        assert court.result().data["reason"] == "the token budget is spent: 30 of 30"
    project.cue({})
    assert project.resume(budget=500).status == "done"
    assert (state_of(project).budget.quotas, state_of(project).budget.redlines) == (
        {"works": 5},
        {"_run": 990},
    )
