"""A task that goes through several rounds, and is sent back."""

from playwright.sync_api import expect

from support.browsing import press
from support.project import wait_until
from support.proof import shop_verifiers, write_shop
from support.tasks import do, with_policy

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
    expect(page.locator("#outdated")).to_contain_text("the later work is not shown. It changes later.txt.")
    expect(page.locator("#verdict")).to_contain_text("as last judged, before the run went on: 2 files")
    assert {address: "assert" in page.request.get(address).text() for address in seen} == seen
    visit("/runs")
    expect(page.locator("#runs .branch")).to_have_text(held.data["branch"])
