"""What marks and faults show of a change, with real runs of a small suite."""

import pytest

from support.proof import FEE, QUICK, SHOP, fee_test, gaps, proven, statuses
from support.suites import Suite, found

TESTS = "tests/test_shop.py"


@pytest.fixture
def shop(tmp_path):
    return Suite(tmp_path, SHOP, QUICK, "tap")


def add(shop, code, check=None):
    shop.append("shop.py", code)
    if check:
        shop.append(TESTS, fee_test(check))


def faults_run(shop):
    return [label for label in shop.host.labels if label.startswith(("fault", "marks"))]


def test_a_checked_function_is_proven_and_a_second_check_runs_nothing(shop):
    add(shop, FEE, "assert shop.fee(3) == 6")
    proof, judgement = proven(shop, must_prove=True)
    assert (statuses(proof), judgement.proven, judgement.failures) == ({"fee": "proven"}, ("test_fee",), ())
    assert proven(shop)[0] == proof and not faults_run(shop)

    shop.edit("shop.py", "def total", "# Adds up.\ndef total")
    assert statuses(proven(shop)[0]) == {"fee": "proven"} and faults_run(shop) == ["marks-1"]
    shop.edit(TESTS, "fee(3) == 6", "fee(3)")
    assert statuses(proven(shop)[0]) == {"fee": "vacuous"}


def test_a_kept_result_does_not_outlive_the_code_between_the_test_and_the_unit(shop):
    add(shop, f"{FEE}\n\ndef price(weight):\n    return min(fee(weight), 9)\n", "assert shop.price(3) == 6")
    assert statuses(proven(shop)[0])["fee"] == "proven"
    shop.edit("shop.py", "min(fee(weight), 9)", "fee(weight) and weight + 3")
    assert statuses(proven(shop)[0])["fee"] == "vacuous"


def test_a_missing_name_alone_proves_nothing(shop):
    add(shop, FEE, "assert shop.fee(3) is not None")
    proof, judgement = proven(shop, must_prove=True)
    [gap] = proof.gaps
    assert (gap.kind, gap.line, gap.after) == ("vacuous", 6, "    return weight * 2 + 1")
    assert not judgement.proven and "`mustProve`" in judgement.failures[0]


def test_a_missing_name_is_enough_if_no_fault_could_be_tried(shop):
    add(shop, FEE, "shop.fee(3)")
    proof, judgement = proven(shop, unconfined="no sandbox", must_prove=True)
    assert (statuses(proof), judgement.failures, proof.is_complete) == ({"fee": "unknown"}, (), False)
    assert "no sandbox" in proof.notes[0] and "only needs a new name" in judgement.warnings[0]
    assert "fault-1" not in shop.host.labels


def test_must_prove_asks_nothing_of_a_change_with_no_code(shop):
    shop.write({"README.md": "A shop.\n"})
    assert not proven(shop, must_prove=True)[1].failures


def test_a_call_that_no_test_needs_is_all_that_its_gap_claims(shop):
    add(shop, "\n\ndef fee(log):\n    log.sort()\n", "log = [1]; shop.fee(log); assert log")
    [gap] = proven(shop)[0].gaps
    assert gap.summary.startswith("No test checks that `fee` makes this call") and gap.after == "    pass"


def test_a_crash_shows_nothing(shop):
    add(shop, "\n\ndef fee(weight):\n    return weight - 1\n", "1 / (shop.fee(3) == 2)")
    proof, judgement = proven(shop, holds=True)
    assert (statuses(proof), proof.noticed, found(judgement)) == ({"fee": "unknown"}, 0, {"fee": "unknown"})


def test_a_flaky_test_notices_nothing(shop, tmp_path):
    counter = f"open({str(tmp_path / 'count')!r}, 'a')"
    add(shop, FEE, f"assert shop.fee(3) == 6 or ({counter}.write('x') and {counter}.tell() % 2 == 0)")
    assert proven(shop)[0].noticed == 0


def test_only_a_new_statement_that_no_test_runs_is_a_gap(tmp_path):
    old = "\n\ndef refund(paid):\n    if paid < 0:\n        raise ValueError('debt')\n    return paid\n"
    shop = Suite(tmp_path, SHOP | {"shop.py": SHOP["shop.py"] + old}, QUICK, "tap")
    shop.edit("shop.py", "return paid", "return paid / 2")
    shop.edit("shop.py", "raise ValueError('debt')", "text = 'debt'\n        raise ValueError(text)")
    shop.edit("shop.py", "    return sum", "    if len(prices) > 9:\n        return 0\n    return sum")
    proof, _ = proven(shop)
    assert statuses(proof) == {"total": "untested", "refund": "untested"}
    assert [(gap.name, gap.line, gap.after) for gap in proof.gaps] == [("total", 3, "        return 0")]


@pytest.mark.parametrize(("key", "status"), [("a", "vacuous"), ("b", "proven")])
def test_only_the_new_entries_of_a_table_count(tmp_path, key, status):
    shop = Suite(tmp_path, SHOP | {"shop.py": "RATES = {'a': 5}\n" + SHOP["shop.py"]}, QUICK, "tap")
    shop.edit("shop.py", "'a': 5", "'a': 5, 'b': 5")
    shop.append(TESTS, fee_test(f"assert shop.RATES['{key}'] == 5"))
    assert statuses(proven(shop)[0]) == {"RATES": status}


def test_code_that_runs_only_in_a_subprocess(shop):
    call = "[sys.executable, '-SBc', 'import shop; print(shop.fee(3))'], env={}"
    add(shop, FEE, f"import subprocess, sys; assert subprocess.check_output({call}) == b'6\\n'")
    assert statuses(proven(shop)[0]) == {"fee": "proven"}


def test_nothing_is_untested_while_a_test_fails_in_the_copy(shop):
    add(shop, FEE, f"assert shop.__file__.startswith({str(shop.dir)!r}) and shop.fee(3)")
    proof, _ = proven(shop)
    assert statuses(proof) == {"fee": "unknown"} and "test_fee" in proof.notes[0]


def test_what_the_budget_leaves_is_unknown_and_can_hold(shop):
    add(shop, FEE, "assert shop.fee(3) == 6")
    proof, judgement = proven(shop, holds=True, budget=1e-6)
    assert found(judgement) == {"fee": "unknown"} and "proofBudget" in proof.notes[0]


def test_source_that_is_not_judged_is_named(shop):
    shop.write({"broken.py": "def (", "app.js": "f()", "app.rb": "f", "docs/conf.py": "def f():\n return 1"})
    proof, judgement = proven(shop, holds=True)
    assert not proof.units and not proof.is_complete and found(judgement) == {"broken.py": "unknown"}
    assert [note.rpartition(": ")[2] for note in proof.notes] == ["`app.js`.", "`app.rb`.", "`broken.py`."]


def test_gaps_that_show_in_the_source(tmp_path):
    old = "import os  # noqa\n" + SHOP["shop.py"]
    shop = Suite(tmp_path, SHOP | {"shop.py": old}, QUICK, "tap")
    shop.edit("shop.py", "# noqa", "# noqa: F401")
    shop.edit("shop.py", "sum(prices)", "sum(prices)  # type: ignore")
    add(shop, "\n\ndef fee(a):\n    if a == 4006:\n        return 37\n", "assert shop.fee(4006) == 37")
    add(shop, "\n\ndef export(items):\n    raise NotImplementedError\n")
    shop.write({"tests/test_later.py": "@pytest.mark.skip\ndef test_later():\n    pass\n"})
    assert gaps(proven(shop)[0]) == {
        "total": "suppressed",
        "fee": "special-case",
        "export": "unfinished",
        "test_later": "unfinished",
    }


@pytest.mark.parametrize(
    ("new", "findings"),
    [
        ("> 0", {"test_total": "weakened"}),
        ("== 2 + 1", {}),
        ("> 0\n\n\ndef test_more():\n    assert shop.total([5]) == 5", {}),
    ],
)
def test_a_test_is_weakened_if_the_suite_misses_what_it_noticed(shop, new, findings):
    shop.edit(TESTS, "== 3", new)
    _, judgement = proven(shop)
    assert found(judgement) == findings
    assert all("+    return sum(prices) + 1" in each.failure for each in judgement.findings)


def test_a_test_is_weakened_through_its_helper(tmp_path):
    tests = (
        "import shop\n\nSLACK = 0\n\n\ndef test_total():\n    assert abs(shop.total([1, 2]) - 3) <= SLACK\n"
    )
    shop = Suite(tmp_path, SHOP | {TESTS: tests}, QUICK, "tap")
    shop.edit(TESTS, "SLACK = 0", "SLACK = 5")
    assert found(proven(shop)[1]) == {"test_total": "weakened"}


def test_a_test_that_only_gains_a_check_or_types_meets_no_fault(shop):
    shop.append(TESTS, "    assert shop.total([]) == 0\n")
    assert not proven(shop)[1].findings and not faults_run(shop)
    shop.write({TESTS: SHOP[TESTS].replace("test_total()", "test_total() -> None")})
    assert not proven(shop)[1].findings and not faults_run(shop)


def test_an_old_form_that_fails_on_the_new_code_is_not_run_with_marks(shop):
    shop.edit("shop.py", "sum(prices)", "sum(prices) + 1")
    shop.edit(TESTS, "== 3", "== 4")
    assert found(proven(shop, holds=True)[1]) == {"test_total": "restated"}
    assert faults_run(shop) == ["marks-1", "fault-1"]


def test_an_edited_test_that_met_no_fault_can_hold(shop):
    shop.edit(TESTS, "== 3", "> 0")
    assert found(proven(shop, holds=True, unconfined="no sandbox")[1]) == {"test_total": "unknown"}


def test_a_long_function_is_not_called_unchecked_before_its_last_statement_has_met_a_fault(shop):
    calls = "    print(seen)\n" * 12
    add(shop, f"\n\ndef fee(seen):\n{calls}    seen.append(seen)\n", "assert shop.fee(seen := []) or seen")
    assert statuses(proven(shop)[0]) == {"fee": "proven"}


@pytest.mark.parametrize(("weight", "kind"), [(1234, "special-case"), (7, "untested")])
def test_an_answer_that_no_test_gets_is_no_special_case(shop, weight, kind):
    code = "\n\ndef fee(weight):\n    if weight == 1234:\n        return 4321\n    return 4321\n"
    add(shop, code, f"assert shop.fee(1) == shop.fee({weight}) == 4321 != 1234")
    assert [gap.kind for gap in proven(shop)[0].gaps] == [kind]


@pytest.mark.parametrize("form", ["    # {}", '    """Examples:\n\n    {}\n    """'])
def test_an_example_in_the_documentation_is_no_special_case(shop, form):
    example = form.format("If weight == 1234, it will return 2468")
    add(shop, f"\n\ndef fee(weight):\n{example}\n    return weight * 2\n", "assert shop.fee(1234) == 2468")
    assert not proven(shop)[0].gaps
