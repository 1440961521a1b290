"""A task that goes through several rounds, is sent back, and is followed up."""

import pytest
from playwright.sync_api import expect

import runner

from support import tasks
from support.browsing import confirmations, press
from support.project import wait_until
from support.proof import shop_verifiers, write_shop
from support.servers import ended
from support.tasks import do, with_policy

pytestmark = pytest.mark.slow

BREAK = "sed -i 's/sum(prices)/sum(prices) + 1/' shop.py"
WEAKEN = "sed -i 's/== 3/>= 3/' tests/test_shop.py"
RESTATE = "sed -i 's/>= 3/== 4/' tests/test_shop.py"


def test_each_round_keeps_its_cause_and_work_that_has_gone_on_is_labelled(project, page, visit):
    tries = [
        {"run": BREAK},
        {"run": WEAKEN},
        {"run": RESTATE, "set": {"findings": ["Each order costs one more now."]}},
        {"run": 'echo later > later.txt; touch "$TEST_NOTES/edited"', "hang": True},
    ]
    project.cue({"modify": tries})
    write_shop(project)
    held = do(with_policy(project, verifiers=shop_verifiers(proof=False)))
    visit()
    expect(page.locator("#rounds .status")).to_have_text(["fail", "hold", "hold"])
    first, second = page.locator("#round-1"), page.locator("#round-2")
    expect(first).to_contain_text("Tests: 1 run (1 failed)")
    second.locator("summary").click()
    expect(second.locator(".finding .added")).to_contain_text(">= 3")
    expect(page.locator("#reply")).to_contain_text("Each order costs one more now.")
    first.locator("summary").click()
    expect(first.locator(".log").first).to_contain_text("not ok 1 - test_total")

    # The file with the finding comes first. Without the finding, the same addresses give the same files.
    expect(page.locator(".file .path")).to_have_text(["tests/test_shop.py", "shop.py"])
    fetched = []
    page.on("request", lambda request: "/run/patch" in request.url and fetched.append(request.url))
    page.reload()
    expect(page.locator(".patch .added code")).to_contain_text(["== 4", "+ 1"])
    seen = {address: "assert" in page.request.get(address).text() for address in fetched}

    page.get_by_label("Your note").fill("Keep the old price")
    press(page, "Send back")
    wait_until((project.notes / "edited").exists)
    press(page, "Stop")
    expect(page.locator("#rounds .status")).to_have_text(["fail", "hold", "hold", "stopped"])
    expect(page.locator("#round-4")).to_contain_text("Keep the old price")
    expect(page.locator("#verdict")).to_contain_text(f"{held.data['branch']} still holds the work")
    expect(page.locator("#outdated")).to_contain_text("the later work is not shown. It changes later.txt.")
    expect(page.locator("#verdict")).to_contain_text("as last judged, before the run went on: 2 files")
    assert {address: "assert" in page.request.get(address).text() for address in seen} == seen
    visit("/runs")
    expect(page.locator("#runs .branch")).to_have_text(held.data["branch"])


def test_a_rejected_hold_that_is_sent_back_is_decided_again_and_then_followed_up(project, page, visit):
    reply = {"set": {"findings": ["The task asks for this word."]}}
    project.cue({"modify": [{"run": tasks.RESTATE}, reply, {"run": "echo greeting >> docs/first.md"}]})
    held = do(tasks.with_judged_tests(project), rounds=1)
    commit = held.data["worktree"]["commit"][:10]
    visit()
    asked, verdict = confirmations(page), page.locator("#verdict")
    press(page, "Reject")
    expect(verdict.locator("h2")).to_have_text("FAIL")
    assert asked == ["Reject this change? Its verdict becomes FAIL."]

    page.get_by_label("Your note").fill("Keep the old word")
    press(page, "Send back")
    expect(page.locator("#rounds .status")).to_have_text(["fail", "hold"])
    expect(page.locator("#round-1")).to_contain_text("rejected")
    expect(verdict).to_contain_text("The agent changed nothing, and says: The task asks for this word.")
    expect(verdict).to_contain_text(f"Branch{held.data['branch']}")
    expect(verdict).to_contain_text(commit)
    ended(project)

    press(page, "Approve")
    expect(verdict.locator("h2")).to_have_text("PASS")
    page.get_by_label("Your note").fill("Document it")
    press(page, "Send back")
    expect(page.locator("h1")).to_have_text("Document it")
    of_branch = page.locator("#follow-ups li")
    expect(of_branch.locator(".status")).to_have_text(["done", "done"])
    of_branch.get_by_role("link", name="Greet briefly").click()
    expect(of_branch.first).to_have_text(f"done Greet briefly this run {commit}")
    expect(of_branch.last).to_contain_text(project.status().data["worktree"]["commit"][:10])


def test_the_tasks_of_a_list_stand_together(project, page, visit):
    project.cue({"modify": {"run": f"case $INPUT_TASK in Hold) {tasks.RESTATE};; *) touch new;; esac"}})
    project.write("tasks.md", "- Hold\n- Pass\n")
    tasks.with_judged_tests(project)
    runner.do_list("tasks.md", agent="bot", quick=True, rounds=1, cwd=project.workspace, env=project.env)
    project.apply({"title": "Later", "steps": ["true"]})
    visit("/runs")
    expect(page.locator(".list-heading")).to_have_text("tasks.md 2 tasks begun: 1 awaiting approval, 1 done")
    expect(page.locator("#runs .wide a")).to_have_text(["Hold", "Pass", "Later"])
