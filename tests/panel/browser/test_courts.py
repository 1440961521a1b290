"""A court's page credits and blames the right office, and claims no more than it knows."""

from playwright.sync_api import expect

from support.browsing import press, status_of
from support.project import wait_until
from support.servers import ended, turn_on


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
