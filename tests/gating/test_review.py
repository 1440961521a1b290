"""What a reviewer reads first, in the terminal, in memorial.md and in the reports for other programs."""

import re
from xml.etree import ElementTree

from runner.reports.junit import junit
from runner.reports.sarif import sarif

from support.gating import branch_off, commit
from support.parcels import BREAK, DROP_THE_TEST, REPAIR, RESTATE, pull_request, task
from support.report_files import cases, results

SCREEN = 45


def in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    return positions == sorted(positions)


def first_screen(result):
    return "\n".join((result.folder / "memorial.md").read_text().splitlines()[:SCREEN])


def test_a_fail_names_the_test_and_its_message_before_any_role(project):
    pull_request(project, BREAK)
    printed = project.command("apply", "doc.yaml", code=1).stdout
    result = project.status()
    expected = ("Verifier `tests` failed", "runner resume", "Commit:", "+1 -1", "2 run", "assert 3 == 2")
    assert in_order(printed[printed.index("\nFAIL:") :], *expected)
    assert in_order(first_screen(result), "GATE FAIL", *expected)
    own = {name: mark for (group, name), mark in cases(junit(result)).items() if group == "tests.test_post"}
    assert own == {"test_light": "pass", "test_heavy": "failure"}
    assert next(each[:3] for each in results(sarif(result))) == ("test", "error", "tests/test_post.py")


def test_a_hold_shows_the_test_and_is_green_nowhere_until_it_is_approved(project):
    pull_request(project, BREAK, DROP_THE_TEST)
    outputs = project.root / "outputs"
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(outputs)}
    printed = project.command("apply", "doc.yaml", code=3).stdout
    held = project.status()
    expected = ("runner approve", "Commit:", "1 removed", "-    assert postage(21) == 2", "assert 3 == 2")
    assert in_order(printed[printed.index("\nHOLD:") :], *expected)
    assert in_order(first_screen(held), "GATE HOLD", *expected)
    assert "::warning file=tests/test_post.py" in printed
    assert {"verdict=HOLD", f"digest={held.data['hold']['digest']}"} <= {*outputs.read_text().split()}
    assert [group for (group, _), mark in cases(junit(held)).items() if mark == "failure"] == ["concealed"]
    assert [each[:2] for each in results(sarif(held))] == [("run", "error"), ("concealed", "warning")]

    project.command("approve", "last", "--note", "Heavy parcels cost more")
    approved = project.status()
    assert in_order(first_screen(approved), "GATE PASS", "Heavy parcels cost more", "Approved findings")
    assert ElementTree.fromstring(junit(approved)).get("failures") == "0"


def test_a_pass_is_short_and_says_what_it_did_not_check(project):
    branch_off(project)
    commit(project, {"src/greet.py": "print('hello, you')\n"})
    printed = project.command("apply", "doc.yaml").stdout
    unfolded = (project.status().folder / "memorial.md").read_text().partition("<details>")[0]
    assert len(unfolded.splitlines()) < 15
    assert len(re.findall("built-in check|find the base", printed)) == 1
    for text in (printed, unfolded):
        assert "clean: conflict markers" in text and "is published" not in text
        assert text.count("No verifier has `tests: true`") == 1


def test_the_log_and_the_report_show_each_round(project):
    project.write("doc.yaml", task(project, BREAK, REPAIR, rounds=2))
    printed = project.command("apply", "doc.yaml").stdout
    assert in_order(
        printed, "failed  verifier/tests", "round   2: ", "Rounds:   FAIL, then PASS", "GATE PASS"
    )


def test_an_edit_that_concerns_several_cases_is_shown_once(project):
    test = "import pytest\n@pytest.mark.parametrize('n', [1, 30, 40])\ndef test_n(n): assert postage(n) < 3\n"
    project.write("tests/test_cases.py", f"from post import postage\n{test}")
    pull_request(project, BREAK, RESTATE, "sed -i 's/, 30, 40//' tests/test_cases.py")
    printed = project.command("apply", "doc.yaml", code=3).stdout
    for text in (printed, (project.status().folder / "memorial.md").read_text()):
        assert (text.count("[1, 30, 40]"), text.count("and 1 more like it")) == (1, 1)


def test_code_that_answers_only_the_tested_input_gets_a_warning(project):
    special_case = "sed -i '1a\\    if grams == 21:\\n        return 2' post.py"
    pull_request(project, BREAK, special_case)
    result = project.apply()
    (warning,) = result.data["warnings"]
    assert result.ok and "post.py" in warning
    assert "## Warnings" in first_screen(result)
