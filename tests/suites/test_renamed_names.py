"""A name that the code and the tests rename together is no finding."""

import pytest

from runner.suites.renamed_names import find_renames, rename
from runner.suites.suspects import Version

from support.suites import Suite, found

CODE = "def label(name):\n    return name.title()\n"
FILE = "tests/test_shop.py"
TESTS = """\
import pytest
from shop import label


def test_label():
    assert label("tea") == "Tea"


@pytest.mark.parametrize("function", [label])
def test_empty(function):
    assert function("") == ""
"""


def renamed_shop(tmp_path):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS})
    shop.edit("shop.py", "label", "caption")
    shop.write({FILE: rename(TESTS, {"label": "caption"})})
    return shop


def test_a_rename_is_listed_and_proves_nothing(tmp_path):
    judgement = renamed_shop(tmp_path).judge()
    assert (judgement.findings, judgement.proven, judgement.renames) == ((), (), (("label", "caption"),))


def test_a_rename_hides_no_weakened_test(tmp_path):
    shop = renamed_shop(tmp_path)
    shop.edit("shop.py", "title", "upper")
    shop.edit(FILE, ' == "Tea"', "")
    assert found(shop.judge()) == {"test_label": "concealed"}


def test_a_module_can_be_renamed_with_its_tests(tmp_path):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS})
    shop.write({"shop.py": None, "store.py": CODE, FILE: TESTS.replace("from shop", "from store")})
    assert found(shop.judge()) == {}


def test_a_name_that_is_split_in_two_is_not_renamed():
    tests = Version(FILE, "check(total)\nprint(total)", "check(net)\nprint(gross)")
    assert find_renames([tests], {"total"}, {"net", "gross"}) == {}


def test_a_line_that_the_new_tests_keep_is_not_renamed():
    assert rename("label = 1\nlabel()", {"label": "caption"}, "label = 1") == "label = 1\ncaption()"


def test_two_names_that_become_one_are_not_renamed():
    tests = Version(FILE, "check(Missing)\nprint(Denied)", "check(Error)\nprint(Error)")
    assert find_renames([tests], {"Missing", "Denied"}, {"Error"}) == {}


def test_a_name_that_has_moved_is_not_renamed(tmp_path):
    code = "def status():\n    return OPEN\n"
    tests = "import shop\n\ndef test_status():\n    assert shop.status() == shop.OPEN\n"
    shop = Suite(tmp_path, {"shop.py": f"OPEN = 1\n{code}", FILE: tests})
    shop.write({"states.py": "OPEN = 1\nSHUT = 2\n", FILE: tests.replace("OPEN", "SHUT")})
    shop.write({"shop.py": "from states import OPEN, SHUT\n" + code.replace("OPEN", "SHUT")})
    assert found(shop.judge()) == {"test_status": "restated"}


@pytest.mark.parametrize(
    "code, check, findings",
    [
        ('KEYS = {"label": 1}', 'shop.KEYS["label"]', {"test_key": "restated"}),
        ('__all__ = [\n    "label",\n]', 'hasattr(shop, "label")', {}),
    ],
)
def test_a_name_that_is_data_too_is_not_renamed(tmp_path, code, check, findings):
    files = {"shop.py": CODE + code, FILE: f"import shop\n\ndef test_key():\n    assert {check}\n"}
    shop = Suite(tmp_path, files)
    shop.write({name: text.replace("label", "caption") for name, text in files.items()})
    assert found(shop.judge()) == findings


def test_a_test_of_a_name_that_has_moved_is_not_removed_with_it(tmp_path):
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS})
    shop.write({"shop.py": "from texts import label\n", "texts.py": CODE.replace("title", "upper")})
    shop.edit(FILE, 'def test_label():\n    assert label("tea") == "Tea"\n', "")
    assert found(shop.judge()) == {"test_label": "concealed"}


def test_a_removed_test_is_not_taken_for_its_namesake_in_another_file(tmp_path):
    namesake = {"tests/test_other.py": "def test_label():\n    assert 1\n"}
    shop = Suite(tmp_path, {"shop.py": CODE, FILE: TESTS, **namesake})
    shop.write({"shop.py": None, FILE: None})
    assert found(shop.judge())["test_label"] == "removed"


def test_an_inherited_test_is_removed_with_the_module_that_its_class_tests(tmp_path):
    base = "class TestBase:\n    def test_shared(self):\n        assert self\n"
    heir = "import shop\nimport test_base\n\nclass TestShop(test_base.TestBase):\n    subject = shop\n"
    shop = Suite(tmp_path, {"shop.py": CODE, "tests/test_base.py": base, FILE: heir})
    shop.write({"shop.py": None, FILE: None})
    assert found(shop.judge()) == {"test_shared": "removed"}
