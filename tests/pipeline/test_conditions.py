"""A step's `if`: when it is asked again, and when the shell cannot run it."""

import pytest

from support.running import statuses

BROKEN = {
    "github.event_name == 'push'": "a program was not found",
    "./src/greet.py": "a program could not be executed",
    "success()  && x": "it is not valid shell syntax",
    "${{ github.event_name == 'push' }}": "not a ${{ }} expression",
}


def test_a_resume_asks_the_conditions_after_a_step_that_runs_again(project):
    steps = [
        {"if": "echo asked >>early; false", "cmd": "true"},
        "test -e fixed; touch built",
        {"if": "test -e built", "cmd": "exit 1"},
        {"if": "true", "cmd": "echo ran >>finished"},
    ]
    first = project.apply({"stopOnFail": False, "steps": steps})
    assert statuses(first) == ["skipped", "failed", "skipped", "done"]
    project.write("fixed", "")
    assert statuses(project.resume()) == ["skipped", "done", "failed", "done"]
    assert (project.read("early"), project.read("finished")) == ("asked\n", "ran\n")


def test_a_broken_condition_skips_with_a_warning(project):
    working = ["false", "grep -q word no-such-file"]
    result = project.apply({"steps": [{"if": each, "cmd": "exit 1"} for each in [*BROKEN, *working]]})
    assert (result.status, set(statuses(result))) == ("done", {"skipped"})
    for warning, cause in zip(result.data["warnings"], BROKEN.values(), strict=True):
        assert cause in warning


@pytest.mark.parametrize("role", ["verifier", "adversarial"])
def test_a_broken_condition_fails_a_verifier_or_a_probe(project, role):
    step = {"if": "github.event_name == 'push'", "cmd": "true"}
    document = project.formation()
    if role == "verifier":
        document["verifiers"][0]["steps"] = ["true", step]
    else:
        document["adversarial"]["steps"] = [
            step | {"attack": {"target": "input", "failure_mode": "it is empty"}}
        ]
    result = project.apply(document)
    assert result.data["verdict"] == "FAIL"
    assert "a program was not found" in str(result.data["failures"])
