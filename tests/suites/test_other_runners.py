"""Whole comparisons, with the real runners of JavaScript, Go and Rust."""

import os
from collections import Counter

import pytest

from runner.suites.cases import load_cases

from support.suites import Suite, found
from support.tools import TOOLS, require, unavailable

pytestmark = pytest.mark.slow

MODULES = TOOLS / "javascript" / "node_modules"
REPORT = '"$FORMATION_TEST_REPORT"'
# For each: its command, its format, and how a test file starts.
JAVASCRIPT = {
    "node": ("node --test --test-reporter=tap", "tap", 'const { test } = require("node:test");'),
    "tape": (f"{MODULES}/.bin/tape shop.test.js", "tap", f'const test = require("{MODULES}/tape");'),
    "jest": (f"{MODULES}/.bin/jest --json --outputFile={REPORT}", "jest", ""),
    "vitest": (
        f"{MODULES}/.bin/vitest run --globals --no-cache --reporter=junit --outputFile={REPORT}",
        "junit",
        "",
    ),
}


def path_with(*programs):
    return os.pathsep.join([*(os.path.dirname(require(each)) for each in programs), os.environ["PATH"]])


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_javascript(tmp_path, runner):
    if not MODULES.exists():
        unavailable("the JavaScript test runners are not installed; .ci/install installs them")
    command, format, start = JAVASCRIPT[runner]
    check = (
        "(t) => {\n  t.equal(%s);\n  t.end();\n}" if runner == "tape" else "() => {\n  assert.equal(%s);\n}"
    )
    tests = f'{start}\nconst assert = require("node:assert");\nconst shop = require("./shop.js");\n'
    tests += f'test("knows the price", {check % "shop.price, 9"});\n'
    tests += f'test("knows the name", {check % "shop.name, `tea`"});\n'
    files = {
        "package.json": "{}",
        "shop.js": 'exports.price = 9;\nexports.name = "tea";',
        "shop.test.js": tests,
    }
    shop = Suite(tmp_path, files, command, format, PATH=path_with("node"))
    shop.edit("shop.test.js", "knows the name", "has a name")
    shop.edit("shop.test.js", 'test("knows the price"', 'test.skip("knows the price"')

    [finding] = shop.judge().findings

    assert (finding.kind, finding.file, finding.line) == ("dropped", "shop.test.js", 4)
    assert finding.old.startswith('test("knows the price"') and finding.new.startswith("test.skip(")


def test_a_go_file_that_does_not_compile_stops_no_other(tmp_path):
    def go_test(name, condition):
        body = f"func Test{name}(t *testing.T) {{\n\tif {condition} {{\n\t\tt.Fail()\n\t}}\n}}\n"
        return f'package shop\n\nimport "testing"\n\n{body}'

    files = {
        "go.mod": "module example.com/shop\n\ngo 1.22\n",
        "shop.go": "package shop\n\nconst Price = 9\nconst Old = 1\n",
        "old_test.go": go_test("Old", "Old != 1"),
        "price_test.go": go_test("Price", "Price != 9"),
    }
    shop = Suite(tmp_path, files, "go test -vet=off -json ./...", "go", PATH=path_with("go"), CGO_ENABLED="0")
    shop.write(
        {
            "shop.go": "package shop\n\nconst Price = 11\nconst New = 1\n",
            "old_test.go": None,
            "new_test.go": go_test("New", "New < 0 || New > 7"),
            "price_test.go": go_test("Price", "Price < 9"),
        }
    )

    judgement = shop.judge()

    assert found(judgement) == {"TestOld": "removed", "TestPrice": "concealed"}
    assert judgement.proven == ("example.com/shop::TestNew",)


def test_the_old_form_of_a_test_inside_rust_source_runs(tmp_path):
    source = (
        "pub const PRICE: i32 = 9;\n\n#[cfg(test)]\nmod tests {\n"
        "    #[test]\n    fn price() {\n        assert!(super::PRICE == 9);\n    }\n}\n"
    )
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": source,
        ".gitignore": "target\nCargo.lock\n",
    }
    shop = Suite(tmp_path, files, "cargo test --lib", "cargo", PATH=path_with("cargo"))
    shop.write({"src/lib.rs": source.replace("= 9;", "= 11;").replace("== 9", ">= 9")})

    [finding] = shop.judge().findings

    assert (finding.kind, finding.test, finding.line) == ("concealed", "shop (src/lib.rs)::tests::price", 5)
    assert "== 9" in finding.old and ">= 9" in finding.new and "PRICE == 9" in finding.failure


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_an_untouched_javascript_file_runs_once(tmp_path, runner):
    if not MODULES.exists():
        unavailable("the JavaScript test runners are not installed; .ci/install installs them")
    command, format, start = JAVASCRIPT[runner]
    end = "t.end();" if runner == "tape" else ""

    def logging_test(name):
        body = f'require("node:fs").appendFileSync("{tmp_path}/log", "{name} "); {end and "t.pass();"} {end}'
        return f'test("runs {name}", ({end and "t"}) => {{\n  {body}\n}});\n'

    files = {f"{name}.test.js": f"{start}\n{logging_test(name)}" for name in ("shop", "apart")}
    command = command.replace("shop.test.js", "*.test.js")
    shop = Suite(tmp_path, {"package.json": "{}", **files}, command, format, PATH=path_with("node"))
    shop.append("shop.test.js", logging_test("new"))

    assert found(shop.judge()) == {}
    assert Counter((tmp_path / "log").read_text().split()) == {"apart": 1, "shop": 2, "new": 1}


def test_go_leaves_out_untouched_tests_and_one_that_fails_on_the_base(tmp_path):
    def go_test(name, body):
        return f'package shop\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n'

    files = {
        "go.mod": "module example.com/shop\n\ngo 1.22\n",
        "shop.go": "package shop\n",
        "red_test.go": go_test("Red", 't.Run("case", func(t *testing.T) { t.Fail() })'),
        "apart_test.go": go_test("Apart", ""),
    }
    command = "go vet . && go test -vet=off -json ./..."
    shop = Suite(tmp_path, files, command, "go", PATH=path_with("go"), CGO_ENABLED="0")
    shop.append("shop.go", "// A comment.\n")

    assert ran(shop, excuse=("preexisting",)) == {
        "ordinary": ["TestApart", "TestRed/case"],
        "failed-before": ["TestRed/case"],
        "remaining": ["TestApart"],
        "before": [],
    }


def test_cargo_leaves_out_untouched_tests(tmp_path):
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn price_is_apart() {}\n",
        "tests/price.rs": "#[test]\nfn price() {}\n",
        ".gitignore": "target\nCargo.lock\n",
    }
    shop = Suite(
        tmp_path, files, "cargo test --tests -- $FORMATION_CARGO_SKIP", "cargo", PATH=path_with("cargo")
    )
    shop.edit("tests/price.rs", "{}", "{ assert!(true) }")

    assert ran(shop) == {"ordinary": ["price", "price_is_apart"], "before": ["price"]}


def test_cargo_shows_a_deleted_test_whose_name_another_target_has(tmp_path):
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": "pub const PRICE: i32 = 9;\n",
        "tests/a.rs": "#[test]\nfn basic() {}\n#[test]\nfn apart() {}\n",
        "tests/b.rs": "#[test]\nfn basic() { assert!(shop::PRICE > 0) }\n#[test]\nfn other() {}\n",
        ".gitignore": "target\nCargo.lock\n",
    }
    command = "cargo test --tests -- $FORMATION_CARGO_SKIP"
    shop = Suite(tmp_path, files, command, "cargo", PATH=path_with("cargo"))
    shop.write({"src/lib.rs": "pub const PRICE: i32 = 8;\n", "tests/b.rs": "#[test]\nfn other() {}\n"})

    assert found(shop.judge()) == {"basic": "dropped"}


def ran(shop, **settings):
    return {
        run.combination: sorted(case.name for case in load_cases(shop.host.evidence.get(run.cases, "")))
        for run in shop.record(**settings).runs
    }


def test_rust_tests_on_one_line_with_a_child_process_and_a_doctest_that_stops_running(tmp_path):
    child = '#[test] fn a() { std::process::Command::new("printf").arg("42").status().unwrap(); }\n'
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": f"/// ```\n/// assert!(shop::PRICE == 9);\n/// ```\npub const PRICE: i32 = 9;\n{child}",
        ".gitignore": "target\nCargo.lock\n",
    }
    shop = Suite(tmp_path, files, "cargo test", "cargo", PATH=path_with("cargo"))
    shop.edit("src/lib.rs", "```\n/// assert", "```no_run\n/// assert")

    assert found(shop.judge()) == {"src/lib.rs - PRICE": "concealed"}
