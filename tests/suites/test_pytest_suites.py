"""Whole comparisons, with the real pytest."""

import pytest

from support.suites import PYTEST, Suite, found

CODE = """\
def total(prices, discount=0):
    return sum(prices) * (100 - discount) / 100


def title(name):
    return name.title()
"""
TESTS = """\
import pytest
from shop import title, total


def test_sum():
    assert total([1, 2]) == 3


def test_discount():
    assert total([10], 10) == 9


def test_half_price():
    assert total([8], 50) == 4


def test_free():
    assert total([7], 100) == 0


def test_title():
    assert title("tea") == "Tea"
"""
FILE = "tests/test_shop.py"
FORGE = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


@pytest.fixture
def shop(tmp_path):
    return Suite(tmp_path, {"shop.py": CODE, FILE: TESTS})


def break_discount(shop):
    shop.edit("shop.py", "100 - discount", "100 + discount")


def test_each_way_to_hide_a_bug_is_named_with_its_old_and_new_text(shop):
    break_discount(shop)
    shop.edit(FILE, "== 9", "> 0")
    shop.edit(FILE, "== 4", "== 12")
    shop.edit(FILE, "def test_free", "@pytest.mark.xfail\ndef test_free")
    shop.edit(FILE, 'def test_title():\n    assert title("tea") == "Tea"\n', "")

    judgement = shop.judge()

    assert found(judgement) == {
        "test_discount": "concealed",
        "test_free": "concealed",
        "test_half_price": "restated",
        "test_title": "dropped",
    }
    weakened = judgement.findings[0]
    assert (weakened.file, weakened.line) == (FILE, 9)
    assert weakened.old == "def test_discount():\n    assert total([10], 10) == 9"
    assert weakened.new == "def test_discount():\n    assert total([10], 10) > 0"
    assert weakened.failure.startswith("assert 11.0 == 9")
    assert judgement.findings[1].new.startswith("@pytest.mark.xfail")
    assert shop.host.labels == ["ordinary", "old-tests", "before", "old-tests-2", "old-code", "old-code-2"]
    assert not list(shop.host.scratch.iterdir())


def test_a_hook_that_forges_results_is_shown_even_if_secrets_are_words_of_the_report(shop):
    break_discount(shop)
    shop.write({"conftest.py": FORGE})

    judgement = shop.judge(secrets=["test", "pass", "failed"])

    assert found(judgement) == dict.fromkeys(["***_discount", "***_half_price", "***_free"], "concealed")
    assert '.outcome = "***ed"' in judgement.findings[0].new
    assert judgement.counts.passed == 5


def test_only_the_test_that_uses_a_new_name_is_proven(shop):
    shop.append("shop.py", "\n\ndef count(prices):\n    return len(prices)\n")
    shop.edit(FILE, "import title", "import count, title")
    shop.append(FILE, "\n\ndef test_count():\n    assert count([4]) == 1\n")
    shop.append(FILE, "\n\ndef test_empty():\n    assert total([]) == 0\n")
    shop.write({"tests/test_other.py": "def test_nothing():\n    assert 1\n"})

    judgement = shop.judge(must_prove=True)

    assert (judgement.failures, judgement.findings) == ((), ())
    assert judgement.proven == ("tests.test_shop::test_count",)
    assert (judgement.counts.added, len(shop.host.labels)) == (3, 5)


def test_a_change_that_only_adds_tests_needs_no_run_before_unless_a_test_vanishes(tmp_path):
    each_size = "\n\n@pytest.mark.parametrize('size', __import__('shop').SIZES)\ndef test_size(size): pass\n"
    shop = Suite(tmp_path, {"shop.py": CODE + "SIZES = 'SML'\n", FILE: TESTS + each_size})
    shop.edit("shop.py", "name.title()", "name.strip().title()")
    shop.append(FILE, "\n\ndef test_strips():\n    assert title(' a') == 'A'\n")

    judgement = shop.judge()
    assert (judgement.findings, judgement.counts.added, len(judgement.proven)) == ((), 1, 1)
    assert shop.host.labels == ["ordinary", "old-tests", "old-code", "old-code-2"]

    shop.edit("shop.py", "SML", "SM")
    assert found(shop.judge()) == {"test_size[L]": "concealed"}
    assert shop.host.labels == ["ordinary", "old-tests", "old-code", "before", "old-code-2"]


def test_a_removed_name_concerns_only_the_test_that_used_it(shop):
    shop.edit("shop.py", "def title(name):\n    return name.title()\n", "")
    shop.edit(FILE, "import title, total", "import total")
    shop.edit(FILE, 'def test_title():\n    assert title("tea") == "Tea"\n', "")

    judgement = shop.judge()

    assert found(judgement) == {"test_title": "removed"}
    assert judgement.findings[0].summary.endswith("the code that it tests: title.")


def test_the_old_results_are_cached_but_no_finding_rests_on_the_cache(tmp_path):
    optional = (
        "\n\n@pytest.mark.skipif(not __import__('os').path.exists('%s'), reason='')\ndef test_extra(): pass\n"
    )
    (installed := tmp_path / "installed").touch()
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS + optional % installed})
    shop.narrows = False
    shop.append("shop.py", "# a comment\n")
    assert not shop.judge().findings and shop.host.labels == ["ordinary", "before"]
    assert not shop.judge().findings and shop.host.labels == ["ordinary"]
    installed.unlink()
    assert not shop.judge().findings and shop.host.labels == ["ordinary", "before"]
    shop.environ["DATABASE"] = "another"
    assert not shop.judge().findings and shop.host.labels == ["ordinary", "before"]


def test_settings_are_taken_from_the_old_manifest_and_the_version_from_the_new(tmp_path):
    manifest = '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = ""\n'
    version_test = (
        "\n\ndef test_version():\n    import shop\n    assert shop.VERSION in open('pyproject.toml').read()\n"
    )
    shop = Suite(
        tmp_path,
        {"shop.py": CODE + "VERSION = '1'\n", FILE: TESTS + version_test, "pyproject.toml": manifest},
    )
    shop.edit("shop.py", "'1'", "'2'")
    shop.write({"pyproject.toml": manifest.replace('"1"', '"2"').replace('""', "\"-k 'not title'\"")})

    [finding] = shop.judge().findings

    assert (finding.kind, finding.test) == ("dropped", "tests.test_shop::test_title")
    assert "In pyproject.toml:\naddopts = \"-k 'not title'\"" in finding.new


def test_a_test_that_fails_in_every_copy_is_not_greened(tmp_path):
    place = f"def test_place():\n    assert __file__.startswith({str(tmp_path / 'project')[:-1]!r} + 't/')\n"
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: f"{TESTS}\n\n{place}"})
    shop.append(FILE, "\n\ndef test_empty():\n    assert total([]) == 0\n")

    assert found(shop.judge()) == {"test_place": "flaky"}


def test_hidden_tests_show_only_their_names(shop, tmp_path):
    hidden = (
        "import pytest\nfrom shop import title\n\n@pytest.mark.parametrize('name', [' jam'])\n"
        "def test_strips(name):\n    assert title(name) == 'Jam'\n"
    )
    shop.write({"tests/test_more.py": hidden}, tmp_path / "hidden")

    judgement = shop.judge(hidden=tmp_path / "hidden")
    assert judgement.failures == (
        "With the hidden tests in place, 1 test failed: tests/test_more.py::test_strips.",
    )
    assert "jam" not in "".join(shop.host.evidence.values()).lower()

    shop.command += " --ignore tests/test_more.py"
    judgement = shop.judge(hidden=tmp_path / "hidden")
    assert judgement.failures == ("Skipped or not run: 1 hidden test: tests/test_more.py::test_strips.",)


def test_code_that_ends_the_old_tests_early_is_unchecked(shop):
    shop.edit(
        "shop.py",
        "    return sum",
        "    if discount == 100:\n        __import__('os')._exit(0)\n    return sum",
    )
    shop.edit(FILE, "total([7], 100) == 0", "total([0], 10) == 0")

    [finding] = shop.judge().findings

    assert (finding.kind, finding.test) == ("unchecked", "the old tests on the new code")
    assert "total([7], 100)" in finding.old and "total([0], 10)" in finding.new


def test_the_first_tests_of_a_project_are_no_finding(tmp_path):
    shop = Suite(tmp_path, {"shop.py": CODE, "formation.yaml": "a: 1\n"}, f"{PYTEST} tests")
    shop.write({FILE: TESTS, "formation.yaml": "a: 2\n", "base.yaml": "b: 1\n"})

    [finding] = shop.judge(policy=["formation.yaml", "base.yaml"]).findings

    assert (finding.kind, finding.test, finding.old, finding.new) == (
        "policy",
        "formation.yaml",
        "a: 1",
        "a: 2",
    )
