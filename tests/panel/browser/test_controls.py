"""A button does what the person meant, and the page says beforehand what that will be."""

import os
import signal

from playwright.sync_api import expect

from support.browsing import after_a_refresh, button, press
from support.court import order
from support.project import wait_until
from support.servers import ended, turn_on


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

    page.get_by_role("switch").click()
    expect(button(page, "Approve")).to_be_disabled()
    press(page, "Reject")
    expect(page.locator("#run-status")).to_have_text("rejected")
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
