"""--junit and --sarif, for each kind of document."""

from xml.etree import ElementTree

import pytest

from runner.formation.rules import current_revisions
from runner.model.errors import Refused
from runner.reports.junit import junit
from runner.reports.places import Place, Places
from runner.reports.report_files import ReportFiles
from runner.reports.sarif import sarif
from runner.suites.runners import failed_tests

from support.report_files import cases, results

HOSTILE = "]]></failure> & \x01\ufffe {0} [click](https://example.org) [[ATTACHMENT|notes]]"


def test_a_pipeline_has_a_case_for_each_step_and_its_text_stays_text(project):
    project.write("hostile.txt", f"{HOSTILE}\nsrc/a b.py:3: wrong\n")
    project.write("src/a b.py", "")
    steps = [
        "true",
        "true",
        {"cmd": "false", "allowFail": True},
        {"name": "<&>", "cmd": "cat hostile.txt; false"},
    ]
    project.write("doc.yaml", {"steps": [*steps, "never"]})
    project.command("apply", "doc.yaml", "--junit", "out/junit.xml", "--sarif", "out/run.sarif", code=1)
    xml, log = project.read("out/junit.xml"), project.read("out/run.sarif")
    assert {name: mark for (_, name), mark in cases(xml).items()} == {
        "true": "pass",
        "true (2)": "pass",
        "false": "pass",
        "<&>": "failure",
        "never": "skipped",
    }
    assert "]]></failure> &" in ElementTree.fromstring(xml).find(".//failure").text
    assert "[[ATTACHMENT|" not in xml
    assert results(log) == [("step", "error", "src/a%20b.py", 3), ("step", "warning", "doc.yaml", None)]
    assert "{{0}} [click] (https" in log


def test_a_gate_that_passed_has_every_rule_and_only_notes(passed_once):
    result = passed_once.status()
    names = ("parts", "change", "tests", "approval", "services", "diagnostics")
    unused = {("gate", rule): "skipped" for rule in names}
    rules = {("gate", rule): "pass" for rule in current_revisions()} | unused
    assert cases(junit(result)) == {("verifier/ran", "echo all is well"): "pass"} | rules
    assert results(sarif(result)) == [("attack", "note", "doc.yaml", None)] * 2


def test_a_broken_rule_and_an_attack_point_at_their_files(project):
    attacks = [
        {"target": "src/greet.py:1", "failure_mode": HOSTILE},
        {"target": "gone.py:2", "failure_mode": "it is"},
    ]
    project.cue({"adversarial": {"set": {"attacks": attacks}}, "plan": {"run": "echo more >> docs/first.md"}})
    result = project.apply(project.formation())
    marks = cases(junit(result))
    assert (marks["gate", "writes"], marks["gate", "score"]) == ("failure", "skipped")
    assert results(sarif(result)) == [
        ("writes", "error", "docs/first.md", None),
        ("attack", "note", "src/greet.py", 1),
        ("attack", "note", "doc.yaml", None),
    ]


@pytest.mark.parametrize(("strict", "level"), [(True, "error"), (False, "warning")])
def test_a_courts_charges_are_results(project, strict, level):
    charge = {"ministry": "war", "charge": "It left src/greet.py slow."}
    project.cue({"censor": {"set": {"impeachments": [charge]}}})
    result = project.apply(project.court(failOnImpeachment=strict))
    marks = cases(junit(result))
    assert results(sarif(result)) == [("charge", level, "src/greet.py", None)]
    assert (marks["court", "censor"], marks.get(("run", "court"))) == ("pass", "error" if strict else None)


def test_a_run_that_was_stopped_never_reads_as_a_success(project):
    project.cue({"any": {"tokens": 100}})
    result = project.apply(project.formation(), budget=10)
    assert cases(junit(result))["run", "formation"] == "error"
    assert results(sarif(result)) == [("run", "error", "doc.yaml", None)]
    project.command("resume", "last", "--budget", "0", "--junit", "junit.xml")
    assert set(cases(project.read("junit.xml")).values()) == {"pass", "skipped"}


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("tests/test_a.py::test_b PASSED", "FAILED tests/test_a.py::test_sum - assert 1 == 2"),
        ("ERROR: pip is old", "FAIL: test_sum (test_a.Sums.test_sum)"),
        ("--- PASS: TestB (0.00s)", "--- FAIL: TestSum (0.00s)"),
        ("test result: FAILED. 1 failed", "test sums::of_two ... FAILED"),
        ("# Subtest: sums", "not ok 1 - sums"),
        ("not ok 2 later # TODO", "not ok 3 sums"),
        ("● Console", "● sums of two"),
    ],
)
def test_a_failed_test_is_told_from_the_lines_around_it(passing, failing):
    assert failed_tests(f"{passing}\n  {failing}\n{passing}\n") == [failing]


def test_a_failed_test_is_named_however_much_output_follows_it(project):
    project.write("doc.yaml", {"steps": ["printf '# sums\\nnot ok 7 should be equal\\n'; seq 900; false"]})
    done = project.command("apply", "doc.yaml", "--junit", "junit.xml", "--sarif", "run.sarif", code=1)
    for report in (done.stdout, project.read("junit.xml"), project.read("run.sarif")):
        assert "sums: not ok 7 should be equal" in report


def test_places_are_files_of_the_repository_named_from_its_top(project):
    project.commit_all()
    project.write("src/node_modules/lib.js", "")
    (project.root / "outside.py").touch()
    output = f"""
        File "{project.workspace}/src/greet.py", line 4, in main
        at run (node_modules/lib.js:1:2) from ../../outside.py:5 and {"x" * 5000}:1
        --> greet.py:7:9
        docs/first.md:2 docs/second.md passed
    """
    assert Places(project.workspace / "src").in_output(output) == (
        Place("src/greet.py", 4),
        Place("src/greet.py", 7),
        Place("docs/first.md", 2),
    )


def test_a_report_that_could_not_be_written_is_refused_before_the_run(project):
    here = project.workspace
    (here / "link").symlink_to("src/greet.py")
    for paths in ([here / "docs"], [here / "link"], [here / "src/greet.py/a.xml"], [here / "a", here / "a"]):
        with pytest.raises(Refused, match="--junit"):
            ReportFiles(*paths)
    project.write("doc.yaml", {"steps": ["true"]})
    assert "background" in project.command("apply", "doc.yaml", "--detach", "--sarif", "a", code=2).stderr
    assert not project.home.exists()
