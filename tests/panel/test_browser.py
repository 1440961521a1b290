"""Headless Chromium, driving the panel as a person would."""

import pytest
from playwright.sync_api import expect, sync_playwright

from support.project import wait_until
from support.servers import ended, turn_on
from support.tools import require

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
MARKUP = "<img src=x onerror=alert(1)></pre></p><script>document.title='run'</script>\"'"


@pytest.fixture
def page(panel):
    """It fails the test on a console error, and on any request that leaves the panel."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=FLAGS)
        page, faults = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce"), []
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(panel.origin) or faults.append(request.url))
        page.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog)
        )
        yield page
        browser.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def status_of(page, office):
    return page.locator(f'[id="card-{office}"] .status')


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
    page.get_by_label("A note for the ministries").fill("Mind the tests")
    press(page, "Approve")

    expect(status_of(page, "works")).to_have_text("running")
    expect(status_of(page, "works")).to_have_css("color", "rgb(227, 179, 65)")
    expect(status_of(page, "rites")).to_have_text("idle")
    expect(page.locator("#card-war")).to_contain_text("1.5k tok")
    expect(page.locator(".seal")).to_contain_text("Approved")
    assert "Mind the tests" in project.requests(node="war/report")[0]["brief"]
    offices = page.locator(".ministries .card")
    expect(offices).to_have_count(30)
    assert all(0 < card.bounding_box()["y"] < 840 for card in offices.all())

    # By keyboard alone.
    page.locator("#card-war").press("Enter")
    dossier, question = page.get_by_role("complementary"), page.get_by_label("Your question")
    expect(dossier).to_be_focused()
    expect(dossier).to_contain_text(f"The tests pass. {MARKUP}")
    question.press_sequentially("Why")
    # What is being typed outlasts the refreshes.
    for _ in range(2):
        page.wait_for_event("requestfinished")
    page.keyboard.type(" so?\n")
    expect(dossier.locator(".answer")).to_have_text(f"Because. {MARKUP}")
    assert project.requests(turn="question")[0]["input"]["question"] == "Why so?"

    question.fill("And then?")
    press(page, "Ask")
    wait_until(lambda: len(project.requests(turn="question")) == 2)
    press(page, "Stop the answer")
    expect(dossier).to_contain_text("No answer: it was stopped")
    page.keyboard.press("Escape")
    expect(dossier).to_have_count(0)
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
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)


def test_the_other_views_are_live_and_fit_a_narrow_window(project, panel, page):
    turn_on(project)
    project.cue({"verifier/second": [{"set": {"verdict": "fail", "findings": ["a stray comma"]}}, {}]})
    court, formation = project.apply(project.court(title="x" * 300)).id, project.apply(project.formation()).id
    page.goto(panel.address)
    expect(page.locator("#gate li", has_text="a stray comma").locator(".status")).to_have_text("broken")
    expect(status_of(page, "gate")).to_have_css("color", "rgb(248, 81, 73)")
    page.get_by_label("The role to run again").select_option("modify")
    page.get_by_label("What to change").fill("Drop the comma")
    press(page, "Send back")
    expect(page.locator(".seal")).to_contain_text("Pass")
    assert "Drop the comma" in project.requests(node="modify")[1]["brief"]

    waits = "seq 300; until test -e go; do sleep 0.05; done; echo released-$((6*7))"
    pipeline = project.apply({"steps": ["echo early-$((1+1))", waits]}, detach=True).id
    page.goto(f"{panel.origin}/run?id={pipeline}")
    log = page.locator("#log")
    expect(log).to_contain_text("299\n300")
    project.write("go", "")
    expect(log).to_contain_text("released-42")
    assert log.evaluate("log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2")
    page.locator(".steps a").first.click()
    expect(log).to_contain_text("early-2")

    page.set_viewport_size({"width": 380, "height": 800})
    runs = [f"run?id={each}" for each in (court, formation, pipeline, f"{court}&open=all")]
    for view in (*runs, "runs", "figures", "roster", "templates"):
        page.goto(f"{panel.origin}/{view}")
        assert page.evaluate("document.documentElement.scrollWidth") == 380, view

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    expect(page.locator(".template")).to_have_count(9)
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert (
        page.evaluate("navigator.clipboard.readText()") == "runner apply builtin:health-check --agent claude"
    )
