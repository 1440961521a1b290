"""Reading reports, whole and damaged."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.suites import readers
from runner.suites.cases import Case, Result, dump_cases, load_cases
from runner.suites.changing_ids import with_ids_of
from runner.suites.facts import Source
from runner.suites.host import ReportFormat
from runner.suites.readers import collector, read_report


def go_events(*events):
    keys = ("Action", "Test", "Output")
    return "".join(
        json.dumps({"Package": "p", **dict(zip(keys, each, strict=False))}) + "\n" for each in events
    )


def jest_test(title, status):
    return {"ancestorTitles": ["group"], "title": title, "status": status, "failureMessages": ["boom"]}


# Each has a test that passes, one that fails with "boom", and one that is skipped.
REPORTS = {
    "junit": """\
<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="all" failures="1">
<testcase classname="m" name="good"/>
<testcase classname="m" name="bad"><failure message="boom"/></testcase>
<testcase classname="m" name="later"><skipped/></testcase>
</testsuite></testsuites>""",
    "tap": "ok 1 - good\nnot ok 2 - bad\n  ---\n  message: boom\n  ...\nok 3 - later # SKIP\n1..3",
    "go": go_events(
        *(("run", "good"), ("pass", "good"), ("run", "bad"), ("output", "bad", "boom\n"), ("fail", "bad")),
        *(("run", "later"), ("skip", "later"), ("fail",)),
    ).rstrip(),
    "jest": json.dumps(
        {
            "numFailedTests": 1,
            "testResults": [
                {
                    "name": "a.test.js",
                    "status": "failed",
                    "assertionResults": [
                        jest_test("good", "passed"),
                        jest_test("bad", "failed"),
                        jest_test("later", "pending"),
                    ],
                }
            ],
        }
    ),
    "cargo": """\
     Running unittests src/lib.rs (target/debug/deps/shop-65851ee074f28280)

running 3 tests
test good ... ok
test bad ... FAILED
test later ... ignored, slow

failures:

---- bad stdout ----
test printed ... ok
boom

test result: FAILED. 1 passed; 1 failed; 1 ignored;""",
}


@pytest.fixture
def read(tmp_path):
    def read(format, text):
        (tmp_path / "report").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_report(ReportFormat(format), tmp_path / "report", list, tmp_path)

    return read


def results(report):
    return {case.name.rpartition(" > ")[2] or case.suite: case.result.value for case in report.cases}


@pytest.mark.parametrize("format", REPORTS)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n"])
def test_a_whole_report(read, format, saved):
    report = read(format, saved(REPORTS[format]))
    assert report.problem is None
    assert results(report) == {"good": "passed", "bad": "failed", "later": "skipped"}
    assert "boom" in report.cases[1].message
    assert load_cases("".join(dump_cases(report.cases))) == report.cases


def test_pytests_colours_are_left_out_of_a_message(read):
    case = '<testcase name="a"><failure message="#x1B[92m+ two#x1B[39;49;00m"/></testcase>'
    assert read("junit", f"<testsuite>{case}</testsuite>").cases[0].message == "+ two"


def test_vitests_headline_with_its_rests_of_colour_is_not_repeated(read):
    failure = '<failure message="wrong[90m\n[32m- 2[39m">AssertionError: wrong\n- 2</failure>'
    report = read("junit", f'<testsuite><testcase name="a">{failure}</testcase></testsuite>')
    assert report.cases[0].message == "AssertionError: wrong\n- 2"


@pytest.mark.parametrize("format", REPORTS)
def test_a_report_that_is_cut_off_anywhere_is_a_problem(tmp_path, format):
    whole = REPORTS[format]
    for length in range(len(whole)):
        (tmp_path / "report").write_text(whole[:length])
        assert read_report(ReportFormat(format), tmp_path / "report", list, tmp_path).problem, length


@pytest.mark.parametrize("format", REPORTS)
@settings(max_examples=60)
@given(data=st.data())
def test_damage_never_crashes_a_reader(tmp_path, format, data):
    whole = REPORTS[format]
    start = data.draw(st.integers(0, len(whole)))
    junk = data.draw(
        st.sampled_from(["null", "[]", "1e999", '"\\ud800"', "\n", "    ", "\x1b[2J"]) | st.text()
    )
    damaged = whole[:start] + junk + whole[start + data.draw(st.integers(0, 12)) :]
    (tmp_path / "report").write_bytes(damaged.encode("utf-8", "replace"))
    report = read_report(ReportFormat(format), tmp_path / "report", list, tmp_path)
    assert all(case.id.isprintable() or "\x1b" not in case.id for case in report.cases)
    assert report.cases or report.problem or format != "junit"


@pytest.mark.parametrize("format", ["tap", "go", "jest", "cargo"])
def test_without_a_file_the_output_is_read(tmp_path, format):
    output = f"> shop@1.0.0 test\n\n{REPORTS[format]}\nDone.\n"
    pieces = [output[start : start + 7] for start in range(0, len(output), 7)]
    report = read_report(ReportFormat(format), tmp_path / "none", lambda: pieces, tmp_path)
    assert (report.problem, len(report.cases)) == (None, 3)


@pytest.mark.parametrize(
    "format, text, cause",
    [
        ("junit", '<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "entities"),
        ("junit", "<html/>", "does not start with"),
        ("junit", "<testsuite>" * 200, "nested"),
        ("junit", b"\xff\xfe\0\0", "not JUnit XML"),
        ("jest", '{"testResults": ' + "[" * 100_000, "not JSON"),
        ("jest", '{"testResults": [{"name": 1, "assertionResults": []}]}', "not the JSON"),
        ("jest", '{"numFailedTests": 1, "testResults": []}', "names none"),
        ("go", '{"Action": [], "Package": "p"}', "does not write"),
        ("go", "ok  \texample.com/m\t0.1s", "no events"),
        ("tap", "1..3\nok 1\nok 2", "plans 3 tests but has 2"),
        ("tap", "1..1\nok 1\nBail out! no database", "bailed out"),
        ("tap", " " * 4000 + "ok 1", "nested"),
        ("cargo", "running 1 test\n.\ntest result: ok. 1 passed; 0 failed; 0 ignored;", "--quiet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_report_is_refused_with_its_cause(read, format, text, cause):
    assert cause in read(format, text).problem


@pytest.mark.parametrize("format", REPORTS)
def test_the_limits(read, monkeypatch, format):
    monkeypatch.setattr(collector, "MAX_CASES", 2)
    assert "more than 2 test cases" in read(format, REPORTS[format]).problem
    monkeypatch.setattr(readers, "MAX_REPORT_BYTES", 50)
    assert "is larger than" in read(format, REPORTS[format]).problem


def test_a_folder_of_reports_and_a_pipe(tmp_path):
    (folder := tmp_path / "reports").mkdir()
    for name in ("a.xml", "b.xml"):
        (folder / name).write_text(REPORTS["junit"])
    (folder / "output.txt").write_text("not XML")
    os.mkfifo(folder / "pipe.xml")
    report = read_report(ReportFormat.JUNIT, folder, list, tmp_path)
    assert (report.problem, [case.id for case in report.cases[::3]]) == (None, ["m::good", "m::good #2"])
    assert (
        "wrote no test report" in read_report(ReportFormat.JUNIT, folder / "pipe.xml", list, tmp_path).problem
    )


def test_names_lose_the_workspace_and_whatever_a_terminal_would_obey(read, tmp_path):
    report = read("tap", f"1..2\nok 1 - reads {tmp_path}/a.txt\x1b[31m\x07\nok 2 - {'x' * 900}")
    assert report.cases[0].id == "reads a.txt\ufffd"
    assert len(report.cases[1].id) < 400


@pytest.mark.parametrize(
    "format, text",
    [
        ("junit", '<testsuite name="s" errors="1"><testcase name="a"/></testsuite>'),
        ("junit", '<testsuite><testcase name="a"><skipped/><failure/></testcase></testsuite>'),
        ("tap", "    ok 1 - child\n    1..1\nnot ok 1 - parent\n1..1"),
        ("tap", "1..1\nnot ok 1 - a # SKIP"),
        ("tap", "1..1\nnot ok 1 - a \\# TODO"),
        ("go", go_events(("run", "TestA"), ("pass", "TestA"), ("fail",))),
        ("go", go_events(("run", "TestA"), ("pass",))),
        (
            "go",
            go_events(
                ("run", "TestA"), ("run", "TestA/b"), ("pass", "TestA/b"), ("fail", "TestA"), ("fail",)
            ),
        ),
        ("go", "# p [p.test]\n./a_test.go:3:1: undefined: X\nFAIL\tp [build failed]"),
    ],
)
def test_a_failure_outside_a_plain_test_is_not_lost(read, format, text):
    report = read(format, text)
    assert (report.problem, sum(case.is_failure for case in report.cases)) == (None, 1)


def junit(*cases, name="all"):
    tags = [f'<testcase classname="{suite}" name="{test}">{inner}</testcase>' for suite, test, inner in cases]
    return f'<testsuite name="{name}">{"".join(tags)}</testsuite>'


def jest(**keys):
    test = {"ancestorTitles": [], "title": "a", "status": "passed", **keys}
    return json.dumps({"testResults": [{"name": "a.test.js", "assertionResults": [test]}]})


def go_package(result):
    return go_events(("run", "TestA"), (result, "TestA"), (result,))


@pytest.mark.parametrize(
    "format, text, expected",
    [
        ("junit", junit(*[("m", "test_a", "")] * 3, name="pytest"), [("passed", True)]),
        ("junit", junit(("m", "a", ""), ("m", "a", "<failure/>"), name="pytest"), [("failed", False)]),
        ("junit", junit(("p.ShopTest", "a", "<flakyFailure/>")), [("passed", True)]),
        ("junit", junit(("p.ShopTest", "a()", "<failure/>"), ("p.ShopTest", "a()", "")), [("passed", True)]),
        ("jest", jest(invocations=2), [("passed", True)]),
        ("jest", jest(failureMessages=["the first try, as Vitest keeps it"]), [("passed", True)]),
        ("go", go_package("fail") + go_package("pass"), [("passed", True)]),
        ("go", go_package("pass") + go_package("fail"), [("passed", False), ("failed", False)]),
        (
            "junit",
            junit(("a.test.js", "works", "<failure/>"), ("a.test.js", "works", "")),
            [("failed", False), ("passed", False)],
        ),
    ],
    ids=lambda value: str(value)[:10],
)
def test_the_tries_of_a_test_are_one_test_but_namesakes_are_not(read, format, text, expected):
    assert [(case.result, case.retried) for case in read(format, text).cases] == expected


def test_rows_that_were_stored_without_the_newest_field_load():
    assert not load_cases('[["m","a","passed","","",0,0.0,false]]\n')[0].retried


def cargo(lines, passed, failed=0, ignored=0):
    counts = f"{passed} passed; {failed} failed; {ignored} ignored;"
    return f"running {passed + failed + ignored} tests\n{lines}\n\ntest result: ok. {counts}"


PROVE = """\
t/a.t ..\x20
ok 1 - one
ok 2
1..2
ok
t/b.t .. skipped: no db
t/c.t ..\x20
Dubious, test returned 2 (wstat 512, 0x200)
No subtests run
# Looks like your test exited with 3 just after 1.
t/d.t ..\x20
ok 1 - one
1..1
Dubious, test returned 3 (wstat 768, 0x300)
Files=4, Tests=3,  0 wallclock secs
Result: FAIL"""
LATIN = '<?xml version="1.0" encoding="%s"?>' + junit(("m", "café", ""))


@pytest.mark.parametrize(
    "format, text, expected",
    [
        ("junit", '<testsuite><testcase name="a" status="run" result="skipped"/></testsuite>', "a skipped"),
        ("junit", junit(("m", "\x1b[32ma&#x1B;[0m&#27;[0m", "\x00")), "m::a passed"),
        ("junit", (LATIN % "ISO-8859-1").encode("latin-1"), "m::café passed"),
        ("junit", (LATIN % "UTF-16").encode("utf-16"), "m::café passed"),
        ("junit", LATIN % "UTF-16", "m::café passed"),
        (
            "junit",
            junit(("unittest.loader._FailedTest.tests", "test_a", "<error/>")),
            "tests.test_a unloaded",
        ),
        ("junit", junit(("", "setUpClass (test_a.Shop)", "<error/>")), "test_a.Shop unloaded"),
        ("cargo", cargo("42test a ... ok\ntest b ... 42ok", 2), "a passed, b passed"),
        ("cargo", cargo("no test here test a ... ok", 1), "a passed"),
        ("cargo", cargo("test ui ... \ntest tests/ui/a.rs ... ok\nok", 1), "ui passed"),
        (
            "cargo",
            cargo("test a ... ok\nFAILED\ntest b ... FAILED\nok\nfailures:\n    a", 1, 1),
            "a failed, b passed",
        ),
        ("cargo", cargo("test a ... 42ignored, slow\ntest b c ... ok", 1, 0, 1), "a skipped, b c passed"),
        ("cargo", cargo("test a.rs - f (line 1) - compile ... ok", 1), "a.rs - f skipped"),
        ("cargo", cargo("test a.rs - f (line 1) - compile fail ... ok", 1), "a.rs - f (compile_fail) passed"),
        ("tap", "ok\nok 1 - a\nok 200\nok 2 - b\n1..2", "a passed, b passed"),
        ("tap", "ok - a\nok 2 - b\n1..2", "a passed, b passed"),
        (
            "tap",
            "not ok 1 - a {\n    not ok 1 - b\n    1..1\n}\nok 2 - c {\n1..2",
            "a > b failed, c { passed",
        ),
        ("tap", "ok 1 - a # time=2ms\n{\n    ok 1 - b\n    1..1\n}\n1..1", "a > b passed"),
        (
            "tap",
            PROVE,
            "t/a.t::one passed, t/a.t::test 2 passed, t/b.t skipped, t/c.t unloaded, "
            "t/d.t::one passed, t/d.t failed",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_real_runners_write(read, format, text, expected):
    report = read(format, text)
    assert report.problem is None
    assert ", ".join(f"{case.id.removeprefix('all::')} {case.result}" for case in report.cases) == expected


def test_a_logged_line_does_not_complete_a_report(read):
    assert "plans 3 tests" in read("tap", "1..3\nok 1 - a\nok").problem
    assert "cut off" in read("tap", PROVE.partition("Files=")[0]).problem


def test_the_differing_lines_of_a_long_snapshot_are_kept(read):
    diff = "mismatch\n" + "    same,\n" * 900 + "-   one,\n+   two,\n    same,"
    [case] = read("junit", junit(("m", "a", f"<failure>{diff}</failure>"))).cases
    assert case.message == "mismatch\n-   one,\n+   two,"


@pytest.mark.parametrize(
    "now, before, source, expected",
    [
        ([f"a[{'1' * 32}]"], [f"a[{'2' * 32}]"], "", [f"a[{'1' * 32}]"]),
        (["took 1.5ms", "port 80"], ["took 12ms", "port 81"], "", ["took 1.5ms", "port 80"]),
        (["waits 200ms"], ["waits 100ms"], "it('waits 200ms')", ["waits 100ms"]),
        (["port 80"], ["port 81", "port 82"], "", ["port 81", "port 82"]),
        (["case 1"], ["case 2"], "", ["case 2"]),
    ],
)
def test_a_value_that_differs_from_run_to_run_makes_no_other_test(now, before, source, expected):
    ordinary, cases = ([Case("m", name, Result.PASSED) for name in names] for names in (now, before))
    assert [case.name for case in with_ids_of(ordinary, cases, lambda case: Source(text=source))] == expected
