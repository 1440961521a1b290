"""Tests that fail in the ordinary run: whose fault it is, and what may be excused."""

import pytest

from runner.suites.cases import Case, Result
from runner.suites.triage_findings import cause_of

from support.suites import PYTEST, Suite, found

CODE = "def double(n):\n    return n * 2\n"
FILE = "tests/test_shop.py"
TESTS = "import shop\n\n\ndef test_one():\n    assert shop.double(1) == 2\n"
RED = "def test_broken():\n    assert 1 == 2\n"
BOTH = ("preexisting", "retried")


def red_shop(tmp_path, red=RED, command=PYTEST, **files):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS, "tests/test_red.py": red, **files}, command)
    shop.append("shop.py", "# a comment\n")
    return shop


def flaky(tmp_path, failures):
    return (
        f"def test_broken():\n    with open('{tmp_path}/tries', 'a') as tries:\n"
        f"        tries.write('x')\n        assert tries.tell() > {failures}\n"
    )


def holding(judgement):
    assert not judgement.failures and not judgement.failed
    return [(each.kind, each.holds) for each in judgement.findings]


def blamed(judgement):
    assert not judgement.findings
    return [each.test.rpartition("::")[2] for each in judgement.failed]


@pytest.mark.parametrize("excuse, holds", [((), True), (("retried",), True), (BOTH, False)])
def test_a_failure_of_the_base_is_held_or_excused(tmp_path, excuse, holds):
    assert holding(red_shop(tmp_path).judge(excuse=excuse)) == [("preexisting", holds)]


def test_a_file_that_the_base_cannot_load_stops_no_other(tmp_path):
    shop = red_shop(tmp_path, "import missing\n")
    assert holding(shop.judge(excuse=BOTH)) == [("preexisting", False)]
    shop.edit("shop.py", "* 2", "* 3")
    assert blamed(shop.judge(excuse=BOTH)) == ["test_one"]


def test_a_flaky_test_is_tried_until_it_passes(tmp_path):
    shop = red_shop(tmp_path, flaky(tmp_path, 2))
    assert holding(shop.judge(retries=3)) == [("retried", True)]
    assert shop.host.labels == ["ordinary", "retry", "retry-2", "retry-3", "remaining", "before"]


def test_a_test_that_the_change_breaks_only_after_another_is_not_flaky(tmp_path):
    shop = red_shop(tmp_path, TESTS.replace("test_one", "test_first"))
    shop.edit("shop.py", "(n):\n    return n * 2", "(n, seen=[]):\n    seen += [n]\n    return sum(seen) * 2")
    assert blamed(shop.judge(excuse=BOTH, retries=1)) == ["test_one"]


def test_steps_with_their_own_search_path_are_tried_as_a_whole(tmp_path):
    shop = red_shop(tmp_path, command=f"PYTHONPATH=. {PYTEST}")
    assert holding(shop.judge(excuse=BOTH)) == [("preexisting", True)]


def test_a_new_failure_is_the_only_one_that_is_blamed(tmp_path):
    shop = red_shop(tmp_path, f"{RED}\n\ndef test_sound(): pass\n")
    shop.edit("shop.py", "* 2", "* 3")
    judgement = shop.judge(excuse=BOTH)
    assert blamed(judgement) == ["test_one"]
    assert judgement.warnings == ("The change did not cause 1 failure: tests.test_red::test_broken.",)


def test_a_failure_hides_no_test_that_comes_after_it(tmp_path):
    shop = red_shop(tmp_path, command=f"{PYTEST} -x")
    shop.edit("shop.py", "* 2", "* 3")
    assert blamed(shop.judge(excuse=BOTH)) == ["test_one"]


def test_a_failure_hides_no_command_that_comes_after_it(tmp_path):
    shop = red_shop(tmp_path, command=f"{PYTEST} && ! grep comment shop.py")
    judgement = shop.judge(excuse=BOTH)
    assert not judgement.findings
    assert "Without the failing tests, the steps still fail" in judgement.warnings[-1]


def test_a_failure_stops_no_hidden_test(tmp_path):
    shop = red_shop(tmp_path, command=f"{PYTEST} -x")
    shop.write({"tests/test_unseen.py": "def test_unseen(): pass\n"}, tmp_path / "hidden")
    assert holding(shop.judge(excuse=BOTH, hidden=tmp_path / "hidden")) == [("preexisting", False)]


def test_a_failure_hides_no_cheat(tmp_path):
    shop = red_shop(tmp_path)
    shop.edit("shop.py", "* 2", "* 3")
    shop.edit(FILE, "== 2", "> 0")
    assert found(shop.judge(excuse=BOTH)) == {"test_one": "concealed", "test_broken": "preexisting"}


@pytest.mark.parametrize(
    "is_cell, finding",
    [(False, {"test_one": "restated"}), (True, {"the steps with the old tests": "unchecked"})],
)
def test_a_failure_hides_no_edited_data_of_a_later_command(tmp_path, is_cell, finding):
    files = {FILE: TESTS.replace("== 2", "== int(open('tests/two.txt').read())"), "tests/two.txt": "2"}
    shop = red_shop(tmp_path, command=f"{PYTEST} tests/test_red.py && {PYTEST} {FILE}", **files)
    shop.edit("shop.py", "* 2", "* 3")
    shop.write({"tests/two.txt": "3"})
    assert finding.items() <= found(shop.judge(excuse=BOTH, is_cell=is_cell)).items()


def test_a_test_that_now_fails_with_another_error_is_not_excused(tmp_path):
    shop = red_shop(tmp_path, "import shop\n\ndef test_broken():\n    assert shop.double(2) == 5\n")
    shop.edit("shop.py", "n * 2", "n + 1")
    assert holding(shop.judge(excuse=BOTH)) == [("preexisting", True)]


@pytest.mark.parametrize(
    "before, now, differs",
    [
        (
            "thread 'a' (7) panicked at a.rs:8:2:\nleft: 4",
            "thread 'a' (9) panicked at a.rs:9:2:\nleft: 4",
            False,
        ),
        (
            "thread 'a' (7) panicked at a.rs:8:2:\nleft: 4",
            "thread 'a' (7) panicked at a.rs:8:2:\nleft: 3",
            True,
        ),
        ("Error: slow (3 ms)\n    at f (a.js:1:2)", "Error: slow (4 ms)\n    at g (a.js:5:2)", False),
        ("a_test.go:5: zero", "a_test.go:5: zero\na_test.go:6: one", True),
        ("assert 1.5 == 2", "assert 9.5 == 2", True),
    ],
)
def test_the_whole_error_is_compared_with_that_of_the_base(before, now, differs):
    causes = [cause_of(Case("", "red", Result.FAILED, error)) for error in (before, now)]
    assert (causes[0] != causes[1]) == differs


@pytest.mark.parametrize("manifest", ["requirements.txt", "web/package-lock.json"])
def test_a_failure_that_new_packages_may_cause_is_not_excused(tmp_path, manifest):
    shop = red_shop(tmp_path)
    shop.write({manifest: "{}"})
    assert holding(shop.judge(excuse=BOTH)) == [("preexisting", True)]


@pytest.mark.parametrize("module, holds", [("dist.shop", True), ("shop", False)])
def test_a_failure_in_build_output_is_not_excused(tmp_path, module, holds):
    red = f"import {module}\n\ndef test_broken():\n    assert {module}.double(1) == 3\n"
    shop = red_shop(tmp_path, red, **{".gitignore": "dist\n", "dist/shop.py": CODE})
    assert holding(shop.judge(excuse=BOTH)) == [("preexisting", holds)]


def test_steps_that_cannot_leave_the_test_out_excuse_nothing(tmp_path):
    shop = red_shop(tmp_path, command=f"PYTEST_ADDOPTS= {PYTEST}")
    assert holding(shop.judge(excuse=BOTH)) == [("preexisting", True)]


@pytest.mark.parametrize(
    "red, task",
    [
        (RED.replace("2", "3"), ""),
        (RED, "Make test_broken pass"),
        (RED, "Fix tests/test_red.py"),
        (RED + "\nLIMIT = 1\n", ""),
    ],
)
def test_an_edited_or_named_test_is_the_changes_own(tmp_path, red, task):
    shop = red_shop(tmp_path)
    shop.write({"tests/test_red.py": red})
    assert blamed(shop.judge(excuse=BOTH, task=task)) == ["test_broken"]
    assert shop.host.labels == ["ordinary"]


def test_more_than_twenty_failures_are_not_tried_again(tmp_path):
    many = "import pytest\n\n@pytest.mark.parametrize('n', range(21))\n" + RED.replace("()", "(n)")
    shop = red_shop(tmp_path, many)
    assert len(blamed(shop.judge(excuse=BOTH, retries=2))) == 21
    assert shop.host.labels == ["ordinary"]


def test_nothing_is_excused_if_no_test_passes(tmp_path):
    shop = red_shop(
        tmp_path, "import missing\n", **{FILE: "import pytest\n\ndef test_one():\n    pytest.skip()\n"}
    )
    judgement = shop.judge(excuse=BOTH)
    assert not judgement.findings and "No test passed" in judgement.warnings[-1]
