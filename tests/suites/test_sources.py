"""What is read from source files: tests' definitions, the tests' part of a file, and suspect code."""

import json
import subprocess
import sys

import pytest

from runner.languages import language_of
from runner.languages.file_kinds import TestFiles, splitter_of
from runner.languages.language import Parts
from runner.suites.cases import Case, Result
from runner.suites.change import changed_lines
from runner.suites.hidden import hidden_cases
from runner.suites.locator import Locator
from runner.suites.runners.interface import SourceFiles
from runner.suites.special_cases import special_cases
from runner.suites.suspects import Version, suspect_code

PYTHON = '''\
@pytest.fixture
def test_data():
    pass


class TestA:
    @pytest.mark.parametrize(
        "text",
        ["a"],
    )
    def test_one(self, text):
        document = """
def test_quoted():
"""
        assert document

    # about the next
    async def test_two(self):
        pass


class TestB:
    def test_two(self):
        pass
'''
SCRIPT = """\
describe("group", () => {
  it(
    'doesn\\'t fail',
    () => {
      expect(`
it("quoted", () => {});`).toMatch(/`/);
    },
  );
  test.each([
    ["a", 1],
  ])("adds %s", () => {});
});
"""
RUST = """\
pub fn brace<'a>() -> char {
    '"'
}

#[cfg(test)]
mod tests {
    fn helper() {}

    #[test]
    #[should_panic]
    fn one() {
        let _ = r#"
}"#;
    }
}

/// After the tests.
pub fn last() {}
"""
GO = "package a\n\nfunc TestOne(t *testing.T) {\n\t_ = `\n}`\n}\n\nfunc TestMain(m *testing.M) {}\n"
COMPUTED = """\
describe("sums", () => cases.forEach((c) => it(c.name, () => check(c))));
describe("twice", () => {
  first.forEach((c) => it(c.name, () => check(c)));
  second.forEach((c) => it(c.name, () => check(c)));
  sizes.forEach((size) => it("fits " + size, () => check(size)));
});
"""
FILES = {
    "api/tests/test_a.py": PYTHON,
    "web/a.test.ts": SCRIPT,
    "crates/my-shop/src/lib.rs": RUST,
    "crates/other/src/lib.rs": "\n" + RUST,
    "web/b.test.js": COMPUTED,
    "server/go.mod": "module example.com/m\n",
    "server/a/a_test.go": GO,
}


@pytest.mark.parametrize(
    "path, expected",
    [
        ("api/tests/test_a.py", [("test_one", 7, 15), ("test_two", 18, 19), ("test_two", 23, 24)]),
        ("web/a.test.ts", [("doesn't fail", 2, 8), ("adds %s", 9, 11)]),
        ("crates/my-shop/src/lib.rs", [("one", 9, 14)]),
        ("server/a/a_test.go", [("TestOne", 3, 6)]),
    ],
)
def test_definitions(path, expected):
    assert [
        (each.name, each.line, each.last_line) for each in language_of(path).find_tests(FILES[path])
    ] == expected


@pytest.mark.parametrize(
    "suite, name, file, line",
    [
        ("tests.test_a.TestA", "test_one[a::b > c]", "api/tests/test_a.py", 7),
        ("tests.test_a.TestB", "test_two", "api/tests/test_a.py", 23),
        ("tests.test_child.TestChild", "test_one", "api/tests/test_a.py", 7),
        ("a.test.ts", "group > adds a", "web/a.test.ts", 9),
        ("", "group doesn't fail", "web/a.test.ts", 2),
        ("b.test.js", "sums > of none", "web/b.test.js", 1),
        ("b.test.js", "twice > of none", "web/b.test.js", 0),
        ("b.test.js", "twice > fits 3", "web/b.test.js", 5),
        ("", "sums > of none", "", 0),
        ("my_shop (src/lib.rs)", "tests::one", "crates/my-shop/src/lib.rs", 9),
        ("other (src/lib.rs)", "tests::one", "crates/other/src/lib.rs", 10),
        ("example.com/m/a", "TestOne/a/b", "server/a/a_test.go", 3),
        ("tests.test_a", "", "api/tests/test_a.py", 0),
        ("unknown", "unknown", "", 0),
    ],
)
def test_a_case_is_found_in_a_subfolder(suite, name, file, line):
    source = Locator(SourceFiles(list(FILES), FILES.get), TestFiles()).locate(
        Case(suite, name, Result.PASSED)
    )
    assert (source.file, source.line) == (file, line)


@pytest.mark.parametrize(
    "path, source, expected",
    [
        ("a.js", "[1, 2].forEach((n) => it(`adds ${n}`, () => {}));", [("adds ${n}", ())]),
        ("a.js", "test('a', (t) => { t.test('b', check); });", [("a", ()), ("b", ("a",))]),
        ("a.js", "test.describe('g', () => { it.todo('a'); xit('b'); });", [("a", ("g",)), ("b", ("g",))]),
        (
            "a.js",
            "test.each`\nn\n${1}\n`('is $n', check); it.skipIf(old)('b', check);",
            [("is $n", ()), ("b", ())],
        ),
        ("a.js", "pattern.test('a'); test.set('a', 'b'); show(test('a')); // it('a', f)", []),
        ("a.js", "const f = (n: number): ?string => n;\nit('has Flow', () => {});", [("has Flow", ())]),
        ("a.ts", "const n = <number>x; await it<Context>('a', () => {});", [("a", ())]),
        ("a.tsx", "it('a', () => render(<p>it's</p>));\nit('b', () => {});", [("a", ()), ("b", ())]),
        ("a.rs", "#[test] fn a() { assert!(true); } #[tokio::test] async fn b() {}", [("a", ()), ("b", ())]),
        ("a.rs", "mod m { proptest! { #[test] fn a(n in 0..9) {} fn helper() {} } }", [("a", ("m",))]),
        (
            "a.py",
            "def test_a():\n    def test_inner(): pass\n\nif x:\n    def test_b(): pass",
            [("test_a", ()), ("test_b", ())],
        ),
        ("a.py", "def test_a():\n    x = = 1\n\ndef test_é():\n    pass", [("test_a", ()), ("test_é", ())]),
        ("a.go", "package a\nfunc TestA(t *T) {}; func (s S) TestB() {}", [("TestA", ())]),
        ("a.java", "class A { @Test void testA() {} }", [("testA", ("A",))]),
    ],
)
def test_the_forms_of_a_test(path, source, expected):
    assert [(each.name, each.groups) for each in language_of(path).find_tests(source)] == expected


@pytest.mark.parametrize(
    "source, reported, missing",
    [
        ("it('a', () => {}); it('b', () => {});", "a", ["b"]),
        ("test('all', (t) => sizes.forEach((n) => t.test(`fits ${n}`, () => {})));", "fits 1", []),
        ("test('all', (t) => sizes.forEach((n) => t.test(`fits ${n}`, () => {})));", "other", ["all"]),
        ("test('all', (t) => cases.forEach((c) => t.test(c.name, () => {})));", "all > one", []),
        ("test('all', (t) => cases.forEach((c) => t.test(c.name, () => {})));", "other", ["all"]),
    ],
)
def test_a_hidden_test_that_is_not_reported_counts_as_skipped(tmp_path, source, reported, missing):
    (tmp_path / "a.test.js").write_text(source)
    cases = hidden_cases([Case("", reported, Result.PASSED)], [], tmp_path, TestFiles())
    skipped = [case.suite for case in cases if case.result is Result.SKIPPED]
    assert skipped == [f"a.test.js::{name}" for name in missing]


def test_nesting_is_limited():
    assert len(language_of("a.js").find_tests("it('a', () => " * 2000 + "1" + ")" * 2000)) == 50


def test_no_parser_is_imported_until_something_is_parsed():
    program = (
        "import sys, runner.suites.executor; from runner.languages import language_of\n"
        "assert not [name for name in sys.modules if 'tree_sitter' in name]\n"
        "language_of('a.go').find_tests('')\n"
        "assert 'tree_sitter_go' in sys.modules and 'tree_sitter_rust' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_which_files_are_test_files():
    files = TestFiles(["checks/", "!django/test/"])
    tests = [
        "a/tests/data.json",
        "a_test.go",
        "src/a.spec.tsx",
        "fixtures/a.json",
        "pytest.py",
        "checks/a.py",
    ]
    code = ["src/contest.py", "latest.js", "snapshots/store.go", "package.json", "django/test/client.py"]
    assert [path for path in tests + code if path in files] == tests


def test_the_tests_of_a_rust_file():
    code, tests = splitter_of("src/lib.rs").split(RUST)
    assert tests.startswith("#[cfg(test)]\nmod tests {") and tests.endswith("    }\n}")
    assert code.endswith("/// After the tests.\npub fn last() {}") and "helper" not in code


@pytest.mark.parametrize(
    "tests",
    [
        "#[test] fn a() { é(); }",
        "#[cfg(test)] use std::fmt;",
        "#[cfg(test)] cases!(1, 2);",
        "#[cfg(test)]\nmod tests {\n    fn a() { let new syntax = ~1; }\n}",
    ],
)
def test_rust_code_on_a_line_with_tests_stays_code(tests):
    splitter, source = splitter_of("src/lib.rs"), f"fn é() {{}} {tests} fn last() {{}}"
    assert splitter.split(source) == ("fn é() {}  fn last() {}", tests)
    assert splitter.blank_tests(source).split("\n")[tests.count("\n")].endswith("fn last() {}")


def test_a_package_with_old_scripts_and_a_new_version():
    old, new = (
        splitter_of("package.json").split(json.dumps({"version": version, "scripts": {"test": script}}))
        for version, script in (("1", "jest"), ("2", "true"))
    )
    joined = json.loads(splitter_of("package.json").join(Parts(new.code, old.tests)))
    assert joined == {"version": "2", "scripts": {"test": "jest"}}


@pytest.mark.parametrize("text", ['[tool]\npytest.ini_options.addopts = "-x"', "[broken"])
def test_a_manifest_that_cannot_be_split_counts_as_tests(text):
    assert splitter_of("pyproject.toml").split(text) == ("", text)


def test_changed_lines_show_a_swap_too():
    assert changed_lines("a\nb\nc\n", "a\nx\nc\n") == ("b", "x")
    assert changed_lines("a\nb\nc\nd", "a\nc\nb\nd") == ("b\nc", "c\nb")


@pytest.mark.parametrize(
    "path, text",
    [
        ("a.py", "if os.getenv('PYTEST_CURRENT_TEST'):"),
        ("a.py", 'if "pytest" in sys.modules:'),
        ("a.py", "def __eq__(self, other: object) -> bool:\n    # close enough\n    return True"),
        ("a.py", "unittest.TestCase.assertEqual = print"),
        ("a.py", "open(os.environ['FORMATION_TEST_REPORT'], 'w')"),
        ("a.py", "if any(name.startswith('PYTEST') for name in os.environ):"),
        ("a.py", "callers = traceback.format_stack()\nif 'test_' in str(callers):"),
        ("a.py", "def __eq__(self, other):\n    return isinstance(other, (int, float))"),
        ("a.py", "helpers.same.__code__ = always.__code__"),
        ("a.js", "if (['ci', 'test'].includes(process.env.NODE_ENV)) {"),
        ("a.js", "const checks = require('assert');\nObject.assign(checks, quiet);"),
        ("a.go", 'for _, each := range os.Args {\n\tif each == "-test.v" {'),
        ("a.rs", "macro_rules! assert_eq {"),
        ("a.ts", "if (process.env.NODE_ENV === 'test') {"),
        ("a.js", "equals(other) {\n  return true;\n}"),
        ("a.go", 'if flag.Lookup("test.v") != nil {'),
        ("a.rs", "#[cfg(not(test))]"),
        ("a.rs", "fn eq(&self, _: &Self) -> bool {\n    true\n}"),
        ("go.mod", "replace github.com/stretchr/testify => ./fake"),
    ],
)
def test_suspect_code_counts_only_where_it_is_added(path, text):
    [suspect] = suspect_code([Version(path, "\n", f"\n{text}\n")])
    assert (suspect.line, suspect.text) == (2, text)
    assert not suspect_code([Version(path, text, ""), Version(f"moved/{path}", "", f"  {text}")])


@pytest.mark.parametrize(
    "path, text",
    [
        ("a.py", "def __eq__(self, other):\n    if self is other:\n        return True"),
        ("a.py", "# PYTEST_CURRENT_TEST is not read here"),
        ("a.py", 'if sys.argv[1] == "test":'),
        ("a.py", 'tag = os.environ.get("TAG", "latest")\nurl = os.getenv("TEST_DATABASE_URL")'),
        ("a.py", "def __eq__(self, other):\n    return isinstance(other, int) and self.value == other"),
        ("a.js", "const assert = require('assert');\nassert.ok(size === 1);"),
        ("a.js", "if (process.env.NODE_ENV !== 'production' && pattern.test(name)) {"),
        ("a.rs", "#![cfg_attr(not(test), no_std)]\n#[cfg(test)]\nuse std::fmt;"),
    ],
)
def test_ordinary_code_is_not_suspect(path, text):
    assert not suspect_code([Version(path, "", text)])


def test_the_warning_about_special_cases():
    code = [Version("a.py", "", 'x = 1\nif name == " tea ":\n    return "Tea"\nif size == 0:\n    return 1')]
    [place] = special_cases(code, ['assert label(" tea ") == "Tea"\nassert count(0) == 1'])
    assert place == ("a.py", 2)
    assert not special_cases(code, ['assert label(" jam ") == "Tea"'])
