"""Java: finding its tests, reading what its build tools print, and marking and breaking its code."""

import subprocess

import pytest

from runner.languages import language_of
from runner.languages.file_kinds import TestFiles
from runner.proof.changed_units import changed_units
from runner.proof.faults import faults_in
from runner.proof.marks import Marks
from runner.proof.source import SourceFile
from runner.suites import runners
from runner.suites.cases import Case, Result
from runner.suites.host import ReportFormat
from runner.suites.locator import Locator
from runner.suites.readers import read_report
from runner.suites.runners.interface import LocatedTest, NarrowingRequest, SourceFiles

from support.tools import require

PATH = "core/src/test/java/shop/CartTest.java"
TESTS = """\
package shop;
class CartTest {
    @BeforeEach void testData() { String text = "@Test void quoted() {}"; }
    @DisplayName("adds")
    @org.junit.jupiter.api.Test
    void adds() {}
    @ParameterizedTest @ValueSource(ints = {1}) void each(int size) {}
    @Nested class Empty {
        @Test void adds() {}
    }
    static class Old extends TestCase { public void testOld() {} void testHelper() {} }
}
"""
FILES = SourceFiles([PATH, "pom.xml"], lambda path: TESTS)


def test_only_what_a_runner_runs_is_a_test():
    found = [(each.name, each.line) for each in language_of(PATH).find_tests(TESTS)]
    assert found == [("adds", 4), ("each", 7), ("adds", 9), ("testOld", 11)]


@pytest.mark.parametrize(
    ("suite", "name", "line"),
    [
        ("shop.CartTest", "adds", 4),
        ("shop.CartTest", "adds()", 4),
        ("shop.CartTest", "each(int)[1]", 7),
        ("shop.CartTest", "each{int}[2]", 7),
        ("shop.CartTest", "each[0: small]", 7),
        ("shop.CartTest$Empty", "adds()", 9),
    ],
)
def test_a_case_of_a_report_is_located(suite, name, line):
    source = Locator(FILES, TestFiles()).locate(Case(suite, name, Result.PASSED))
    assert (source.file, source.line) == (PATH, line)


def test_maven_leaves_out_only_whole_methods(tmp_path):
    cases = {"adds": True, "each(int)[1]": True, "each(int)[2]": False}
    tests = [LocatedTest("shop.CartTest", name, PATH, left_out, False) for name, left_out in cases.items()]
    narrowings = runners.narrowings(NarrowingRequest(tests, FILES, [PATH], False, tmp_path))
    options = runners.variables_for_copy({}, narrowings, is_brief=False)["MAVEN_OPTS"]
    assert options.split()[0] == "-Dtest=shop.CartTest,!shop.CartTest#adds"


@pytest.mark.parametrize(
    ("output", "is_read"),
    [
        (
            "[ERROR] COMPILATION ERROR :\n[ERROR] /a/B.java:[7,9] cannot find symbol\n  symbol: method fee()",
            True,
        ),
        ("/a/B.java:7: error: cannot find symbol\n  symbol: method fee()\n> Compilation failed; see", True),
        ("/a/B.java:7: error: printed by a test", False),
    ],
)
def test_a_file_that_does_not_compile_is_read_from_the_output(tmp_path, output, is_read):
    report = read_report(
        ReportFormat.JUNIT, tmp_path, lambda: [output.replace("/a", str(tmp_path))], tmp_path
    )
    expected = [("B.java", Result.UNLOADED, "B.java:7: cannot find symbol\nsymbol: method fee()")]
    assert [(case.file, case.result, case.message) for case in report.cases] == expected * is_read
    assert (report.problem is None) == is_read


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [
        (
            "int f(int a) { if (a > 0) g(); return a; }",
            "int f(final int b) { if (b > 0) { g(); } return b; }",
            False,
        ),
        ("void f() { int a = g(); }", "@Override void f() { final long a = g(); log.info(a); }", False),
        ("A f() { return new Cart(); }", "A f() { return new Basket(); }", True),
        ("static final int MOST = 1;", "static final int MOST = 2;", True),
        ("", "abstract int f(int a);", False),
    ],
)
def test_what_changes_behaviour(old, new, is_changed):
    files = [SourceFile.parse("A.java", f"class A {{ {each} }}") for each in (old, new)]
    assert any(each.unit.statements for each in changed_units([tuple(files)])) == is_changed


CODE = """\
import java.util.*;
class Shop extends Random {
    private final String name;
    Shop(String name) { super(1); this.name = name; }
    static List<String> sizes(int most) {
        List<String> found = new ArrayList<>();
        outer: for (int size = 0; size < most; size++)
            if (size == 1) continue outer;
            else if (size > 2) found.add("large");
            else switch (size) {
                case 0: found.add("none"); break;
                default: found.forEach(each -> { return; });
            }
        return found;
    }
    public static void main(String[] words) { System.out.printf("%s%s", new Shop("a").name, sizes(4)); }
} // The end."""


def test_marks_change_no_behaviour_and_every_fault_compiles(tmp_path):
    units = SourceFile.parse("Shop.java", CODE).units
    marks, log = Marks(units), tmp_path / "a log"
    statements = [each for unit in units for each in unit.statements]
    sources = {"marked": marks.written(log)["Shop.java"]}
    sources |= {
        f"fault{n}": each.applied() for n, each in enumerate(faults_in(dict.fromkeys(statements, ())))
    }
    for package, text in sources.items():
        (tmp_path / f"{package}.java").write_text(f"package {package}; {text}")

    subprocess.run([require("javac"), "-d", tmp_path, *tmp_path.glob("*.java")], check=True)
    done = subprocess.run([require("java"), "-cp", tmp_path, "marked.Shop"], capture_output=True, text=True)

    assert (done.stdout, len(sources) > 15) == ("a[none, large]", True)
    assert {visit.statement for visit in marks.visits(log.read_text().splitlines())} == set(statements)
