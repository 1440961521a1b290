"""A court that reviews a change: the diff that its offices get, and its verdict as data."""

import json
from xml.etree import ElementTree

import pytest

from runner.court.review_target import TargetReader
from runner.reports.junit import junit
from runner.reports.sarif import sarif

from support.court import report

BLOCKING = {"severity": "blocking", "file": "src/greet.py", "line": 1, "text": "An empty name crashes it."}
MINOR = {"severity": "minor", "file": "invented.py", "line": 3, "text": "Tell @someone."}


@pytest.fixture
def topic(project):
    project.commit_all()
    project.shell("git switch -qc topic; echo one > one.txt; git add -A; git commit -qm 'Add one' -m Because")
    project.shell("echo two > two.txt; git add -A; git commit -qm 'Add two'")
    return project


def test_each_kind_of_target_gives_its_own_diff(topic):
    def added(target):
        change = TargetReader(topic.workspace, topic.env, topic.root, topic.home).read(target)
        return change and [line[1:] for line in change.text.splitlines() if line in ("+one", "+two", "+new")]

    topic.shell("echo new >> two.txt")
    assert added("HEAD") == ["one", "two", "new"]
    assert added("topic") == added("main...topic") == added("main..") == ["one", "two"]
    assert added("HEAD~1..HEAD") == ["two"]
    assert [added(each) for each in ("src/greet.py", "the parser", "../docs", "--output=x")] == [None] * 4
    topic.shell("git stash -q; git branch -f main")
    assert added("HEAD") == ["two"]


def test_the_default_branch_may_have_any_usual_name_and_an_untracked_file_is_only_named(topic):
    topic.shell("git branch -m main trunk; echo private > notes.txt")
    text = TargetReader(topic.workspace, topic.env, topic.root, topic.home).read("HEAD").text
    assert "+one" in text and "not shown: notes.txt" in text and "private" not in text


def test_the_built_in_review_hands_its_offices_the_diff_and_the_messages(topic):
    topic.write("doc.yaml", {"extends": "builtin:code-review", "agent": topic.actor, "bureaus": False})
    assert topic.apply().status == "done"
    briefs = {request["role"]: request["brief"] for request in topic.requests()}
    for role in ("draft", "review", "ministry", "censor"):
        assert "+two" in briefs[role] and "Because" in briefs[role]
    assert "+two" not in briefs["memorial"] and "`request_changes`" in briefs["memorial"]


@pytest.mark.parametrize(("key", "exit_code"), [("verdict", 0), ("failOnVerdict", 1)])
def test_a_blocking_finding_reaches_every_report(project, court, key, exit_code):
    review = {"set": {"verdict": "approve", "findings": [MINOR, BLOCKING]}}
    result = court({"memorial": review, "reconcile": review}, **{key: True})
    assert (result.exit_code, result.data["verdict"]) == (exit_code, "request_changes")
    first_screen = "\n".join(report(result).splitlines()[:10])
    assert "**Blocking** at `src/greet.py:1`" in first_screen and "`@someone`" in first_screen
    failed = ElementTree.fromstring(junit(result)).findall(".//testcase[failure]")
    assert [case.get("file") for case in failed] == [None, "src/greet.py"]
    results = json.loads(sarif(result))["runs"][0]["results"]
    places = [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in results]
    assert (places, [each["level"] for each in results]) == (["src/greet.py", "doc.yaml"], ["error", "note"])


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        ([{"verdict": "approve", "findings": []}], "done"),
        ([{"verdict": "Request changes"}, {"verdict": "approve"}], "failed"),
        ([{"verdict": "approve", "findings": [{"severity": "blocker"}]}, {"verdict": "approve"}], "failed"),
        ([{}, {}], "partial"),
    ],
)
def test_only_a_clear_approval_passes_and_a_repair_cannot_take_a_refusal_back(court, replies, status):
    cues = {"memorial": {"set": {"verdict": "approve"}}, "reconcile": [{"set": each} for each in replies]}
    result = court(cues, failOnVerdict=True)
    assert (result.status, result.exit_code == 0) == (status, status == "done")


def test_a_request_for_changes_in_prose_counts(court):
    replies = [{"print": "Verdict: request changes."}, {"set": {"verdict": "approve"}}]
    cues = {"memorial": {"set": {"verdict": "approve"}}, "reconcile": replies}
    assert court(cues, failOnVerdict=True).status == "failed"
