"""Finding a run, and staying in the same place while the page lives on."""

import shutil

import pytest
from playwright.sync_api import expect

import runner

from support.browsing import after_a_refresh, is_at_end
from support.formations import lean
from support.project import wait_until
from support.servers import serving

pytestmark = pytest.mark.slow


def test_runs_are_searched_and_filtered_and_those_that_wait_come_first(project, page, visit):
    project.apply(project.court(title="Waits", rescript="human"))
    project.write("other/README", "")
    project.apply({"title": "Deploy the shop", "cwd": "other", "steps": ["false"]})
    folder = project.apply({"title": "Deploy the docs", "steps": ["true"]}).folder
    (shutil.copytree(folder, folder.with_name("2001")) / "state.json").write_text("")
    visit("/runs")
    titles = page.locator("#runs .wide a")
    expect(titles).to_have_text(
        ["Waits", "Deploy the docs", "Deploy the shop", "Its state.json cannot be read"]
    )
    expect(page.locator("#runs .project")).to_have_text(["workspace", "workspace", "other", ""])

    page.get_by_label("Search").fill("DEPLOY the")
    expect(titles).to_have_text(["Deploy the docs", "Deploy the shop"])
    page.get_by_label("Project").select_option(label="other")
    expect(titles).to_have_text(["Deploy the shop"])
    page.reload()
    expect(titles).to_have_text(["Deploy the shop"])
    expect(page.get_by_label("Search")).to_have_value("DEPLOY the")
    page.get_by_label("Status").select_option("done")
    expect(page.locator("#runs")).to_contain_text("No run matches")

    visit("/runs", status="damaged")
    assert page.url.endswith("/runs?status=damaged")
    titles.click()
    expect(page.locator("h1")).to_have_text("Deploy the docs")  # from its journal


def test_now_follows_new_runs_and_back_closes_a_drawer(project, page, visit):
    project.apply(project.court(title="First", rescript="human"))
    visit()
    page.locator("#card-triage").click()
    expect(page.get_by_role("complementary")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("complementary")).to_have_count(0)

    project.apply(project.court(title="Second", rescript="human"))
    after_a_refresh(page)
    expect(page.locator("h1")).to_have_text("Second")
    # A note is about the run that it was begun for.
    page.get_by_label("Your note").fill("About the second")
    project.apply({"title": "Third", "steps": ["true"]})
    after_a_refresh(page)
    assert page.locator("h1").inner_text() == "Second"


def test_now_stays_with_a_court_that_begins_to_wait(project, page, visit):
    project.cue({"review": {"run": 'until test -e "$TEST_ROOT/go"; do sleep 0.05; done'}})
    project.apply(project.court(title="Court", rescript="human"), detach=True)
    wait_until(lambda: project.requests(role="review"))
    project.write("../elsewhere/doc.yaml", {"title": "Pipeline", "steps": ["true"]})
    runner.apply("doc.yaml", cwd=project.root / "elsewhere", env=project.env)
    visit()
    expect(page.locator("h1")).to_have_text("Court")
    (project.root / "go").touch()
    expect(page.locator("#approval")).to_be_visible()

    page.reload()
    expect(page.locator("h1")).to_have_text("Pipeline")
    expect(page.locator("#also-waiting")).to_have_text("Waiting for you: Court")


def test_a_repository_is_one_project_and_runs_are_found_by_branch_cause_and_commit(project, page, visit):
    project.write("app/doc.yaml", {"title": "In a subfolder", "steps": ["exit 7"]})
    project.write("doc.yaml", lean(project, title="Gate", modify="echo 1 > n"))
    project.commit_all()
    project.shell("git worktree add -qb linked-topic ../linked")
    for folder in (project.workspace / "app", project.root / "linked"):
        runner.apply("doc.yaml", cwd=folder, env=project.env)
    made = project.json("apply", "doc.yaml", "--branch", "made-here")["worktree"]["commit"]

    visit("/runs")
    expect(page.get_by_label("Project").locator("option")).to_have_text(["All projects", "workspace"])
    page.get_by_label("Project").select_option(label="workspace")
    branches = page.locator("#runs .branch")
    expect(branches).to_have_text(["made-here", "linked-topic", "main"])
    for words, branch in (
        ("LINKED-TOPIC", "linked-topic"),
        (made[:7], "made-here"),
        ("exited with 7", "main"),
    ):
        page.get_by_label("Search").fill(words)
        expect(branches).to_have_text([branch])


def test_a_tab_recovers_after_a_restart_of_the_panel(project, context, page):
    with serving(project) as first:
        page.goto(first.address)
    after_a_refresh(page)
    notice = page.get_by_role("alert")
    expect(notice).to_contain_text("does not answer")
    with serving(project, port=first.port) as second:
        expect(notice).to_contain_text("was restarted")
        project.apply({"title": "Afterwards", "steps": ["true"]})
        context.request.get(second.address)
        expect(page.locator("h1")).to_have_text("Afterwards")
        expect(notice).to_be_hidden()


def test_a_live_log_follows_its_end_until_it_is_scrolled_back(project, page, visit):
    waits = "seq 3000; until test -e go; do sleep 0.05; done; seq 3001 6000"
    project.apply(
        {"steps": [waits, "echo next-$((1+1)); until test -e end; do sleep 0.05; done"]}, detach=True
    )
    visit()
    log = page.locator(".log")
    expect(log).to_contain_text("2999\n3000")
    assert is_at_end(log)
    log.evaluate("log => log.scrollTop = 500")
    seen = log.inner_text()
    expect(page.get_by_text("Paused")).to_be_visible()

    project.write("go", "")
    expect(page.locator(".steps .status")).to_have_text(["done", "running"])
    assert (log.inner_text(), log.evaluate("log => log.scrollTop")) == (seen, 500)
    log.evaluate("log => log.scrollTop = log.scrollHeight")
    expect(log).to_contain_text("5999\n6000")
    page.get_by_role("link", name="Follow the run").click()
    expect(log).to_contain_text("next-2")


def test_a_long_log_opens_at_its_failure_and_a_late_step_comes_into_view(project, panel, page, visit):
    fails = "echo first-$((1+1)); seq 5000; echo the-cause-$((6*7)); false"
    run = project.apply({"terminal": "process", "steps": [*(f": {number}" for number in range(59)), fails]})
    visit()
    log = page.locator(".log")
    assert is_at_end(log) and "the-cause-42" in log.inner_text()
    expect(page.get_by_text("Only the end is shown.")).to_be_visible()
    expect(page.locator(".steps [aria-current]")).to_be_in_viewport()
    assert "first-2" in panel.get(page.get_by_role("link", name="Whole log").get_attribute("href")).text

    for width, number in ((1440, 44), (360, 30)):
        page.set_viewport_size({"width": width, "height": 740})
        page.locator(".steps a").nth(number).click()
        expect(log).to_contain_text(f": {number}")
        expect(log).to_be_in_viewport(ratio=0.9)

    steps = [*(f"seq {number} 100" for number in range(5)), fails, "seq 200"]
    run = project.apply(project.formation(split={"steps": steps}))
    visit("/run", id=run.id, open="split")
    failed = page.locator(".drawer .failed")
    expect(failed.locator(".log")).to_be_in_viewport(ratio=0.9)
    expect(failed).to_contain_text("Only the end is shown.")
    assert is_at_end(failed.locator(".log"))

    page.get_by_role("link", name="As text").press("Shift+Tab")
    expect(page.get_by_role("button", name="Ask")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="As text")).to_be_focused()
