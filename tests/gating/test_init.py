"""`runner init`, the workflows that it writes, and the pre-commit hook."""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib import metadata

import jsonschema
import pytest
from ruamel.yaml import YAML

import runner
from runner.service.setup.scaffolding import scaffold

from support.gating import commit, failed_step
from support.project import RUNNER
from support.tools import ROOT, require

yaml = YAML(typ="safe").load
NODE = {"scripts": {"test": "nyc mocha", "lint": "eslint ."}, "devDependencies": {}}
MAKE = {"Makefile": "A := b\ntest:\n\tgrep -q hello src/greet.py\nlint:\n\ttrue\n"}


def init(project, files=None, template="pull-request", ci=None):
    for name, content in (files or {}).items():
        project.write(name, content)
    return scaffold(project.caller, template, ci)


@pytest.mark.parametrize(
    ("files", "commands", "protected"),
    [
        (
            {"pyproject.toml": "[project]\n[tool.ruff]"},
            ["pip install -e .", "pytest -q", "ruff check"],
            "pyproject.toml",
        ),
        (
            {"setup.py": "", ".flake8": "", "uv.lock": ""},
            ["uv sync", "uv run pytest", "uv run flake8"],
            "conftest.py",
        ),
        (
            {"package.json": NODE, "package-lock.json": ""},
            ["npm ci", "npm test", "npm run lint"],
            "package.json",
        ),
        (
            {"package.json": {"scripts": {"test": "jest"}}, "yarn.lock": ""},
            ["yarn test", "git diff"],
            "jest.config.*",
        ),
        ({"Cargo.toml": ""}, ["cargo fetch", "cargo test", "cargo clippy"], "Cargo.toml"),
        ({"go.mod": "", **MAKE}, ["go mod download", "go test ./...", "go vet ./..."], "go.mod"),
        (
            {"go.mod": "", "tests/test_a.py": ""},
            ["pip", "go mod", "pytest", "compileall", "go test", "go vet"],
            "go.mod",
        ),
        (MAKE, ["make test", "make lint"], "Makefile"),
    ],
)
def test_a_projects_commands_are_filled_in(project, files, commands, protected):
    init(project, files, ci="github")
    loaded = runner.load("formation.yaml", cwd=project.workspace)
    own = [
        command.cmd
        for node in loaded.plan.nodes
        for command in node.commands
        if node.role in ("isolate", "verifier") and command.name != "nothing to install"
    ]
    assert [(part, part in command) for part, command in zip(commands, own, strict=True)] == [
        (part, True) for part in commands
    ]
    assert (loaded.warnings, protected in yaml(project.read("formation.yaml"))["protect"]) == ([], True)
    workflow = ".github/workflows/formation.yml"
    linted = subprocess.run(
        [require("actionlint"), workflow], cwd=project.workspace, capture_output=True, text=True
    )
    assert (linted.returncode, linted.stdout) == (0, "")


@pytest.mark.parametrize("files", [{}, {"setup.py": ""}])
@pytest.mark.parametrize("template", ["pull-request", "pipeline", "formation", "court", "code-review"])
def test_every_template_is_valid_by_the_runner_and_by_the_schema_that_it_names(project, template, files):
    made = init(project, files, template)
    text = project.read(made.written[0])
    named = re.fullmatch(r"# yaml-language-server: \$schema=(.+)", text.splitlines()[0])[1]
    jsonschema.validate(yaml(text), json.loads(project.read(named)))
    inputs = dict.fromkeys(re.findall(r"--input (\w+)=", made.commands[-1]), "given")
    assert runner.load(made.written[0], cwd=project.workspace, inputs=inputs).warnings == []


def test_three_commands_give_a_verdict_and_a_broken_test_is_named(project):
    project.env |= {"PATH": os.path.dirname(sys.executable) + os.pathsep + project.env["PATH"]}
    project.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    test = "import greet\n\ndef test_greeting():\n    assert greet.WORD == 'hello'\n"
    commit(project, {"src/greet.py": "WORD = 'hello'\n", "tests/test_greet.py": test})
    following = project.command("init").stdout.partition("Next:\n")[2]
    assert len(following.splitlines()) == 2
    assert "GATE PASS" in project.shell(following)

    commit(project, {"src/greet.py": "WORD = 'goodbye'\n"})
    result = runner.apply("formation.yaml", inputs={"base": "HEAD~1"}, cwd=project.workspace, env=project.env)
    assert "test_greet.py::test_greeting" in failed_step(result)["output"]


def test_where_no_tests_are_found_the_gate_does_not_pass(project):
    project.commit_all()
    assert "No tests were found" in init(project).notes[0]
    project.commit_all()
    result = runner.apply("formation.yaml", inputs={"base": "HEAD~1"}, cwd=project.workspace, env=project.env)
    assert failed_step(result)["node"] == "verifier/tests"


def test_nothing_is_overwritten(project):
    mine = dict.fromkeys(("formation.yaml", ".gitlab-ci.yml", ".gitignore"), "# mine\n")
    with pytest.raises(runner.Refused, match="exists already"):
        init(project, mine | {"Cargo.toml": ""})
    assert not project.exists("formation.schema.json")
    made = init(project, ci="gitlab")
    assert (made.written, made.kept) == (
        ["formation.schema.json", ".gitlab/formation.yml"],
        ["formation.yaml"],
    )
    assert "include:" in made.notes[0]
    assert "target/" in " ".join(made.notes)
    with pytest.raises(runner.Refused, match="exists already"):
        init(project, ci="gitlab")
    assert {name: project.read(name) for name in mine} == mine


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({}, {"template": "pull-requst"}, "Did you mean 'pull-request'"),
        ({}, {"template": "court", "ci": "github"}, "does not go with"),
        ({"package.json": "{"}, {}, "package.json"),
        ({".github": "a file"}, {"ci": "github"}, "not a folder"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(project, files, options, said):
    with pytest.raises(runner.Refused, match=said):
        init(project, files, **options)
    assert not list(project.workspace.glob("*.yaml"))


def test_a_workflow_installs_the_very_commit_that_wrote_it(project, monkeypatch):
    origin = {"url": "https://example.org/runner.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    project.write("site/formation_runner-1.dist-info/direct_url.json", origin)
    installed = metadata.Distribution.at(project.workspace / "site/formation_runner-1.dist-info")
    monkeypatch.setattr(metadata, "distribution", lambda name: installed)
    init(project, MAKE, ci="gitlab")
    source = yaml(project.read(".gitlab-ci.yml"))["gate"]["variables"]["FORMATION_RUNNER"]
    assert source == "git+https://example.org/runner.git@abc123"


def github_script(project):
    workflow = yaml(project.read(".github/workflows/formation.yml"))
    job = workflow["jobs"]["gate"]
    assert not {"if", "needs", "continue-on-error"} & job.keys()
    assert workflow["on"]["pull_request"].keys() == {"types"}
    (step,) = [step for step in job["steps"] if step.get("id") == "gate"]
    return f"export RUNNER_TEMP={project.root} BASE=main\n{step['run']}"


def gitlab_script(project):
    (script,) = yaml(project.read(".gitlab-ci.yml"))["gate"]["script"]
    given = f"outside={project.root} CI_PROJECT_DIR=$PWD CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main"
    return f"git config remote.origin.url .; {given}\n{script}"


@pytest.mark.parametrize(("host", "script_of"), [("github", github_script), ("gitlab", gitlab_script)])
def test_a_workflow_passes_the_change_that_adds_it_and_fails_one_that_guts_it(project, host, script_of):
    installed = project.write("../runner/bin/runner", f'#!/bin/sh\nexec {shlex.join(RUNNER)} "$@"\n')
    installed.chmod(0o755)
    commit(project, MAKE)
    project.shell("git switch -q -c change")
    init(project, ci=host)
    project.commit_all()
    assert "recomputed and consistent" in project.shell(script_of(project))

    project.shell("rm -rf formation-runs; git branch -f main")
    commit(project, {"src/greet.py": "broken\n", "formation.yaml": "extends: builtin:pull-request\n"})
    with pytest.raises(AssertionError):
        project.shell(script_of(project))
    runs = project.workspace / "formation-runs" if host == "gitlab" else project.home / "runs"
    assert json.loads(max(runs.glob("*/gate.json")).read_text())["failures"][0]["node"] == "verifier/tests"


def test_the_pre_commit_hook_validates_documents_and_no_other_yaml(project):
    (hook,) = yaml(ROOT / ".pre-commit-hooks.yaml")
    names = ["formation.yaml", "api/release.pipeline.yml", "formations/a.yaml", "compose.yaml"]
    workflows = [".github/workflows/formation.yml", ".gitlab/formation.yml"]
    chosen = [
        n for n in names + workflows if re.search(hook["files"], n) and not re.search(hook["exclude"], n)
    ]
    assert chosen == names[:3]
    project.write("formation.yaml", "steps: [{command: make}]\n")
    assert "formation.yaml:1" in project.command(*hook["entry"].split()[1:], "formation.yaml", code=2).stderr
