"""Helpers, expected results and tests that lie outside the test files."""

import pytest

from support.suites import Suite, found

FILES = {
    "shop.py": "RATES = open('data/rates.csv')\n",
    "shop_testing.py": "LIMIT = 1\n",
    "data/rates.csv": "1\n",
    "examples/tea.out": "1\n",
    "README.md": "1\n",
    "src/lib.rs": "mod tax {\n    #[test]\n    fn rate() {\n        assert!(RATE == 1);\n    }\n}\n",
    "test_shop.py": "import shop_testing\nREAD = ['examples', 'data/rates.csv', 'README.md']\n",
}


@pytest.fixture
def shop(tmp_path):
    shop = Suite(tmp_path, FILES, "echo ok 1; echo 1..1", "tap")
    shop.write({name: text.replace("1", "2") for name, text in FILES.items()})
    return shop


def test_an_edit_that_no_run_can_check_is_held_until_the_document_says_what_the_file_is(shop):
    judgement = shop.judge()
    assert found(judgement) == dict.fromkeys(
        ["examples/tea.out", "shop_testing.py", "src/lib.rs"], "unchecked"
    )
    assert (judgement.findings[1].old, judgement.findings[1].new) == ("LIMIT = 1", "LIMIT = 2")
    assert not shop.judge(files=("examples/", "!shop_testing.py", "!src/")).findings


def test_more_expected_results_are_no_finding(shop):
    shop.write(FILES | {"examples/tea.out": "1\n2\n", "shop.py": "RATES = []\n"})
    assert not shop.judge().findings
