"""The master switch, which nothing may get around, and the background process of MCP and the panel."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from runner.model.errors import Refused
from runner.service.runs import control, power
from runner.service.runs.background import detach, detach_apply
from runner.service.runs.loader import load

from support.project import RUNNER, wait_until
from support.servers import ended, turn_on


def detach_as_mcp(project):
    origin = load(project.caller, "doc.yaml").origin
    return detach_apply(replace(project.caller, server="mcp"), origin, None)


def test_it_is_off_at_first_and_whenever_its_file_is_unreadable(project):
    assert project.command("power").stdout == "off\n"
    assert project.command("power", "on").stdout == "on\n"
    file = project.home / "power.json"
    for content in (b"", b"\xff", b"[]", b"true", b"{}", b'{"on": 1}', b'{"on": "true"}'):
        file.write_bytes(content)
        assert not power.is_on(project.caller.home)
    file.unlink()
    file.mkdir()
    assert not power.is_on(project.caller.home)


def test_no_tool_gets_a_court_going_while_it_is_off(project, call):
    project.cue({"war/report": {"exit": 1}})
    partial = project.apply(project.court()).id  # an explicit act needs no switch
    asked = len(project.requests())
    for tool, arguments, expected in (
        ("court_hold", project.court(), "runner power on"),
        ("court_hold", {"file": "doc.yaml"}, "runner power on"),
        ("court_control", {"action": "resume", "id": partial}, "runner power on"),
        ("court_control", {"action": "reopen", "id": partial}, "runner power on"),
    ):
        assert expected in call.refusal(tool, **arguments)
    for tool in ("arch_run", "arch_flow"):
        for arguments in (
            project.court(),
            {"file": "doc.yaml"},
            {"extends": "doc.yaml"},
            {"resumeFlowId": partial},
        ):
            assert "is a court" in call.refusal(tool, **arguments)
    assert call("court_status", id=partial)["status"] == "partial"
    assert (len(project.requests()), len(call("arch_status")["runs"])) == (asked, 1)


def test_the_background_process_checks_what_it_really_loaded(project):
    project.write("doc.yaml", project.court())
    with pytest.raises(Refused, match="runner power on"):
        detach_as_mcp(project)
    assert not list(project.home.glob("runs/*"))


def test_a_court_that_is_starting_as_the_switch_goes_off_stops_itself(project):
    turn_on(project)
    project.cue({"triage": {"hang": True}})
    project.write("doc.yaml", project.court())
    with ThreadPoolExecutor() as threads, project.caller.home.claims():  # which the run has to wait for
        starting = threads.submit(detach_as_mcp, project)
        wait_until(lambda: list(project.home.glob("runs/*")))
        assert power.switch(project.caller, False) == []
    assert ended(project, starting.result()).data["reason"] == "the master switch was turned off"


def test_approval_cannot_be_reached(project, call):
    turn_on(project)
    run = project.apply(project.court(rescript="human")).id
    assert "'approve' is not one of" in call.refusal("court_control", action="approve", id=run)
    assert "unexpected" in call.refusal("court_control", action="resume", id=run, approved=True)
    assert "waiting for a ruling" in call.refusal("court_control", action="resume", id=run)
    assert "is a court" in call.refusal("arch_flow", resumeFlowId=run, approved=True)
    with pytest.raises(Refused, match="only a person"):
        detach(replace(project.caller, server="mcp"), "resume", run=run, approved=True)
    assert project.status(run).status == "awaiting_approval"


def test_a_step_that_calls_the_runner_is_still_behind_the_door(project, call):
    run = project.apply(project.court(rescript="human")).id
    steps = [f"{shlex.join(RUNNER)} {command}" for command in (f"approve {run}", "apply doc.yaml")]
    approving, applying = call("arch_run", steps=steps, stopOnFail=False)["steps"]
    assert "only a person" in approving["output"] and "runner power on" in applying["output"]
    assert project.status(run).status == "awaiting_approval"


def test_turning_it_off_spares_what_is_not_a_court(project, call):
    turn_on(project)
    project.cue({"triage": {"hang": True}})
    court = call("court_hold", **project.court(), background=True)["id"]
    pipeline = call("arch_run", steps=["sleep 600"], waitMs=0)["id"]
    assert call("court_control", action="power", on=False) == {"on": False, "stopped": [court]}
    assert call("arch_stop", all=True) == {"runs": [{"id": pipeline, "status": "stopped"}]}


def test_a_detached_run_is_found_at_once_and_ignores_a_folder_named_runner(project):
    project.write("runner/__init__.py", "raise SystemExit(9)")
    project.write("doc.yaml", {"steps": ["sleep 600"]})
    run = project.json("apply", "doc.yaml", "--detach")["id"]
    assert project.status(run).status == "running"
    with pytest.raises(Refused, match="another process"):
        detach(project.caller, "resume", run=run)
    assert control.stop(project.caller, run).status == "stopped"
