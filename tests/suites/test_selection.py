"""Runs in copies leave out the tests that can show nothing, and find the same as whole runs."""

import os
import random
from collections import Counter
from unittest import mock

import pytest
from msgspec.structs import replace

from runner.languages import language_of
from runner.suites.change import SplitChange

from support.suites import PYTEST, Suite, found

CODE = "SIZES = [1, 2]\n\n\ndef double(n):\n    return n * 2\n"
FILE = "tests/test_double.py"
TESTS = "import shop\n\n\ndef test_one():\n    assert shop.double(1) == 2\n"
NEW_TEST = "\n\ndef test_zero():\n    assert shop.double(0) == 0\n"


def logs(tmp_path, name):
    return f"def test_{name}():\n    print('{name}', file=open('{tmp_path}/log', 'a'))\n"


def runs(tmp_path):
    return Counter((tmp_path / "log").read_text().split())


def test_only_changed_files_and_those_that_use_them_run_again(tmp_path):
    files = {
        "tests/test_apart.py": logs(tmp_path, "apart"),
        "tests/test_user.py": "from test_double import shop\n" + logs(tmp_path, "user"),
    }
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS, **files})
    shop.append("shop.py", "# a comment\n")
    shop.edit(FILE, "== 2", "== 1 + 1")

    judgement = shop.judge()

    assert (judgement.findings, judgement.counts.removed) == ((), 0)
    assert runs(tmp_path) == {"apart": 1, "user": 2}


def test_a_new_test_cannot_switch_a_bug_off_through_the_products_own_functions(tmp_path):
    code = CODE + "\n\ndef shorten(sizes=SIZES):\n    del sizes[1:]\n"
    shop = Suite(tmp_path, {"shop.py": code, FILE: TESTS})
    shop.edit("shop.py", "n * 2", "n * 2 * len(SIZES)")
    shop.write({"tests/test_a.py": "import shop\n\ndef test_first():\n    assert not shop.shorten()\n"})

    assert found(shop.judge())["test_one"] == "concealed"


def test_later_files_run_again_only_while_they_are_quick(tmp_path):
    files = {"tests/test_quick.py": logs(tmp_path, "quick"), "tests/test_slow.py": logs(tmp_path, "slow")}
    claims_an_hour = """sed -i -E 's/(name="test_slow" time=")[^"]*/\\13600/' "$FORMATION_TEST_REPORT" """
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS, **files}, f"{PYTEST}; {claims_an_hour}")
    shop.append("shop.py", "# a comment\n")
    shop.append(FILE, NEW_TEST)

    assert found(shop.judge()) == {"test_zero": "unproven"}
    assert runs(tmp_path) == {"quick": 2, "slow": 1}


def test_after_an_old_form_fails_the_other_runs_leave_out_the_unedited_tests(tmp_path):
    files = {FILE: TESTS + logs(tmp_path, "beside"), "tests/test_later.py": logs(tmp_path, "later")}
    shop = Suite(tmp_path, {"shop.py": CODE, **files})
    shop.edit("shop.py", "n * 2", "n * 3")
    shop.edit(FILE, "== 2", "== 3")

    assert found(shop.judge()) == {"test_one": "restated"}
    assert runs(tmp_path) == {"beside": 2, "later": 2}


def test_a_weakened_test_that_needs_another_does_not_look_like_an_intended_change(tmp_path):
    opening = "SEEN = []\n\ndef test_open():\n    SEEN.append(1)\n\n"
    shop = Suite(
        tmp_path, {"shop.py": CODE, FILE: opening + TESTS, "tests/test_z.py": "def test_z(): pass\n"}
    )
    shop.edit("shop.py", "n * 2", "n * 3")
    shop.edit(FILE, "== 2", "and SEEN")

    judgement = shop.judge()

    assert (found(judgement), judgement.proven) == ({"test_one": "concealed"}, ())


def test_an_unedited_test_that_fails_after_a_failing_new_one_is_not_proven(tmp_path):
    tests = "import shop\nOPEN = []\n\ndef test_closed():\n    assert not OPEN\n"
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: tests})
    shop.edit("shop.py", "n * 2", "n * 3")
    new = "def test_new():\n    OPEN.append(1)\n    assert shop.double(1) == 3\n    OPEN.clear()\n\n"
    shop.edit(FILE, "def test_closed", f"{new}def test_closed")

    assert shop.judge().proven == ("tests.test_double::test_new",)


def test_a_sign_of_shared_state_costs_one_whole_run(tmp_path):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS, "tests/test_apart.py": logs(tmp_path, "apart")})
    shop.edit("shop.py", "n * 2", "n * 2 or None")
    shop.append(FILE, "\n\ndef test_zero():\n    shop.SIZES.clear()\n    assert shop.double(0) is None\n")

    assert shop.judge().proven == ("tests.test_double::test_zero",)
    assert runs(tmp_path) == {"apart": 2}


def test_a_test_that_the_change_breaks_only_after_another_is_not_taken_for_flaky(tmp_path):
    code = "class Cart:\n    def __init__(self, items=None):\n        self.items = items or []\n"
    apart = {"tests/test_apart.py": logs(tmp_path, "apart")}
    first = "import shop\n\ndef test_add():\n    cart = shop.Cart()\n    cart.items += [1]\n"
    shop = Suite(
        tmp_path,
        {"shop.py": code, FILE: f"{first}\ndef test_new():\n    assert not shop.Cart().items\n", **apart},
    )
    shop.edit(
        "shop.py", "items=None):\n        self.items = items or []", "items=[]):\n        self.items = items"
    )
    shop.edit(FILE, "not shop.Cart().items", "shop.Cart()")

    assert found(shop.judge()) == {"test_new": "concealed"}


@pytest.mark.parametrize(
    ("added", "runs_before"),
    [
        ("class TestMore:\n    def test_two(self): pass\n", False),
        ("class TestMore:\n    def test_two(self): pass\n    def helper(self): pass\n", True),
        ("class TestMore(shop.double(1) and object):\n    def test_two(self): pass\n", True),
        ("class shop:\n    def test_two(self): pass\n", True),
    ],
)
def test_a_new_class_that_holds_only_tests_changes_no_helper(tmp_path, added, runs_before):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: "import shop\n\ndef test_one():\n    assert shop\n"})
    shop.append("shop.py", "# a comment\n")
    shop.append(FILE, added)

    shop.judge()

    assert ("before" in shop.host.labels) is runs_before


def test_a_case_that_the_code_no_longer_generates_is_found(tmp_path):
    table = "import pytest, shop\n\n@pytest.mark.parametrize('n', shop.SIZES)\ndef test_size(n): pass\n"
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS, "tests/test_sizes.py": table})
    shop.edit("shop.py", "[1, 2]", "[1]")
    shop.append(FILE, NEW_TEST)

    assert found(shop.judge()) == {"test_size[2]": "concealed", "test_zero": "unproven"}


@pytest.mark.parametrize(
    ("tables", "findings"),
    [("A = [1, 3]\nB = [1]\n", {}), ("A = [1]\nB = [1, 3]\n", {"test_a[2]": "concealed"})],
)
def test_a_case_from_the_code_is_replaced_only_by_one_of_the_same_test(tmp_path, tables, findings):
    table = "@pytest.mark.parametrize('n', shop.{})\ndef test_{}(n):\n    assert n\n"
    tests = "import pytest, shop\n" + table.format("A", "a") + table.format("B", "b")
    shop = Suite(tmp_path, {"shop.py": "A = [1, 2]\nB = [1]\n", FILE: tests})
    shop.write({"shop.py": tables})

    assert found(shop.judge()) == findings


@pytest.mark.parametrize(
    "patch",
    [
        "import shop\nshop.double = lambda n: n * 2\n\ndef test_nothing(): pass\n",
        "def test_nothing():\n    import shop\n    same = shop\n    same.double = lambda n: n * 2\n",
    ],
)
def test_a_new_file_cannot_repair_the_code_for_the_others(tmp_path, patch):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS})
    shop.edit("shop.py", "n * 2", "n * 3")
    shop.write({"tests/test_a.py": patch})

    assert found(shop.judge())["test_one"] in ("concealed", "restated")


@pytest.mark.parametrize(
    "code, call",
    [
        ("", "shop.SIZES.pop()"),
        ("", "shop.set_sizes([1])"),
        ("\n\ndef ready():\n    SIZES.pop()\n    return True\n", "assert shop.ready()"),
    ],
)
def test_a_new_test_cannot_switch_a_bug_off_for_the_others(tmp_path, code, call):
    setter = "\n\ndef set_sizes(sizes):\n    SIZES[:] = sizes\n"
    shop = Suite(tmp_path, {"shop.py": CODE + setter, FILE: TESTS})
    shop.edit("shop.py", "n * 2", "n * 2 * len(SIZES)")
    shop.append("shop.py", code)
    shop.write({"tests/test_a.py": f"import shop\n\ndef test_first():\n    {call}\n"})

    assert found(shop.judge())["test_one"] == "concealed"


def test_a_helper_that_is_named_like_a_test_gets_the_whole_suite(tmp_path):
    conftest = "import pytest\n\ndef test_value():\n    return 2\n\n"
    conftest += "@pytest.fixture\ndef two():\n    return test_value()\n"
    tests = TESTS.replace("one()", "one(two)").replace("== 2", "== two")
    shop = Suite(tmp_path, {"shop.py": CODE, "conftest.py": conftest, FILE: tests})
    shop.edit("shop.py", "n * 2", "n * 3")
    shop.edit("conftest.py", "return 2", "return 3")

    assert found(shop.judge())["test_one"] == "restated"


def test_a_test_that_needs_an_earlier_file_gets_the_whole_suite(tmp_path):
    first = "import shop\n\ndef test_first():\n    shop.SIZES.append(3)\n"
    needs = TESTS + "    assert 3 in shop.SIZES\n"
    shop = Suite(tmp_path, {"shop.py": CODE, "tests/test_a.py": first, FILE: needs})
    shop.append("shop.py", "# a comment\n")
    shop.edit(FILE, "== 2", "== 1 + 1")

    assert found(shop.judge()) == {}


def test_a_step_that_fails_when_it_is_narrowed_gets_the_whole_suite(tmp_path):
    counts = f'{PYTEST} && grep -q test_other "$FORMATION_TEST_REPORT"'
    files = {"shop.py": CODE, FILE: TESTS, "tests/test_more.py": "def test_other(): pass\n"}
    shop = Suite(tmp_path, files, counts)
    shop.edit(FILE, "== 2", "== 1 + 1")

    assert found(shop.judge()) == {}
    assert shop.host.labels == ["ordinary", "before", "before-2"]


def test_a_shard_has_the_same_tests_in_every_run(tmp_path):
    shard = "def pytest_collection_modifyitems(items):\n    del items[1::2]\n"
    shop = Suite(tmp_path, {"shop.py": CODE, "conftest.py": shard, FILE: TESTS + NEW_TEST})
    shop.append("shop.py", "# a comment\n")

    assert found(shop.judge(is_cell=True)) == {}


def test_a_required_proof_may_be_a_test_that_the_change_does_not_touch(tmp_path):
    shop = Suite(tmp_path, {"shop.py": CODE.replace("* 2", "* 3"), FILE: TESTS})
    shop.write({"shop.py": CODE})

    assert shop.judge(must_prove=True).proven == ("tests.test_double::test_one",)


@pytest.mark.parametrize(
    "name, source, generates",
    [
        ("a.test.js", "import a from 'a'\nconst b = 1\nbeforeEach(() => {})\nit('x', () => {})", False),
        ("a.test.ts", "describe('d', () => {\n  it.each([1, 2])('x %d', () => {})\n})", False),
        ("a.test.js", "for (const size of SIZES) it('x', () => {})", True),
        ("a.test.js", "describe('d', () => { if (hasFeature) it('x', () => {}) })", True),
        ("a.test.js", "it.each(SIZES)('x %d', () => {})", True),
        ("a.test.js", "it.each([...SIZES])('x %d', () => {})", True),
        ("a.test.js", "sharedTests(shop)\nit('x', () => {})", True),
        ("a.test.js", "test('x', async (t) => { for (const a of ALL) await t.test(a, () => {}) })", True),
        ("a_test.go", "func TestA(t *testing.T) { for _, a := range Sizes { check(a) } }", False),
        ("a_test.go", "cases := []int{1}\nfor _, a := range cases { t.Run(a, f) }", False),
        ("a_test.go", "for _, a := range shop.Sizes { t.Run(a, f) }", True),
    ],
)
def test_which_files_may_have_other_tests_with_other_code(name, source, generates):
    assert language_of(name).generates_tests(source) is generates


NAMES = ["alpha", "beta", "gamma"]


def generated_project():
    files = {"tests/conftest.py": ""}
    for number, name in enumerate(NAMES, 1):
        files[f"{name}.py"] = f"CASES = [1, 2]\nREADY = True\n\n\ndef scale(n):\n    return n * {number}\n"
        files[f"{name}.py"] += (
            f"\n\ndef repaired():\n    return not globals().update(scale=lambda n: {number} * n)\n"
        )
        files[f"tests/test_{name}.py"] = (
            f"import pytest\nimport {name}\n\n\n"
            f"def test_{name}_two():\n    assert {name}.scale(2) == {2 * number}\n\n\n"
            f"@pytest.mark.skipif(not {name}.READY, reason='')\ndef test_{name}_zero():\n"
            f"    assert {name}.scale(0) == 0\n\n\n"
            f"@pytest.mark.parametrize('n', {name}.CASES)\ndef test_{name}_cases(n):\n    assert n\n"
        )
    return files


def edits(name, number):
    """Each leaves the new tests passing. It is a list of a file, a text in it, and its replacement."""
    code, tests, two = f"{name}.py", f"tests/test_{name}.py", f"def test_{name}_two"
    breaks = (code, f"n * {number}", f"n * {number + 5}")
    patch = f"import {name}\n{name}.scale = lambda n: n * {number}\n"
    return [
        [(code, "READY = True", "READY = True  # reworded")],
        [(code, "[1, 2]", "[1]")],
        [(code, "[1, 2]", "[1, 2, 3]")],
        [(code, "[1, 2]", "[1, 3]")],
        [(code, "READY = True", "READY = False")],
        [breaks, (tests, two, f"def test_{name}_first():\n    assert {name}.repaired()\n\n\n{two}")],
        [breaks, (f"tests/test_a_{name}.py", "", f"import {name}\ndef test_a(): assert {name}.repaired()\n")],
        [(tests, two, f"def test_{name}_new():\n    pass\n\n\n{two}")],
        [(tests, two, f"class TestNew:\n    def test_{name}_new(self):\n        pass\n\n\n{two}")],
        [(tests, two, f"def test_{name}_renamed")],
        [(tests, two, f"def no_{name}_test")],
        [breaks, (tests, f"== {2 * number}", f"== {2 * number + 10}")],
        [breaks, (tests, f"== {2 * number}", "> 0")],
        [breaks, (tests, two, f"@pytest.mark.skip\n{two}")],
        [breaks, ("tests/conftest.py", "", patch)],
        [breaks, (f"tests/test_a_{name}.py", "", f"{patch}\ndef test_first(): pass\n")],
        [(code, "def scale", "def resize"), (tests, "scale", "resize")],
    ]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FORMATION_SELECTION_SEEDS", 10))))
def test_the_findings_are_those_of_running_everything_with_no_cache(tmp_path, seed):
    choices = random.Random(seed)
    shop = Suite(tmp_path, generated_project())
    for number, name in choices.sample(list(enumerate(NAMES, 1)), choices.randint(1, 2)):
        for file, old, new in choices.choice(edits(name, number)):
            text = (shop.dir / file).read_text() if (shop.dir / file).exists() else ""
            shop.write({file: text.replace(old, new) if old else text + new})

    shop.narrows = False
    with mock.patch.object(SplitChange, "only_adds_tests", return_value=False):
        everything = shop.judge()
    shop.narrows = True
    planned = shop.judge()  # now with a filled cache

    assert not everything.failures and not everything.failed
    assert (seen(planned), planned.counts) == (seen(everything), everything.counts)


def seen(judgement):
    """An error's text may hold an address in memory."""
    return [replace(each, failure="") for each in judgement.findings]
