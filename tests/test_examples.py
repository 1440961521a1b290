"""The documents in formations/."""

import shutil

import pytest

import runner

from support.tools import ROOT


def run_example(project, name, **options):
    shutil.copytree(ROOT / "formations", project.workspace / "formations")
    return runner.apply(f"formations/{name}.yaml", cwd=project.workspace, env=project.env, **options)


def test_the_pipeline_runs(project):
    result = run_example(project, "pipeline", inputs={"name": "Chang'an"})
    assert result.status == "done"
    assert "Hello, Chang'an" in result.data["steps"][1]["output"]


def test_the_command_agent_makes_its_edit_and_passes(project):
    result = run_example(project, "command-agent")
    assert (result.data["verdict"], result.data["warnings"]) == ("PASS", [])
    assert project.read("greeting.txt") == "Hello from a formation.\n"


@pytest.mark.parametrize("name", ["self-check", "pipeline", "command-agent"])
def test_an_example_loads_without_a_warning(name):
    assert runner.load(ROOT / "formations" / f"{name}.yaml").warnings == []
