"""The `api` back end when its server fails, and when its history grows."""

import json

import pytest

from support.makers import API, call, checked_formation, receipt

pytestmark = pytest.mark.usefixtures("quick_retries")
OVERLOADED = {"status": 529, "message": "Overloaded"}
TOO_LONG = {"status": 400, "code": "context_length_exceeded", "message": "maximum context length is 8"}
TRIES_OF_THE_LIBRARY = 3


def anthropic(model, part, *moves):
    agent = model.plays(API, part, *moves)
    return agent | {"model": "anthropic:claude-sonnet-4-6", "baseUrl": agent["baseUrl"].removesuffix("/v1")}


def rules(gate):
    return [(each["rule"], each["node"]) for each in gate["failures"]]


@pytest.mark.parametrize(
    "trouble",
    [
        [OVERLOADED] * (TRIES_OF_THE_LIBRARY + 1),
        [receipt("modify") | {"overloaded": True}],
        [API.shell("echo >> runs") | {"cut": True}],
    ],
    ids=["a run of 529s", "an overload in mid-stream", "a stream that breaks off"],
)
def test_a_temporary_error_is_retried_and_no_work_is_done_twice(project, model, trouble):
    agent = anthropic(
        model, "modify", API.shell("echo >> runs; echo $((6 * 7))"), *trouble, receipt("modify")
    )

    gate = model.apply(checked_formation(modify={"agent": agent}))

    assert (gate["verdict"], project.read("runs")) == ("PASS", "\n")
    assert model.heard("modify") == model.heard("modify", 1) and "42" in model.heard("modify")
    assert gate["usage"]["byRole"]["modify"]["input"] == model.billed()["input"]


def test_when_the_retries_are_used_up_the_role_fails_and_its_history_stays(project, model):
    outage = [OVERLOADED] * (TRIES_OF_THE_LIBRARY * 3)
    agent = anthropic(
        model, "plan", API.shell("echo found-$((6 * 7))"), *outage, {"reply": {"answer": "So."}}
    )

    gate = model.apply(checked_formation(plan={"agent": agent}))
    question = model.runner("ask", "last", "plan", "What did you find?")

    assert rules(gate) == [("idle", "plan")] and "is overloaded" in gate["failures"][0]["message"]
    assert question["answer"] == "So." and "found-42" in model.heard("plan")


@pytest.mark.parametrize(
    ("move", "requests"),
    [
        ({"status": 401, "message": "Who is this?"}, 1),
        ({"status": 429, "code": "insufficient_quota", "message": "Pay first"}, TRIES_OF_THE_LIBRARY),
        (TOO_LONG, 1),
    ],
)
def test_an_error_that_waiting_cannot_fix_is_not_retried(model, move, requests):
    gate = model.apply(checked_formation(plan={"agent": model.plays(API, "plan", move)}))

    assert rules(gate) == [("idle", "plan")] and len(model.exchanges()) == requests


def test_a_long_turn_keeps_its_brief_and_its_last_result_within_the_limit(project, model, monkeypatch):
    monkeypatch.setattr("runner.agents.api.api_history.MAX_HISTORY", 30_000)
    project.write("long.txt", "a line of the file\n" * 200)
    steps = [call("read_file", path="long.txt"), API.write("new.txt", "new text\n" * 500)] * 8
    agent = model.plays(API, "modify", *steps, call("read_file", path="long.txt"), receipt("modify"))

    gate = model.apply(checked_formation(modify={"agent": agent}))

    assert gate["verdict"] == "PASS"
    for messages in (exchange["body"]["messages"] for exchange in model.exchanges()):
        assert len(json.dumps(messages)) < 30_000 and "Greet by name" in str(messages[0])
        calls = [each["id"] for message in messages for each in message.get("tool_calls") or ()]
        assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert "200\\ta line of the file" in json.dumps(messages[-1])


def test_a_model_with_a_smaller_context_gets_a_shorter_history(project, model):
    project.write("long.txt", "a line of the file\n" * 1000)
    moves = call("read_file", path="long.txt"), call("list_folder"), TOO_LONG, receipt("plan")

    gate = model.apply(checked_formation(plan={"agent": model.plays(API, "plan", *moves)}))

    assert gate["verdict"] == "PASS"
    assert "a line of the file" in model.heard("plan", -2)
    assert "a line of the file" not in model.heard("plan") and "was removed" in model.heard("plan")
