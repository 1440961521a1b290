"""A formation's page, as the person who must decide uses it."""

from playwright.sync_api import expect

from runner.panel.review import FILES_A_PIECE, LINES_A_PIECE

from support.browsing import after_a_refresh, button, fits_a_phone, press
from support.formations import ACTOR, lean
from support.gating import branch_off, commit
from support.parcels import BREAK, RESTATE, pull_request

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
    page.get_by_label("Your note").fill("Drop the comma")
    press(page, "Send back")
    expect(page.locator(".seal")).to_have_css("background-color", GREEN)
    assert "Drop the comma" in project.requests(node="modify")[1]["brief"]
    expect(page.locator(".file .path")).to_have_text(["second.py"])
    expect(page.locator(".patch .added code")).to_have_text("2")
    expect(page.locator("#notes")).to_contain_text("Drop the comma")


def test_each_round_is_listed(project, page, visit):
    project.cue({"modify": [{"run": "echo 1 > n"}, {"run": "echo 2 > n"}]})
    project.apply(lean(project, modify=ACTOR, work="grep 2 n", rounds=2))
    visit()
    expect(page.locator("#rounds .status")).to_have_text(["fail", "pass"])
    expect(page.locator("#rounds li").first).to_contain_text("grep 2 n")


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
    small = {f"many/{number:03}.txt": "text\n" for number in range(FILES_A_PIECE)}
    commit(project, {"large.txt": "line\n" * (LINES_A_PIECE + 5)} | small)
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
    large.locator("summary").click()
    page.get_by_text("Show more: 1 file left").click()
    expect(page.locator(".file")).to_have_count(FILES_A_PIECE + 1)
    after_a_refresh(page)
    assert page.locator(".file").count() == FILES_A_PIECE + 1
