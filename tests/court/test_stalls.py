"""A turn that shows no activity is retried, escalated, and at last rolled back."""

import pytest

from support.court import CRASH, HANG, asked, brief, order, report

QUICK = {"stallThreshold": "20ms"}


def actions(result):
    return [(each["action"], each["office"]) for each in result.data["stalls"]]


def test_a_stall_is_retried_then_escalated_twice_then_rolled_back(project, court):
    result = court(
        {"ministry at war": HANG | {"run": "echo x >> half.txt", "say": '{"report": "nearly"}'}}, **QUICK
    )
    assert actions(result) == [
        *(("retry", None), ("escalate", "chancellery"), ("escalate", "state-affairs"), ("rollback", None))
    ]
    tries = project.requests(role="ministry", office="war")
    assert [each["input"].get("advice") for each in tries] == [
        *(None, [], ["advice of chancellery"], ["advice of chancellery", "advice of state-affairs"])
    ]
    assert "advice of state-affairs" in tries[-1]["brief"]
    advising = project.requests(role="escalate")[0]
    assert advising["input"]["node"] == "war/report"
    assert "the part of war" in advising["brief"] and "nearly" in advising["brief"]
    assert advising["session"] == project.requests(role="review")[0]["session"]

    war, works = result.data["ministries"].values()
    assert (result.status, war["status"], war["report"], works["status"]) == (
        "partial",
        "failed",
        None,
        "done",
    )
    assert result.data["stalls"][-1]["files"] == ["half.txt"]
    assert "Its changes are still in half.txt" in report(result)


@pytest.mark.parametrize(("retries", "escalations"), [(0, 0), (3, 0), (0, 1)])
def test_the_keys_set_the_number_of_tries(project, court, retries, escalations):
    court({"ministry at war": HANG}, maxStallRetry=retries, escalationMax=escalations, **QUICK)
    assert len(asked(project, office="war")) == 1 + retries + escalations
    assert len(asked(project, role="escalate")) == escalations


def test_a_try_that_succeeds_ends_it(court):
    result = court({"ministry at war": [HANG, HANG, {}]}, **QUICK)
    assert (result.status, actions(result)) == ("done", [("retry", None), ("escalate", "chancellery")])


@pytest.mark.parametrize("adviser", [HANG, CRASH])
def test_an_adviser_that_fails_costs_only_its_advice(court, adviser):
    result = court({"ministry at war": [HANG, {}], "escalate": adviser}, maxStallRetry=0, **QUICK)
    assert (result.status, result.data["stalls"][0]["advice"]) == ("done", None)


def test_advice_is_never_taken_for_the_stalled_offices_own_reply(court):
    result = court({"review": HANG, "escalate": {"set": {"accept": True}}}, reviewRounds=1, **QUICK)
    assert (result.status, result.data["reviews"][0]["accept"]) == ("failed", None)


def test_the_text_of_a_crash_after_a_stall_is_kept(court):
    result = court({"ministry at war": [HANG, {"print": "as far as I got", "exit": 1}]}, **QUICK)
    assert result.data["ministries"]["war"]["report"] == "as far as I got"


def test_finished_or_waiting_work_is_not_restarted_as_stalled(project, court):
    """One ministry is long done, and the other is waiting, while a bureau is in a quiet tool call."""
    result = court({"works/farms": {"busy": 0.2}}, bureaus=True, maxParallel=2, **QUICK)
    assert (result.status, result.data["stalls"]) == ("done", [])
    assert len(asked(project)) == len(set(asked(project)))


def test_overlapping_stalls_share_an_adviser_and_leave_their_neighbour_alone(project, court):
    cues = {"ministry at war": HANG, "ministry at works": HANG, "escalate": {"busy": 0.02}}
    result = court(cues, ministries=["war", "works", "rites"], maxParallel=3, maxStallRetry=0, **QUICK)
    assert [each["status"] for each in result.data["ministries"].values()] == ["failed", "failed", "done"]
    assert len({each["session"] for each in project.requests(office="state-affairs")}) == 1
    assert "stalled" not in brief(project, "rites/report")


def test_a_ministry_past_its_quota_is_not_retried_and_no_advice_is_bought(project, court):
    result = court({"ministry at war": HANG | {"tokens": 10}}, quotas={"war": 10}, maxStallRetry=0, **QUICK)
    assert (result.status, actions(result)) == ("partial", [("rollback", None)])
    assert not asked(project, role="escalate")


def test_a_real_process_that_hangs_is_ended_with_its_children(project):
    agent = {"use": "command", "command": ["sh", "-c", "sleep 600 & wait"]}
    document = {"edict": "Build", "orders": [order("war", "true")], "offices": {"war": {"agent": agent}}}
    result = project.apply(document | {"bureaus": False, "stallThreshold": "100ms"})
    assert (result.status, len(result.data["stalls"])) == ("partial", 4)
    assert not project.processes()


def test_an_escalation_does_not_make_a_ministry_read_only(project, court):
    cues = {"ministry at war": [HANG, {"run": "echo changed > docs/common.md"}]}
    result = court(cues, offices={"war": {"writes": ["src/"]}}, maxStallRetry=0, **QUICK)
    assert (result.status, project.read("docs/common.md")) == ("failed", "changed\n")
