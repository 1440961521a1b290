"""A button does what the person meant, and the page says beforehand what that will be."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from runner.model.duration import format_duration
from runner.model.events import Resumed
from runner.service.runs.ask import questions

from support.browsing import after_a_refresh, button, confirmations, press
from support.court import order
from support.project import wait_until
from support.servers import ended, serving, turn_on

pytestmark = pytest.mark.slow


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_orders_show_their_commands_and_only_a_button_rules_on_them(project, page, visit):
    offices = {"censorate": {"steps": ["echo closing"]}, "works": {"steps": ["echo never"]}}
    project.apply(project.court(rescript="human", orders=[order("war", "rm -r build")], offices=offices))
    turn_on(project)
    visit()
    expect(page.locator("#approval pre")).to_have_text(["rm -r build", "echo closing"])

    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.get_by_label("Your note").press_sequentially("No\n")
    after_a_refresh(page)
    assert posts == []

    page.context.set_offline(True)
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("this page is not live")
    page.context.set_offline(False)
    after_a_refresh(page)
    expect(page.get_by_role("alert")).to_have_text(re.compile("^“Approve” got no answer.*try again.$"))

    page.get_by_role("switch").click()
    expect(button(page, "Approve")).to_be_disabled()
    project.write("doc.yaml", "no longer a document")
    asked = confirmations(page)
    press(page, "Reject")
    expect(page.locator("#run-status")).to_have_text("rejected")
    assert asked == ["Reject these orders? That ends the court."]
    expect(page.locator("#ruling")).to_have_text("A person rejected the orders: No")
    assert not project.requests(role="ministry")


def test_a_second_click_presses_no_button_that_took_the_place_of_the_first(project, page, visit):
    project.cue({"split": {"hang": True}, "split question": {"hang": True}})
    run = project.apply(project.formation(), detach=True).id
    wait_until(lambda: project.requests(node="split"))
    page.clock.install()
    visit("/run", id=run)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)  # the two clicks come at the same instant
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    press(page, "Stop")
    expect(page.locator("#run-status")).to_have_text("stopped")
    page.mouse.click(*centre(button(page, "Resume")))

    page.locator("#card-split").click()
    page.get_by_label("Your question").fill("Why?")
    ask = centre(button(page, "Ask"))
    page.mouse.click(*ask)
    expect(button(page, "Stop the answer")).to_be_visible()
    page.mouse.click(*ask)
    after_a_refresh(page)
    assert len(posts) == 2
    press(page, "Stop the answer")
    expect(page.get_by_role("complementary")).to_contain_text("No answer: it was stopped")
    assert project.status().status == "stopped"


def test_resume_warns_of_another_environment(project, page, visit):
    document = {"steps": ['test "$TARGET" = production']}
    same = project.apply(document).id
    project.env |= {"TARGET": "staging", "SHLVL": "7"}
    other = project.apply(document)
    visit("/run", id=same)
    expect(button(page, "Resume")).to_be_visible()
    expect(page.locator("#environment")).to_have_count(0)
    visit("/run", id=other.id)
    expect(page.locator("#continue #environment code")).to_have_text(["TARGET", f"runner resume {other.id}"])
    assert not any(b"staging" in path.read_bytes() for path in project.home.rglob("*") if path.is_file())


def test_a_spent_budget_or_quota_must_be_raised_and_its_alert_is_then_history(project, page, visit):
    turn_on(project)
    project.cue({"review": {"tokens": 85}, "war/steps": {}, "war/assign": {"tokens": 30}})
    project.apply(project.court(ministries=["war"], bureaus=True, tokenBudget=100, quotas={"war": 20}))
    visit()
    expect(page.locator("#budget p.bad")).to_contain_text("85 of the budget of 100 tokens")
    expect(button(page, "Resume")).to_have_count(0)
    page.get_by_label("The run has used 115 tokens of 100").fill("1000")
    page.get_by_label("War has used 30 tokens of 20").fill("500")
    press(page, "Raise and resume")
    expect(page.locator("#run-status")).to_have_text("done")
    assert ended(project).data["treasury"]["quotas"] == {"war": 500}
    expect(page.locator("#budget .bad, #activity .bad")).to_have_count(0)
    expect(page.locator("#activity")).to_contain_text("are used (the limit has changed since)")


def test_an_interrupted_run_shows_its_real_time_and_what_is_left_can_be_ended(project, page, visit):
    project.write("doc.yaml", {"terminal": "process", "steps": ["touch begun; exec sleep 600"]})
    process = project.start("apply", "doc.yaml")
    wait_until(lambda: project.exists("begun"))
    folder = project.caller.run("last")
    wait_until(lambda: folder.last_beat() > folder.state().events[-1].at + 1)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()

    visit("/runs")
    expect(page.locator("#runs td.number").first).not_to_contain_text("ms")
    visit()
    expect(page.locator("#interrupted")).to_contain_text("the runner's process died")
    expect(page.locator(".steps .status")).to_have_text("interrupted")
    for time in ("#elapsed", ".steps .number"):
        expect(page.locator(time)).not_to_contain_text("ms")
    assert project.processes("sleep")
    press(page, "End what is left")
    expect(page.get_by_role("alert")).to_have_text("No process of this run is left.")
    assert project.processes("sleep") == []


def test_a_killed_court_keeps_the_time_of_its_work_and_no_more(project, page, visit):
    turn_on(project)
    project.cue({"triage": [{"hang": True}, {"exit": 1}]})
    project.write("doc.yaml", project.court())
    process = project.start("apply", "doc.yaml")
    wait_until(lambda: project.requests())
    folder = project.caller.run("last")
    wait_until(lambda: folder.last_beat() > folder.state().events[-1].at + 1)
    process.kill()
    process.wait()
    worked = folder.last_beat() - folder.state().started.at

    visit()
    first_try = page.locator("#timeline .number").first
    before = first_try.inner_text()
    assert "ms" not in before
    press(page, "Resume")
    expect(page.locator("#run-status")).to_have_text("failed")
    expect(first_try).to_have_text(before)
    result = ended(project)
    resumed = result.state.ended.at - result.state.last(Resumed).at
    assert result.data["durationMs"] == pytest.approx((worked + resumed) * 1000, abs=2)
    expect(page.locator("#elapsed")).to_have_text(format_duration(result.data["durationMs"] / 1000))


def test_closing_the_panels_terminal_ends_a_question(project, page):
    project.cue({"split": {"exit": 1}, "split question": {"hang": True}})
    run = project.apply(project.formation()).id
    with serving(project, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as panel:
        page.goto(f"{panel.origin}/run?id={run}&open=split&token={panel.token}")
        page.get_by_label("Your question").fill("Why?")
        press(page, "Ask")
        expect(button(page, "Stop the answer")).to_be_visible()
        wait_until(lambda: project.requests(turn="question"))
        panel.process.send_signal(signal.SIGHUP)
        panel.process.wait()
    assert project.processes() == []
    expect(page.locator("#pending").get_by_text("If it was closed, that ended this answer")).to_be_visible()
    expect(page.get_by_text("answering")).to_be_hidden()
    assert [each["error"] for each in questions(project.caller.run(run))] == ["the panel was closed"]
