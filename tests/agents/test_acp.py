"""The `acp` back end with agents that differ from Gemini CLI, or misbehave."""

import json
import sys
from pathlib import Path

import pytest

from runner.agents.acp.acp_dialects import Dialect, dialect_of
from runner.agents.acp.acp_session import usage_of
from runner.agents.spec import AgentSpec
from runner.model.budget import Usage

from support.makers import checked_formation, receipt
from support.project import ACTOR

OPTIONS = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
LOADS = {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}


def update(kind, /, **fields):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind} | fields}}


def says(value):
    return update("agent_message_chunk", content={"type": "text", "text": json.dumps(value)})


def asks(key, **call):
    params = {"toolCall": {"toolCallId": key} | call, "options": OPTIONS}
    return {"id": key, "method": "session/request_permission", "params": params}


def ran(**call):
    return [
        update("tool_call", toolCallId="1", status="in_progress", **call),
        update("tool_call_update", toolCallId="1", status="completed"),
    ]


class Actor:
    def __init__(self, project):
        self._project, self._plan = project, project.root / "plan.json"

    def plan(self, deeds, answers=None, before=None):
        before = {"session/prompt": deeds} | (before or {})
        self._plan.write_text(json.dumps({"before": before} | (answers or {})))

    def play(self, role, deeds=(), answers=None, agent=None, stage=None, **keys):
        self.plan([*deeds, says(receipt(role)["reply"])], answers)
        command = [sys.executable, "-S", "-E", str(ACTOR.with_name("acp_actor.py")), str(self._plan)]
        seat = {"agent": {"use": "acp", "command": command} | (agent or {})} | (stage or {})
        return self._project.apply(checked_formation(**{role: seat}, **keys)).data

    def heard(self):
        return list(map(json.loads, Path(f"{self._plan}.heard").read_text().splitlines()))

    def answers(self):
        return {m["id"]: m["result"]["outcome"]["optionId"] for m in self.heard() if "result" in m}


@pytest.fixture
def actor(project):
    return Actor(project)


def message(gate):
    assert gate["verdict"] == "FAIL"
    return gate["failures"][0]["message"]


def test_permission_follows_the_roles_writes(project, actor):
    (project.workspace / "src/link").symlink_to("../docs")
    edits = {"in": "src/a.py", "out": "docs/a.md", "link": "src/link/a.md", "up": "../a", "doc": "doc.yaml"}
    deeds = [asks(key, kind="edit", locations=[{"path": path}]) for key, path in edits.items()]
    deeds += [
        asks("move", kind="move", locations=[{"path": "src/a.py"}, {"path": "a.py"}]),
        update("tool_call", toolCallId="told", kind="edit", content=[{"type": "diff", "path": "docs/a.md"}]),
        asks("told"),
        asks("run", kind="execute", title="task"),
        asks("mode", kind="switch_mode"),
        asks("agent", kind="other", title="Explore", rawInput={"subagent_type": "general"}),
    ]

    gate = actor.play("modify", deeds, stage={"writes": ["src/", "doc.yaml"]})

    assert gate["verdict"] == "PASS"
    answers = actor.answers()
    assert (answers.pop("in"), answers.pop("run")) == ("allow_once", "allow_once")
    assert list(answers.values()) == ["reject_once"] * 8


def test_a_read_only_role_is_refused_an_edit_that_names_no_path(actor):
    assert actor.play("plan", [asks("edit", kind="edit")])["verdict"] == "PASS"
    assert actor.answers() == {"edit": "reject_once"}


@pytest.mark.parametrize(
    ("role", "call", "words"),
    [
        ("plan", {"kind": "edit", "locations": [{"path": "a.py"}]}, "edits without asking"),
        ("modify", {"kind": "think", "title": "Delegating to agent 'helper'"}, "started another agent"),
        ("modify", {"kind": "other", "title": "task"}, "started another agent"),
    ],
)
def test_an_agent_that_cannot_be_restricted_fails_unless_the_document_allows_it(actor, role, call, words):
    refusal = message(actor.play(role, ran(**call)))

    assert words in refusal and "unsandboxedFallback" in refusal
    assert actor.play(role, ran(**call), unsandboxedFallback=True)["verdict"] == "PASS"


def test_a_writer_need_not_ask(actor):
    assert actor.play("modify", ran(kind="edit", locations=[{"path": "a.py"}]))["verdict"] == "PASS"


def test_noise_and_unknown_messages_do_no_harm(actor):
    unknown = {"id": 7, "method": "fs/write_text_file", "params": {"path": "a", "content": "b"}}
    deeds = ["Loaded credentials.", "[1]", update("a_new_kind"), update("usage_update", used=9), unknown]

    gate = actor.play("plan", deeds)

    assert (gate["verdict"], gate["usage"]["unreported"]) == ("PASS", ["plan"])
    assert [m["error"]["code"] for m in actor.heard() if "error" in m] == [-32601]


def test_a_brief_longer_than_a_pipe_arrives_whole(actor):
    task = "long " * 40_000

    assert actor.play("plan", task=task + "end")["verdict"] == "PASS"
    assert task in actor.heard()[-1]["params"]["prompt"][0]["text"]


@pytest.mark.parametrize(
    ("deeds", "answers", "words"),
    [
        ([3], {}, "exited with code 3: my last words"),
        ([0], {}, "exited with code 0"),
        ([], {"session/new": {"error": {"code": -32000, "message": "Sign in"}}}, "is not logged in"),
        ([], {"session/prompt": {"error": {"code": 429, "message": "Later"}}}, "is rate-limited"),
        ([], {"session/prompt": {"error": "oops"}}, "not JSON-RPC"),
        ([], {"session/prompt": {"result": {"stopReason": "max_tokens"}}}, "context that is too long"),
        ([], {"session/prompt": {"result": None}}, "stopped (None)"),
        ([], {"session/new": {"result": {}}}, "without an id"),
        ([], {"initialize": {"result": {"protocolVersion": 99}}}, "does not speak version 1"),
        ([{"method": "session/update", "params": {}}], {}, "does not fit the protocol"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_no_process(project, actor, deeds, answers, words):
    assert words in message(actor.play("split", deeds, answers))
    assert project.processes() == []


def test_the_model_is_chosen_where_the_agent_offers_a_choice(actor):
    assert "offers no choice of model" in message(actor.play("split", agent={"model": "large"}))

    offer = {"result": {"sessionId": "s", "configOptions": [{"id": "brain", "category": "model"}]}}
    assert actor.play("split", answers={"session/new": offer}, agent={"model": "large"})["verdict"] == "PASS"
    assert actor.heard()[-2]["params"] == {"sessionId": "s", "configId": "brain", "value": "large"}


@pytest.mark.parametrize(
    ("answers", "methods"),
    [
        ({}, ["session/new"]),
        ({"initialize": LOADS}, ["session/load"]),
        (
            {"initialize": LOADS, "session/load": {"error": {"code": -32002, "message": "Gone"}}},
            ["session/load", "session/new"],
        ),
    ],
    ids=["cannot load", "loads", "has lost it"],
)
def test_a_later_turn_loads_the_session_if_it_can_and_ignores_the_replay(project, actor, answers, methods):
    actor.play("plan", answers=answers)
    earlier = len(actor.heard())
    actor.plan([], answers, before={"session/load": [says({"answer": "an old answer"})]})

    question = project.json("ask", "last", "plan", "Why?", code=1)

    assert question["answer"] is None
    assert [m["method"] for m in actor.heard()[earlier + 1 : -2]] == methods


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"input": 100, "output": 10, "cachedRead": 40, "thought": 3, "total": 110}, Usage(100, 10)),
        ({"input": 55, "output": 10, "cachedRead": 40, "cachedWrite": 5, "total": 110}, Usage(100, 10)),
        ({"input": 60, "output": 7, "cachedRead": 40, "thought": 3, "total": 110}, Usage(100, 10)),
        ({"input": 100, "output": 7, "cachedRead": 40, "thought": 3, "total": 110}, Usage(100, 10)),
        ({"input": "100", "output": -1, "total": None}, Usage()),
    ],
)
def test_each_token_counts_once_whether_listed_among_the_others_or_beside_them(counts, expected):
    assert usage_of({f"{name}Tokens": count for name, count in counts.items()}, Dialect()) == expected


@pytest.mark.parametrize(
    ("command", "state"),
    [
        ("/opt/bin/gemini --acp", (".gemini",)),
        ("npx -y @google/gemini-cli@0.72.0 --acp", (".gemini",)),
        ("qwen --acp", (".qwen",)),
        ("mine --model gemini", ()),
    ],
)
def test_an_agent_is_known_by_its_program_alone(command, state):
    assert dialect_of(AgentSpec("it", "acp", command=tuple(command.split()))).state == state
