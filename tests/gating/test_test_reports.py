"""What a gate reads and says when the steps are not one plain test command."""

import pytest

from support.gating import POLICY, branch_off, commit

REPORT = '"$FORMATION_TEST_REPORT"'
UNIT, API = f"cat tests/unit.tap >{REPORT}", f"cat tests/api.tap >{REPORT}"


def gate(project, steps, change, code=0):
    project.write("src/greet.py", "hello")
    project.write("tests/unit.tap", "1..2\nok 1 - a\nok 2 - b\n")
    project.write("tests/api.tap", "1..1\nok 1 - c\n")
    tests = {"name": "tests", "tests": {"format": "tap"}, "steps": steps}
    branch_off(project, verifiers=[tests, POLICY["verifiers"][1]])
    commit(project, change)
    return project.json("apply", "doc.yaml", "--input", "base=main", code=code)


@pytest.mark.parametrize("steps", [[UNIT, API], [f"({UNIT}) && {API}"]], ids=["steps", "commands"])
def test_a_report_that_another_replaces_still_counts(project, steps):
    tests = gate(project, steps, {"tests/unit.tap": "1..1\nok 1 - a\n"}, 3)["tests"]

    assert [(each["kind"], each["test"]) for each in tests["findings"]] == [("dropped", "b")]


@pytest.mark.parametrize(
    "step",
    [
        f"printf '1..1\\nnot ok 1 - c\\n' >{REPORT}; false || {API}",
        {
            "cmd": f"test -e {REPORT}.x || {{ echo cut >{REPORT}; : >{REPORT}.x; false; }}; {API}",
            "retries": 1,
        },
        f"echo 1..1 >{REPORT}; : kept; test $_ = kept; echo ok 1 - c >>{REPORT}",
    ],
    ids=["second try", "retried step", "appended"],
)
def test_a_report_that_is_written_in_several_goes_counts_once(project, step):
    result = gate(project, [step], {"README.md": "Text."})

    assert (result["verdict"], result["tests"]["counts"]["passed"]) == ("PASS", 1)


def test_a_missing_snapshot_is_not_to_be_ignored(project):
    [failure] = gate(project, [f"{API}; echo 1 >a.snap"], {"README.md": "Text."}, 1)["failures"]

    assert "commit it" in failure["fix"] and "ignore" not in failure["fix"]


def test_the_command_that_failed_is_named(project):
    step = "cd tests\necho $(false)\ngrep -q absent \\\n  api.tap | cat\necho not reached"
    gate(project, [step], {"README.md": "Text."}, 1)

    assert "`grep -q absent api.tap | cat` exited with 1, at line 3" in project.status().report.why
