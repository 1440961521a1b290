"""Marks and faults with the real runners of each language."""

import os

import pytest

from support.proof import gaps, proven, statuses
from support.suites import Suite, found
from support.tools import TOOLS, require, unavailable

pytestmark = pytest.mark.slow

MODULES = TOOLS / "javascript" / "node_modules"
REPORT = '"$FORMATION_TEST_REPORT"'
EXPECTED = {"fee": "proven", "tip": "vacuous", "refund": "untested"}


def path_with(program):
    return os.pathsep.join([os.path.dirname(require(program)), os.environ["PATH"]])


def test_pytest_runs_only_the_tests_of_a_unit(tmp_path):
    log = tmp_path / "log"
    other = f"def test_other():\n    open({str(log)!r}, 'a').write('x')\n"
    shop = Suite(
        tmp_path, {"shop.py": '"""A shop."""\nfrom __future__ import annotations\n', "test_a.py": other}
    )
    shop.append(
        "shop.py",
        "def fee(a):\n\tif a > 9: return 0\n\tfor b in [a]:\n\t\ta += b\n\treturn a, 1\n"
        "def tip(a):\n\treturn a\ndef refund(a):\n\treturn -a\n",
    )
    checks = "def test_fee():\n assert (fee(3), fee(10)) == ((6, 1), 0)\ndef test_tip():\n tip(1)\n"
    shop.write({"test_b.py": f"from shop import fee, tip\n{checks}"})

    proof, judgement = proven(shop)

    assert statuses(proof) == EXPECTED and judgement.proven == ("test_b::test_fee",)
    assert proof.gaps[0].summary.startswith("`test_tip` runs `tip`")
    assert len(log.read_text()) == 2  # the ordinary run, and one with marks


def test_tests_that_are_joined_into_a_table_are_no_finding(tmp_path):
    tests = "from shop import *\ndef test_light():\n assert fee(3) == 6\n"
    tests += "def test_heavy():\n assert fee(20) == 40\n"
    shop = Suite(tmp_path, {"shop.py": "def fee(a):\n return abs(a + a)\n", "test_a.py": tests})
    table = "@pytest.mark.parametrize('a, b', [(3, 6)%s])\ndef test_costs(a, b):\n assert fee(a) == b\n"

    shop.write({"test_a.py": f"import pytest\nfrom shop import *\n{table % ', (20, 40)'}"})
    assert found(proven(shop)[1]) == {}
    shop.write({"test_a.py": f"import pytest\nfrom shop import *\n{table % ''}"})
    assert found(proven(shop)[1]) == {"test_heavy": "dropped"}


def test_a_loosened_doctest_is_weakened(tmp_path):
    code = 'def fee(a):\n """\n >>> fee(3)\n 3\n """\n return a\n'
    shop = Suite(tmp_path, {"shop.py": code, "pytest.ini": "[pytest]\naddopts = --doctest-modules"})
    shop.edit("shop.py", "fee(3)\n 3", "fee(3) > 0\n True")
    assert list(found(proven(shop)[1]).values()) == ["weakened"]


def test_a_failure_that_runs_changed_code_is_not_excused(tmp_path):
    tests = "from shop import *\ndef test_a():\n fee(3)\n assert 0\n"
    tests += "def test_b():\n assert 0\ndef test_c():\n pass\n"
    shop = Suite(tmp_path, {"shop.py": "def fee(a):\n return a\n", "test_a.py": tests})
    shop.edit("shop.py", "return a", "return -a")
    _, judgement = proven(shop, excuse=("preexisting",))
    assert {each.test: each.holds for each in judgement.findings} == {
        "test_a::test_a": True,
        "test_a::test_b": False,
    }


@pytest.mark.parametrize(
    ("command", "format", "name", "start"),
    [
        ("node --test --test-reporter=tap", "tap", "shop.mjs", 'import { test } from "node:test";'),
        (f"{MODULES}/.bin/jest --json --outputFile={REPORT}", "jest", "shop.js", ""),
        (
            f"{MODULES}/.bin/vitest run --globals --no-cache --reporter=junit --outputFile={REPORT}",
            "junit",
            "shop.ts",
            "",
        ),
    ],
    ids=["node", "jest", "vitest"],
)
def test_javascript(tmp_path, command, format, name, start):
    if not MODULES.exists():
        unavailable("the JavaScript test runners are not installed; .ci/install installs them")
    export, load = "export const ", f'import * as shop from "./{name}"; import assert from "node:assert";'
    if format == "jest":
        export, load = "exports.", 'const shop = require("./shop"), assert = require("node:assert");'
    test_file = name.replace(".", ".test.")
    files = {
        "package.json": "{}",
        name: f"{export}name = 1\n",
        test_file: f'{start}{load}\ntest("a", () => {{}})\n',
    }
    shop = Suite(tmp_path, files, command, format, PATH=path_with("node"))
    fee = (
        "(a) => {\n  if (a > 9) return 0\n  else switch (a) { default: a += a }\n  return[a].map((b) => b)\n}"
    )
    shop.append(name, f"{export}fee = {fee}\n{export}refund = (a) => -a\n")
    check = "assert.deepEqual([shop.fee(3), shop.fee(10)], [[6], 0])"
    shop.append(test_file, f'test("b", () => {{ {check} }})\n')
    assert statuses(proven(shop)[0]) == {"fee": "proven", "refund": "untested"}


def test_go(tmp_path):
    tests = 'package shop\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n'
    files = {
        "go.mod": "module shop\n\ngo 1.21\n",
        "shop.go": "// A shop.\npackage shop\n",
        "shop_test.go": tests,
    }
    shop = Suite(tmp_path, files, "go test -vet=off -json ./...", "go", PATH=path_with("go"), CGO_ENABLED="0")
    shop.append(
        "shop.go",
        "func fee(a int) int {\n\tswitch {\n\tcase a > 1:\n\t\ta += a\n\t}\n\treturn a\n}\n"
        "func tip(a int) int { return a }\nfunc refund(a int) int { return -a }\n",
    )
    shop.append(
        "shop_test.go", 'func TestB(t *testing.T) {\n\tif tip(1); fee(3) != 6 {\n\t\tt.Error("no")\n\t}\n}\n'
    )
    assert statuses(proven(shop)[0]) == EXPECTED


def test_rust_with_its_tests_in_the_same_file(tmp_path):
    def source(code, check):
        return f"#![no_std]\n#![deny(warnings)]\n{code}\n#[test]\nfn a() {{\n    {check}\n}}\n"

    one = "pub fn one() -> u8 { 1 }\n"
    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
    files = {"Cargo.toml": manifest, ".gitignore": "target\nCargo.lock\n"}
    files["src/lib.rs"] = source(one, "assert_eq!(one(), 1);")
    shop = Suite(tmp_path, files, "cargo test --lib", "cargo", PATH=path_with("cargo"))
    code = one + "pub fn fee(a: u8) -> u8 { match a { 0 => 0, _ => a + a } }\n"
    shop.write({"src/lib.rs": source(code, "assert!(one() > 0 && fee(3) == 6);")})

    proof, judgement = proven(shop)

    assert gaps(proof) == {"fee": "untested"} and proof.noticed == 1
    assert found(judgement) == {"a": "weakened"}


def test_of_slow_tests_the_quickest_meet_a_fault_first(tmp_path, monkeypatch):
    monkeypatch.setattr("runner.proof.trial_runner._QUICK", 0.3)
    monkeypatch.setattr("runner.proof.trial_runner._SLOW", 0.3)
    log = tmp_path / "log"
    tests = "import time\nfrom shop import fee\ndef test_quick():\n assert fee(3) == 6\n"
    tests += f"def test_slow():\n time.sleep(0.4)\n open({str(log)!r}, 'a').write(str(fee(3)))\n"
    shop = Suite(tmp_path, {"shop.py": "def fee(a):\n return a + a\n", "test_a.py": tests})
    shop.edit("shop.py", "a + a", "a * 2")
    assert statuses(proven(shop)[0]) == {"fee": "proven"} and set(log.read_text()) == {"6"}


@pytest.mark.parametrize("check", ["SEEN", "SEEN or shop.fee(3) > 6"])
def test_a_test_that_fails_for_the_lack_of_an_earlier_one_proves_nothing(tmp_path, check):
    tests = "import shop\nSEEN = []\n\ndef test_open():\n    SEEN.append(1)\n"
    files = {
        "shop.py": "def fee(a):\n    return a * 2\n",
        "test_a.py": tests,
        "test_z.py": "def test_z(): pass",
    }
    shop = Suite(tmp_path, files)
    shop.edit("shop.py", "a * 2", "a + a")
    shop.append("test_a.py", f"\ndef test_fee():\n    shop.fee(3)\n    assert {check}\n")

    proof, judgement = proven(shop)

    assert (proof.noticed, judgement.proven) == (0, ())
