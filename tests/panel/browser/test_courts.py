"""A court's page credits and blames the right office, and claims no more than it knows."""

import pytest
from playwright.sync_api import expect

from support.browsing import button, is_inside, press, status_of
from support.court import CHARGE, VETO, order
from support.project import wait_until
from support.servers import ended, turn_on

pytestmark = pytest.mark.slow


def test_missing_evidence_and_missing_usage_are_warnings(project, page, visit):
    project.cue({"war/report": {"set": {"evidence": ["src/greet.py", "proof.txt"]}}})
    project.apply(project.court(ministries=["war"], tokenBudget=1000))
    visit()
    expect(status_of(page, "treasury")).to_have_text("unreported")
    expect(page.locator("#card-war .badge")).to_have_text("missing evidence")
    expect(page.locator("#memorial .bad code")).to_have_text("proof.txt")
    page.locator("#card-war").click()
    warning = page.get_by_role("complementary").locator(".bad")
    expect(warning).to_have_text("This cited evidence does not exist: proof.txt")


def test_advice_counts_for_the_adviser(project, page, visit, monkeypatch):
    from runner.agents import command

    from support.court import Understudy

    monkeypatch.setattr(command, "connect", Understudy(project).connect)
    project.cue({"war/maps work": [{"hang": True, "tokens": 5}, {"tokens": 700}, {"tokens": 6}]})
    project.apply(project.court(ministries=["war"], bureaus=True, stallThreshold="20ms", maxStallRetry=0))
    visit()
    expect(page.locator("#card-chancellery")).to_contain_text("700 tok")
    expect(page.locator('[id="card-war/maps"]')).to_contain_text("· 11 tok")


def test_a_question_that_writes_during_a_run_fails_no_office(project, page, visit):
    turn_on(project)
    waits = 'until test -e "$TEST_ROOT/go"; do sleep 0.05; done'
    project.cue({"censor": {"run": waits}, "war question": {"run": "touch stray"}})
    run = project.apply(project.court(ministries=["war"]), detach=True).id
    wait_until(lambda: project.requests(node="censor"))
    visit("/run", id=run, open="war")
    page.get_by_label("Your question").fill("Why?")
    press(page, "Ask")
    expect(page.locator(".drawer .exchange")).to_contain_text(
        "The agent changed these files, but only in a copy"
    )
    (project.root / "go").touch()
    assert ended(project).status == "done"
    assert not project.exists("stray")


def test_a_file_that_is_saved_during_a_question_is_blamed_on_nobody(project, page, visit):
    turn_on(project)
    project.cue({"war question": {"run": "until test -e saved; do sleep 0.05; done"}})
    visit("/run", id=project.apply(project.court(ministries=["war"])).id, open="war")
    page.get_by_label("Your question").fill("Why?")
    press(page, "Ask")
    wait_until(lambda: project.requests(turn="question"))
    project.write("saved", "")
    expect(page.locator(".drawer .exchange .busy")).to_have_text(
        "The agent, you or another program changed these files during the question: saved"
    )


def test_a_review_shows_its_verdict_and_a_veto_its_reason(project, page, visit):
    finding = {"severity": "blocking", "file": "src/greet.py", "line": 1, "text": "An empty name crashes it."}
    project.cue(
        {
            "memorial": {"set": {"verdict": "approve"}},
            "reconcile": {"set": {"verdict": "request_changes", "findings": [finding]}},
        }
    )
    assert project.apply(project.court(ministries=["war"], verdict=True)).status == "done"
    visit()
    expect(page.locator(".seal b")).to_have_text("Changes requested")
    expect(page.locator("#verdict .finding")).to_have_text(
        "blocking src/greet.py:1 An empty name crashes it."
    )
    visit("/runs")
    expect(page.locator("#runs .status")).to_have_text(["done", "changes requested"])
    expect(page.locator("#runs .cause")).to_have_text("Blocking: An empty name crashes it.")

    project.cue({"review": VETO})
    project.apply(project.court(reviewRounds=1))
    visit()
    expect(page.locator(".seal b")).to_have_text("Vetoed")
    expect(page.locator("#vetoes blockquote")).to_have_text("order 1 cannot be checked")


def test_a_failed_court_has_no_seal_and_badges_stay_on_their_card(project, page, visit):
    project.cue(
        {
            "war/report": {"set": {"evidence": ["none.txt"]}},
            "censor": {"set": {"impeachments": [CHARGE]}},
            "reconcile": {"exit": 1},
        }
    )
    orders = [order("war", "false"), order("works")]
    assert project.apply(project.court(orders=orders, failOnImpeachment=True)).status == "failed"
    visit()
    expect(page.locator(".seal")).to_have_count(0)
    card = page.locator("#card-war")
    expect(card.locator(".badge")).to_have_count(3)
    for width in (1440, 360):
        page.set_viewport_size({"width": width, "height": 900})
        assert all(is_inside(badge, card) for badge in card.locator(".badge").all())


def test_one_spent_quota_leaves_a_plain_resume_and_a_dismissed_court_has_no_seal(project, page, visit):
    turn_on(project)
    project.cue({"war/assign": {"tokens": 30}, "works/assign": [{"hang": True}, {"hang": True}]})
    limits = {"quotas": {"war": 20, "works": 500}, "redlines": {"_default": 10}}
    run = project.apply(project.court(bureaus=True, **limits), detach=True).id
    wait_until(lambda: project.requests(node="works/assign"))
    visit("/run", id=run)
    expect(page.locator("#budget").get_by_text("red line at 10 left")).to_have_count(2)
    page.get_by_text("Change the limits").click()
    page.get_by_label("Works: red line").fill("0")
    press(page, "Set limits")
    expect(page.locator("#budget").get_by_text("red line at 10 left")).to_have_count(1)

    press(page, "Stop")
    expect(button(page, "Raise and resume")).to_be_visible()
    press(page, "Resume")
    wait_until(lambda: len(project.requests(node="works/assign")) == 2)
    expect(page.locator(".seal b")).to_have_text("Orders approved")
    expect(page.locator("#budget").get_by_text("red line at 10 left")).to_have_count(1)
    press(page, "Dismiss")
    expect(page.locator("#run-status")).to_have_text("dismissed")
    expect(page.locator(".seal")).to_have_count(0)
