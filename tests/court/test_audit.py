"""Every office is held to its write scope."""

import pytest

import runner

from support.court import HANG, asked, brief, order, report, state_of, stopped_at
from support.project import wait_until

EDIT = {"run": "echo tampered >> src/greet.py"}
ORIGINAL = "print('hello')\n"


@pytest.mark.parametrize("node", ["triage", "draft/1", "review/1", "censor", "memorial", "reconcile"])
def test_a_department_that_writes_fails_the_run_and_the_file_is_put_back(project, court, node):
    result = court({node: EDIT})
    assert (result.status, result.data["reason"]) == ("failed", f"{node}: forbidden writes: src/greet.py")
    assert (asked(project)[-1], project.read("src/greet.py")) == (node, ORIGINAL)
    assert "put back: src/greet.py" in report(result)


def test_what_ministries_change_is_listed_for_the_censorate_and_the_reader(project, court):
    cues = {
        "war/report": {"run": "touch new.txt passing.txt; rm docs/first.md"},
        "works/report": {"run": "rm passing.txt"},
    }
    result = court(cues)
    assert (result.status, result.data["changed"]) == ("done", ["docs/first.md", "new.txt"])
    assert "docs/first.md\nnew.txt" in brief(project, "censor")


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({"writes": ["src/"]}, "done"),
        ({"writes": ["docs/"]}, "failed"),
        ({"writes": []}, "failed"),
        ({"writes": [], "offices": {"war": {"writes": ["src/"]}}}, "done"),
        ({"offices": {"war": {"writes": ["docs/"]}, "works": {"writes": ["src/"]}}}, "failed"),
        ({"protect": ["*.py"]}, "failed"),
        ({"writes": [], "ignore": ["src/"]}, "done"),
    ],
)
def test_a_bureau_has_its_ministrys_scope(project, court, keys, status):
    assert court({"war/officers": EDIT}, bureaus=True, bureausPerMinistry=1, **keys).status == status
    assert bool(asked(project, role="ministry")) is (status == "done")


def test_no_ministry_may_edit_the_document(court):
    assert "forbidden writes: doc.yaml" in court({"war/report": {"run": "echo >> doc.yaml"}}).data["reason"]


def test_steps_are_audited_too(project, court):
    result = court(writes=["docs/"], offices={"war": {"steps": ["touch stray"]}})
    assert (result.status, result.data["timeline"][-1]["status"]) == ("failed", "failed")
    assert not asked(project, office="war")


def test_an_adviser_may_not_use_the_stalled_ministrys_scope(project, court):
    result = court({"ministry": HANG, "escalate": EDIT}, stallThreshold="20ms", maxStallRetry=0)
    assert (result.status, project.read("src/greet.py")) == ("failed", ORIGINAL)
    assert len(asked(project, role="ministry")) == 1


@pytest.mark.parametrize(
    ("path", "status"), [("src/new.py", "done"), ("docs/new.md", "done"), ("stray", "failed")]
)
def test_overlapping_ministries_are_held_to_the_union_of_their_scopes(project, court, path, status):
    offices = {"war": {"writes": ["src/"]}, "works": {"writes": ["docs/"]}}
    result = court({"war/report": {"run": f"touch {path}"}}, maxParallel=2, offices=offices)
    assert (result.status, bool(asked(project, role="censor"))) == (status, status == "done")


def test_after_a_violation_no_waiting_ministry_gets_a_turn(project, court):
    cues = {"war/report": {"run": "touch stray"}, "works/report": {"busy": 0.05}}
    result = court(cues, ministries=["war", "works", "rites"], maxParallel=2, writes=["src/"])
    assert result.status == "failed" and not asked(project, office="rites")


def test_a_stop_does_not_hide_a_violation(project, understudy):
    project.cue({"review": [EDIT | HANG, {}]})
    stopped = stopped_at(project, project.court(), "review/1")
    assert "forbidden writes: src/greet.py" in report(stopped)
    assert project.resume().status == "failed"
    assert not asked(project, role="ministry")


def test_a_stop_does_not_hide_a_violation_among_overlapping_ministries(project, understudy):
    project.cue({"war/report": [{"run": "touch stray"}, {}], "works/report": [HANG, {}]})
    stopped = stopped_at(project, project.court(maxParallel=2, writes=["src/"]), "works/report")
    assert stopped.data["violations"] == ["war/report, works/report: forbidden writes: stray"]
    with pytest.raises(runner.Refused, match="stray"):
        project.resume()
    (project.workspace / "stray").unlink()
    assert project.resume().status == "failed"


def test_a_crash_does_not_hide_a_violation(project):
    project.cue({"war/report": [{"run": "touch stray", "hang": True}, {}]})
    project.write("doc.yaml", project.court(orders=[order("war")], writes=["src/"]))
    with project.start("apply", "doc.yaml") as process:
        wait_until(lambda: project.exists("stray"))
        process.kill()
    assert state_of(project).status == "interrupted"
    with pytest.raises(runner.Refused, match="stray"):
        project.resume()
    (project.workspace / "stray").unlink()
    assert project.resume().status == "done"


def test_a_workspace_that_cannot_be_audited_fails_before_any_turn(project, court):
    result = court(snapshotMaxFiles=2)
    assert (result.status, asked(project)) == ("failed", [])
    assert "the audit is incomplete" in result.data["reason"]
