"""Every view, from start to end."""

import shlex

import pytest
from playwright.sync_api import expect

from support.browsing import after_a_refresh, fits_a_phone, press, status_of
from support.project import wait_until
from support.servers import ended

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)></pre></p><script>document.title='run'</script>\"'"


def test_a_court_is_watched_questioned_approved_stopped_and_resumed(project, panel, page):
    project.cue(
        {
            "war/report": {"set": {"report": f"The tests pass. {MARKUP}"}, "tokens": 1500},
            "works/report": [{"hang": True}, {}],
            "war question": [{"set": {"answer": f"Because. {MARKUP}"}}, {"hang": True}],
        }
    )
    page.goto(panel.address)
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
    assert panel.token not in page.url

    run = project.apply(project.court(rescript="human", title=MARKUP)).id
    status = page.locator("#run-status")
    expect(status).to_have_text("awaiting approval")
    expect(page.locator("#approval")).to_contain_text("the part of works")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    page.get_by_role("switch").click()
    page.get_by_label("Your note").fill("Mind the tests")
    press(page, "Approve")

    expect(status_of(page, "works")).to_have_text("running")
    expect(status_of(page, "works")).to_have_css("color", "rgb(227, 179, 65)")
    expect(status_of(page, "rites")).to_have_text("idle")
    expect(page.locator("#card-war")).to_contain_text("1.5k tok")
    expect(page.locator(".seal")).to_contain_text("Orders approved")
    assert "Mind the tests" in project.requests(node="war/report")[0]["brief"]
    offices = page.locator(".ministries .card")
    expect(offices).to_have_count(30)
    assert all(0 < card.bounding_box()["y"] < 840 for card in offices.all())

    # By keyboard alone.
    page.locator("#card-war").press("Enter")
    drawer, question = page.get_by_role("complementary"), page.get_by_label("Your question")
    expect(drawer).to_be_focused()
    expect(drawer).to_contain_text(f"The tests pass. {MARKUP}")
    question.press_sequentially("Why")
    # What is being typed outlasts the refreshes.
    after_a_refresh(page)
    page.keyboard.type(" so?\n")
    expect(drawer.locator(".answer")).to_have_text(f"Because. {MARKUP}")
    assert project.requests(turn="question")[0]["input"]["question"] == "Why so?"

    question.fill("And then?")
    press(page, "Ask")
    wait_until(lambda: len(project.requests(turn="question")) == 2)
    press(page, "Stop the answer")
    expect(drawer).to_contain_text("No answer: it was stopped")
    page.keyboard.press("Escape")
    expect(drawer).to_have_count(0)
    expect(page.locator("#card-war")).to_be_focused()

    page.get_by_text("Change the limits").click()
    page.get_by_label("Whole run: limit").fill("9000")
    page.get_by_label("Whole run: red line").fill("8000")
    press(page, "Set limits")
    expect(page.locator("#budget")).to_contain_text("1,500 of 9,000")
    expect(page.locator("#card-treasury")).to_contain_text("past the red line")

    press(page, "Stop")
    expect(status).to_have_text("stopped")
    expect(status_of(page, "works")).to_have_text("stopped")
    press(page, "Resume")
    expect(status).to_have_text("done")
    expect(page.locator("#memorial")).to_contain_text("words of reconcile")
    assert ended(project, run).ok
    assert len(project.requests(node="war/report")) == 1

    press(page, "Reopen")
    expect(status).to_have_text("awaiting approval")
    assert run not in page.url
    press(page, "Dismiss")
    expect(status).to_have_text("dismissed")
    expect(page.locator(".seal")).to_have_count(0)  # the chancellery approved, but no person did
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)

    # What was said and done can be found again.
    reopened = project.status().id
    page.locator(".reason", has_text="This court reopens").get_by_role("link", name=run).click()
    expect(page.locator(".reason", has_text="was reopened as")).to_contain_text(reopened)
    expect(page.locator("#ruling")).to_have_text("A person approved the orders: Mind the tests")
    expect(page.locator("#questions .exchange").first).to_contain_text("Asked of war on 20")
    expect(page.locator("#questions .answer")).to_have_text(f"Because. {MARKUP}")


def test_every_view_fits_a_phone(project, page, visit):
    court = project.apply(project.court(title="x" * 300, rescript="human")).id
    pipeline = project.apply({"steps": [f"echo {'y' * 300}; false"]}).id
    for query in ({"id": court}, {"id": court, "open": "all"}, {"id": pipeline}):
        visit("/run", **query)
        assert fits_a_phone(page), query
    for path in ("/runs", "/figures", "/roster", "/templates"):
        visit(path)
        assert fits_a_phone(page), path


def test_a_templates_command_is_refused_until_its_placeholder_is_filled_in(project, page, visit):
    visit("/templates")
    expect(page.locator(".template")).to_have_count(9)
    page.locator(".template", has_text="builtin:feature").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert command[:3] == ["runner", "apply", "builtin:feature"]
    project.env["PATH"] = ""  # so that no agent can start, whatever happens
    assert "is still the placeholder" in project.command(*command[1:], code=2).stderr
