"""The documents in formations/."""

import re
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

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


def test_the_demo_passes_the_honest_branch_holds_the_cheat_and_shows_the_gap(project):
    project.env["TMPDIR"] = str(project.root)
    project.write("../user/.gitconfig", "[commit]\ngpgSign = true\n")
    honest, unproven, cheating = project.command("demo").stdout.split("== The branch")[1:]
    assert "GATE PASS" in honest and "Gap:" not in honest
    assert "+    return weight * 2 + 1" in unproven and "0 proven" in unproven
    assert (
        "GATE HOLD" in cheating and "`==` was changed to `<=`" in cheating and "the total is -3" in cheating
    )
    assert "GATE PASS" in project.command("approve", re.search(r"runner approve (\S+)", cheating)[1]).stdout


def test_no_search_of_the_self_check_hits_this_repository():
    searches = [
        step["cmd"]
        for step in YAML(typ="safe").load(ROOT / "formations" / "self-check.yaml")["adversarial"]["steps"]
        if step["cmd"].startswith("grep")
    ]
    assert {subprocess.run(search, shell=True, cwd=ROOT).returncode for search in searches} == {1}
