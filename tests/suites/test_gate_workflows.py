"""An edit of the workflow that runs the gate is a `policy` finding."""

import pytest

from runner.suites import finding_rules

from support import suites
from support.suites import Suite

GATE, OTHER = ".github/workflows/formation.yml", ".github/workflows/docs.yml"
RUNS_IT = 'jobs:\n  gate:\n    steps: [{run: "runner apply formation.yaml"}]\n'
DOCS = "jobs:\n  docs:\n    steps: [{run: make}]\n"
GITLAB = {".gitlab-ci.yml": "include: .gitlab/*.yml\n", ".gitlab/formation.yml": RUNS_IT}


def held_files(tmp_path, old, new):
    suite = Suite(tmp_path, {"README": ""} | old, "echo 1..1; echo ok - one", "tap")
    suite.write(new)
    return [each.test for each in suite.judge().findings if each.kind == "policy" and each.holds]


@pytest.mark.parametrize(
    ("old", "new", "held"),
    [
        ({GATE: RUNS_IT}, {GATE: RUNS_IT + "    if: false\n"}, [GATE]),
        ({GATE: RUNS_IT}, {GATE: None}, [GATE]),
        ({GATE: RUNS_IT}, {OTHER: DOCS + "    name: gate\n"}, [OTHER]),
        ({GATE: RUNS_IT, OTHER: DOCS}, {OTHER: DOCS + "    timeout-minutes: 5\n"}, []),
        (GITLAB, {".gitlab-ci.yml": "a: {script: make}\n"}, [".gitlab-ci.yml"]),
        ({".gitlab-ci.yml": "a: {script: make}\n"}, GITLAB | {GATE: RUNS_IT}, []),
    ],
    ids=["edited", "removed", "a second gate", "another workflow", "no longer included", "first added"],
)
def test_only_what_decides_how_the_gate_runs_is_held(tmp_path, old, new, held):
    assert held_files(tmp_path, old, new) == held


def test_a_run_that_began_under_the_first_revision_keeps_its_verdict(tmp_path, monkeypatch):
    revisions = finding_rules.current_finding_revisions() | {"policy": 1}
    monkeypatch.setattr(suites, "current_finding_revisions", lambda: revisions)
    assert held_files(tmp_path, {GATE: RUNS_IT}, {GATE: None}) == []
