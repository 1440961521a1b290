import json

import pytest

from runner.cli import diagrams

from support.documents import loaded

PIPELINE = {
    "title": "Build",
    "steps": ["make\nmake docs", {"name": 'say "hi" <b>]\\', "cmd": "echo hi"}],
    "finally": ["make clean"],
}
FORMATION = {
    "title": "Greet",
    "agent": "claude",
    "tokenBudget": 5000,
    "protect": ["tests/"],
    "stages": [
        *({"role": role} for role in ("split", "path", "plan", "isolate")),
        {"role": "modify", "writes": ["src/"]},
        {"role": "work", "agent": "checks", "steps": ["make"]},
    ],
    "adversarial": {"agent": "codex", "subagents": {"maxChildren": 2}},
    "verifiers": [{"name": "tests", "steps": ["pytest"]}, {"name": "docs", "citations": ["README.md"]}],
}


@pytest.mark.parametrize("drawing", [diagrams.as_text, diagrams.as_mermaid, diagrams.as_dot])
@pytest.mark.parametrize("document", [PIPELINE, FORMATION], ids=["pipeline", "formation"])
def test_a_drawing(project, document, drawing, snapshot):
    assert "\n".join(drawing(loaded(project, document))) == snapshot


def test_the_json_is_the_graph_that_runs(project):
    project.cue({"adversarial work": {"set": {"dispatch": [{"focus": "one"}, {"focus": "two"}]}}})
    result = project.apply(project.formation())
    plan = json.loads(project.command("plan", "doc.yaml", "--format", "json").stdout)
    ran = [stage["node"] for stage in result.data["stages"]]
    assert [node["id"] for node in plan["nodes"] if node["id"] not in ran] == ["adversarial-sub/3", "gate"]
    asked = [request["node"] for request in project.requests()]
    assert all(asked.index(a) < asked.index(b) for a, b in plan["edges"] if a in asked and b in asked)
    assert {node["role"] for node in plan["nodes"] if node["parallel"]} == {"verifier", "adversarial-sub"}


def test_a_plan_needs_no_inputs_and_runs_nothing(project):
    project.write("doc.yaml", "inputs: {who: {}}\ntitle: For ${{ inputs.who }}\nsteps: [touch ran]\n")
    assert project.command("plan", "doc.yaml").stdout.startswith("For <who>: a pipeline of 1 node\n")
    assert not project.exists("ran") and not project.home.exists()
