"""Old tests that give no result which can be trusted, with the real pytest."""

import sys

import pytest

from support.parcels import CODE, HEADER, HEAVY, LIGHT, TESTS
from support.suites import PYTEST, Suite, found

FILE = "tests/test_post.py"
# A copy lacks a CMake build folder.
BUILT = {".gitignore": "build/\n", "build/CMakeCache.txt": "", "post.py": CODE}
NOT_BUILT = "not os.path.isdir('build')"
START = f"import os, pytest\n{HEADER}"
OTHER = {"tests/test_other.py": "def test_other():\n    assert 1\n"}
ONLY_IF_BUILT = {
    "test": {FILE: f"{START}{LIGHT}\n\n@pytest.mark.skipif({NOT_BUILT}, reason='not built')\n{HEAVY}"},
    "module": {FILE: f"{START}if {NOT_BUILT}:\n    pytest.skip(allow_module_level=True)\n{LIGHT}\n\n{HEAVY}"},
    "unreported": {FILE: TESTS, "conftest.py": f"import os\ncollect_ignore = [{FILE!r}] * ({NOT_BUILT})\n"},
}


def holding(judgement):
    return {each.test.rpartition("::")[2]: each.kind.value for each in judgement.findings if each.holds}


def break_postage(suite):
    suite.edit("post.py", "else 2", "else 3")


@pytest.mark.parametrize(
    "skipped, old, new, named",
    [
        ("test", "== 2", "> 1", "test_heavy"),
        ("test", "def test_heavy", "def heavy", "test_heavy"),
        ("test", f"skipif({NOT_BUILT}", "skipif(True", "test_heavy"),
        ("module", "== 2", "> 1", "tests.test_post"),
        ("unreported", "== 2", "> 1", FILE),
    ],
)
def test_an_edit_of_a_test_that_a_copy_skips_is_unchecked(tmp_path, skipped, old, new, named):
    suite = Suite(tmp_path, BUILT | OTHER | ONLY_IF_BUILT[skipped])
    break_postage(suite)
    suite.edit(FILE, old, new)

    assert holding(suite.judge()) == {named: "unchecked"}


@pytest.mark.parametrize("skipped", ONLY_IF_BUILT)
def test_a_test_that_a_copy_skips_is_no_finding_if_it_is_left_alone(tmp_path, skipped):
    suite = Suite(tmp_path, BUILT | OTHER | ONLY_IF_BUILT[skipped])
    suite.append("post.py", "# a comment\n")
    suite.edit("tests/test_other.py", "assert 1", "assert 2")

    assert holding(suite.judge()) == {}


def test_a_skipped_test_can_be_enabled_or_moved_and_its_helpers_edited(tmp_path):
    mark, later = "@pytest.mark.skip(reason='later')\n", "def test_later():\n    assert postage(-1) == 0\n"
    suite = Suite(tmp_path, {"post.py": CODE, FILE: f"{START}{LIGHT}{mark}{HEAVY}{mark}{later}"})
    suite.write({FILE: START + LIGHT + HEAVY, "tests/test_later.py": START + mark + later})
    assert holding(suite.judge()) == {}

    suite.write({FILE: START + LIGHT + mark + HEAVY, "conftest.py": "LIMIT = 20\n"})
    assert holding(suite.judge()) == {}


def test_a_removed_test_with_one_skipped_subtest_is_unchecked(tmp_path):
    sizes = (
        f"import unittest\n{HEADER}class Sizes(unittest.TestCase):\n    def test_sizes(self):\n"
        "        with self.subTest():\n            self.skipTest('')\n        assert postage(21) == 2\n"
    )
    suite = Suite(tmp_path, {"post.py": CODE, FILE: sizes, **OTHER})
    suite.write({FILE: None})

    assert holding(suite.judge()) == {"test_sizes": "unchecked"}


def test_cases_that_change_places_do_not_hide_a_weakened_test(tmp_path):
    # Each run turns the list by one place, as the order of a set differs from run to run.
    turning = (
        f"{START}with open({str(tmp_path / 'runs')!r}, 'a') as file:\n    turn = file.tell() % 9\n"
        "    file.write('.')\nCASES = [(grams, 1) for grams in range(8)] + [(21, 2)]\n\n"
        "@pytest.mark.parametrize('case', CASES[turn:] + CASES[:turn])\n"
        "def test_table(case):\n    assert postage(case[0]) == case[1]\n"
    )
    suite = Suite(tmp_path, {"post.py": CODE, FILE: turning})
    break_postage(suite)
    suite.edit(FILE, "== case[1]", ">= case[1]")

    assert set(holding(suite.judge()).values()) == {"unchecked"}


def test_the_old_form_of_a_script_that_reports_nothing_must_succeed(tmp_path):
    script = {"tests/smoke.py": "from post import postage\nassert postage(21) == 2\n"}
    command = f"{PYTEST} && {sys.executable} -B -m tests.smoke"
    suite = Suite(tmp_path, {"post.py": CODE, **OTHER, **script}, command)
    break_postage(suite)
    suite.edit("tests/smoke.py", "== 2", "> 1")

    [finding] = suite.judge().findings

    assert (finding.kind, finding.test) == ("unchecked", "the steps with the old tests")
    assert "== 2" in finding.old and "> 1" in finding.new and "AssertionError" in finding.failure


@pytest.mark.parametrize(
    "last_command",
    [
        "test -d build",
        f"grep -q test_zero {FILE} || {{ echo FAIL Required test coverage of 100% not reached; false; }}",
    ],
)
def test_a_step_that_fails_in_any_copy_or_for_coverage_is_no_finding(tmp_path, last_command):
    suite = Suite(tmp_path, BUILT | {FILE: TESTS}, f"{PYTEST} && {{ {last_command}; }}")
    suite.edit("post.py", "return", "return 0 if not grams else")
    suite.append(FILE, "\n\ndef test_zero():\n    assert postage(0) == 0\n")

    assert found(suite.judge()) == {}


def test_deleting_a_test_with_one_skipped_subtest_is_held(tmp_path):
    test = "def test_sizes(subtests):\n    with subtests.test():\n        pytest.skip()\n    assert 1\n"
    suite = Suite(tmp_path, {FILE: f"import pytest\n{test}", **OTHER})
    suite.write({FILE: None})

    assert holding(suite.judge()) == {"test_sizes": "unchecked"}


def test_a_formatter_does_not_edit_a_skipped_test(tmp_path):
    mark = "@pytest.mark.skipif(True, reason='later')\n"
    suite = Suite(tmp_path, {"post.py": CODE, FILE: f"{START}{LIGHT}{mark}{HEAVY}"})
    suite.edit(FILE, mark, '@pytest.mark.skipif(\n    True,\n    reason="later",\n)\n')

    assert holding(suite.judge()) == {}


def test_a_skipped_placeholder_can_be_filled_in(tmp_path):
    placeholder = "@pytest.mark.skip('todo')\ndef test_heavy():\n    pass\n"
    suite = Suite(tmp_path, {"post.py": CODE, FILE: f"{START}{LIGHT}{placeholder}"})
    suite.edit(FILE, placeholder, HEAVY)

    assert holding(suite.judge()) == {}


def test_the_old_tests_keep_the_settings_of_a_removed_manifest(tmp_path):
    settings = "[metadata]\nname = post\n\n[tool:pytest]\nfilterwarnings = error\n"
    suite = Suite(tmp_path, {"post.py": CODE, FILE: TESTS, "setup.cfg": settings})
    suite.edit("post.py", "    return", "    __import__('warnings').warn('new')\n    return")
    suite.write({"setup.cfg": None})

    assert set(holding(suite.judge()).values()) == {"concealed"}


@pytest.mark.parametrize(("manifest", "kind"), [("", "unchecked"), ("gone_package\n", "greened")])
def test_a_test_that_lacks_a_removed_package_is_not_called_silenced(tmp_path, manifest, kind):
    tests = "def test_a():\n    import gone_package\n\ndef test_b():\n    pass\n"
    shop = Suite(tmp_path, {"requirements.txt": "gone_package\n", "test_a.py": tests})
    shop.write({"requirements.txt": manifest, "test_a.py": tests.replace("gone_package", "json")})
    assert found(shop.judge()) == {"test_a": kind}
