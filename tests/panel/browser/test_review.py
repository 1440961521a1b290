"""A formation's page, as the person who must decide uses it."""

import pytest
from playwright.sync_api import expect

import runner
from runner.panel.review import FILES_A_PIECE, LINES_A_PIECE
from runner.terminal import confinement

from support.browsing import after_a_refresh, button, fits_a_phone, press
from support.formations import lean
from support.gating import branch_off, commit
from support.parcels import BREAK, RESTATE, pull_request
from support.proof import FEE, SHOP, fee_test, shop_verifiers
from support.tools import unavailable

pytestmark = pytest.mark.slow

RED, GREEN = "rgb(179, 40, 30)", "rgb(26, 127, 55)"


def test_a_hold_shows_both_forms_of_the_test_and_is_approved_as_it_was_seen(project, panel, page, visit):
    pull_request(project, BREAK, RESTATE)
    held = project.apply()
    visit()
    verdict, finding = page.locator("#verdict"), page.locator(".finding")
    expect(verdict.locator("h2")).to_have_text("HOLD")
    expect(verdict).to_contain_text(f"{held.data['change']['commit'][:10]} on change")
    expect(verdict).to_contain_text("2 run")
    old, new = finding.locator(".removed"), finding.locator(".added")
    expect(old).to_have_text("    assert postage(21) == 2")
    expect(new).to_have_text("    assert postage(21) == 3")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    expect(finding).to_contain_text("assert 3 == 2")

    expect(page.locator(".file .path")).to_have_text(["tests/test_post.py", "post.py"])
    expect(page.locator(".patch > div:has(+ .at-line) code")).to_have_text("def test_heavy():")
    expect(page.locator(".patch .keyword").first).to_have_text("def")
    assert fits_a_phone(page)

    stale = panel.post(f"control?id={held.id}&action=approve&digest={'0' * 64}", 400)
    assert "no longer those that you saw" in stale["error"]
    page.get_by_label("Your note").fill("A new tariff")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press(page, "Approve")
    assert held.data["hold"]["digest"] in sent.value.url
    expect(verdict.locator("h2")).to_have_text("PASS")
    expect(verdict).to_contain_text("A new tariff")
    expect(page.locator("#decision")).to_have_count(0)


def test_work_that_was_sent_back_shows_only_its_net_change(project, page, visit):
    project.cue(
        {
            "modify": [{"run": "echo 1 > first.py"}, {"run": "rm first.py; echo 2 > second.py"}],
            "verifier/second": [{"set": {"verdict": "fail", "findings": ["a stray comma"]}}, {}],
        }
    )
    project.apply(project.formation())
    visit()
    expect(page.locator("#verdict")).to_contain_text("a stray comma")
    expect(page.locator(".seal")).to_have_css("background-color", RED)
    expect(page.locator(".file .path")).to_have_text(["first.py"])
    expect(button(page, "Resume")).to_be_visible()
    page.get_by_label("Your note").fill("Drop the comma")
    expect(button(page, "Resume without the note")).to_be_visible()
    press(page, "Send back")
    expect(page.locator(".seal")).to_have_css("background-color", GREEN)
    assert "Drop the comma" in project.requests(node="modify")[1]["brief"]
    expect(page.locator(".file .path")).to_have_text(["second.py"])
    expect(page.locator(".patch .added code")).to_have_text("2")
    expect(page.locator("#rounds")).to_contain_text("Drop the comma")


def test_an_early_failure_claims_nothing_about_what_came_after(project, page, visit):
    project.apply(lean(project, split="false"))
    visit()
    expect(page.locator("#rule-terminal .status")).to_have_text("broken")
    statuses = set(page.locator(".rules .status").all_inner_texts())
    assert statuses - {"off"} == {"broken", "not judged"}
    expect(page.locator("#attacks, #weights, #quotes, #changes, #rounds, #budget")).to_have_count(0)
    expect(button(page, "Send back")).to_have_count(0)  # no agent would read the note


def test_a_large_pull_request_is_fetched_piece_by_piece(project, page, visit):
    branch_off(project)
    small_files = {f"many/{number:03}.txt": "text\n" for number in range(FILES_A_PIECE) if number != 50}
    commit(
        project, {"large.txt": "line\n" * (LINES_A_PIECE + 5), "many/050.txt": "x" * 300_000} | small_files
    )
    assert project.apply().ok
    fetched = []
    page.on("request", lambda request: "/run/patch" in request.url and fetched.append(request.url))
    visit()
    expect(page.locator(".file")).to_have_count(FILES_A_PIECE)
    expect(page.locator(".file").nth(1).locator(".added code")).to_have_text("text")
    large = page.locator(".file").first
    assert large.locator(".added").count() == 0 and len(fetched) < FILES_A_PIECE / 4

    large.locator("summary").click()
    large.get_by_text("Show more: 6 lines left").click()
    expect(large.locator(".added")).to_have_count(LINES_A_PIECE + 5)
    large.locator(".added").nth(700).scroll_into_view_if_needed()
    page.mouse.click(600, large.locator("summary").bounding_box()["y"] + 10)
    expect(page.locator(".file").nth(1)).to_be_in_viewport()

    one_line = page.locator(".file", has_text="many/050.txt")
    assert one_line.get_attribute("open") is None
    one_line.locator("summary").click()
    expect(one_line.locator(".added")).to_be_visible()
    assert one_line.bounding_box()["height"] < 400
    page.get_by_text("Show more: 1 file left").click()
    expect(page.locator(".file")).to_have_count(FILES_A_PIECE + 1)
    after_a_refresh(page)
    assert page.locator(".file").count() == FILES_A_PIECE + 1


def test_proof_stands_in_the_diff_also_for_a_policy_in_a_subfolder(project, page, visit):
    if why := confinement.unavailable():
        unavailable(why)
    broken = "\n\ndef test_broken():\n    assert 1 == 2\n"
    for name, text in SHOP.items():
        project.write(f"app/{name}", text + broken * name.endswith("test_shop.py"))
    project.write("app/doc.yaml", {"extends": "builtin:pull-request", "verifiers": shop_verifiers()})
    project.commit_all()
    project.shell("git switch -qc change")
    tax, refund = "def tax(price):\n    return price + 4\n", "def refund(price):\n    return -price\n"
    code = f"{SHOP['shop.py']}{FEE}\n\n{tax}\n\n{refund}"
    tests = project.read("app/tests/test_shop.py") + fee_test("shop.fee(3)")
    commit(
        project,
        {
            "app/shop.py": code,
            "app/tests/test_shop.py": f"{tests}\n\ndef test_tax():\n    assert shop.tax(1) == 5\n",
        },
    )
    assert runner.apply("doc.yaml", cwd=project.workspace / "app", env=project.env).data["verdict"] == "HOLD"

    visit()
    expect(page.locator(".finding").first).to_contain_text("fails on the base too")
    expect(page.locator(".finding").first).to_contain_text("test_broken")
    expect(page.locator("#findings .fault .added")).to_have_text("    return weight * 2 + 1")
    shop = page.locator(".file", has_text="app/shop.py")
    shop.scroll_into_view_if_needed()
    expect(shop.locator("summary")).to_contain_text("1 of 3 proven")
    expect(shop.locator(".unit .status")).to_have_text(["vacuous", "proven", "untested"])
    expect(shop.locator(".unit + div code")).to_have_text(
        ["def fee(weight):", "def tax(price):", "def refund(price):"]
    )
    expect(shop.locator(".at-line .fault .added")).to_have_text("    return weight * 2 + 1")
    assert fits_a_phone(page)
