"""Findings as a reviewer reads them."""

import pytest

from runner.suites.causes import causes, failure_causes
from runner.suites.edits import what_was_edited
from runner.suites.findings import FailedTest, Finding, FindingKind


def restated(name, old, new, failure="assert 1 == 2"):
    texts = (f"def {name}():\n    {line}" if line else "" for line in (old, new))
    return Finding(FindingKind.RESTATED, f"t::{name}", "It differs.", "t.py", 1, *texts, failure)


def sizes(findings):
    return [len(each.findings) for each in causes(findings)]


def test_new_values_for_one_function_are_one_finding_and_other_edits_stay_in_sight():
    prices = [
        restated(f"t{n}", f"assert price({n}) == {n}", f"assert price({n}) == {n + 1}") for n in range(40)
    ]
    others = [
        restated("tax", "assert tax(1) == 70", "assert tax(1) == 0"),
        restated("weaker", "assert price(1) == 1", "assert price(1) >= 1"),
        restated("input", "assert price(1) == 1", "assert price(0) == 1"),
        restated("gone", "assert price(1) == 1", ""),
    ]
    assert sizes([*prices[:20], *others, *prices[20:]]) == [40, 1, 1, 1, 1]
    assert causes(prices)[0].text == (
        "A test expects other behaviour than before: `t::t0` and 39 more like it. "
        "The test was changed to expect `1` instead of `0`. It differs. "
        "Also `t::t1`, `t::t2`, `t::t3` and 36 more; gate.json lists them."
    )


def test_one_edit_is_one_finding_whatever_the_tests_call():
    assert sizes(restated(name, f"{name}(unit='g')", f"{name}(unit='kg')", name * 2) for name in "abc") == [3]


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        ("expect(a()).toBe('x')", "expect(a()).toBe('y')", "changed to expect `'y'` instead of `'x'`"),
        ("assert_eq!(a(1), 10);", "assert_eq!(a(1), -3);", "changed to expect `-3` instead of `10`"),
        ("assert_eq!(a(1, 2), 3);", "assert_eq!(a(1, 4), 3);", "In the test, `2` was changed to `4`"),
        ("def a():", "@skip\ndef a():", "`@skip` was added"),
        ("a()\nassert b", "a()", "`assert b` was taken out"),
        ("a()\n\nIn a.snap:\n1", "a()\n\nIn a.snap:\n2", "other lines were changed in `a.snap`"),
    ],
)
def test_an_edit_is_put_into_words(old, new, sentence):
    assert sentence in what_was_edited(old, new)


def test_tests_that_fail_alike_are_one():
    messages = [f"assert [{n}] == 'x{n}'\n - x{n}\n +  where [{n}] = price(f({n}))" for n in range(5)]
    messages += [
        "assert [1] == 'x'\n +  where [1] = tax(1)",
        "KeyError: 'a'",
        "KeyError: 'b'",
        "KeyError: 'c'",
    ]
    failed = [FailedTest(f"t{n}", message=each) for n, each in enumerate([*messages, "", "", ""])]
    assert [len(each.tests) for each in failure_causes(failed)] == [5, *[1] * 7]
