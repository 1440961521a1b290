"""`runner init`, and the pre-commit hook."""

import os
import re
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

import runner
from runner.document.schemas import schema
from runner.service.setup.scaffold import scaffold

from support.gating import commit, failed_step
from support.tools import ROOT

yaml = YAML(typ="safe").load
MAKE = {"Makefile": "A := b\ntest:\n\tgrep -q hello src/greet.py\nlint:\n\ttrue\n"}


def init(project, files=None, template="pull-request", ci=None, **options):
    for name, content in (files or {}).items():
        project.write(name, content)
    return scaffold(project.caller, template, ci, try_commands=False, **options)


@pytest.mark.parametrize("files", [{}, {"setup.py": "", "tests/test_a.py": ""}])
@pytest.mark.parametrize("template", ["pull-request", "pipeline", "formation", "court", "code-review"])
def test_every_template_is_valid_by_the_runner_and_by_its_schema(project, template, files):
    made = init(project, files, template)
    text = project.read(made.written[0])
    kind = {"pull-request": "formation", "code-review": "court"}.get(template, template)
    jsonschema.validate(yaml(text), schema(kind))
    inputs = dict.fromkeys(re.findall(r"--input (\w+)=", made.commands[-1]), "given")
    assert runner.load(made.written[0], cwd=project.workspace, inputs=inputs).warnings == []


def test_three_commands_give_a_verdict_and_a_broken_test_is_named(project):
    project.env |= {"PATH": os.path.dirname(sys.executable) + os.pathsep + project.env["PATH"]}
    project.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    test = "import greet\n\ndef test_greeting():\n    assert greet.WORD == 'hello'\n"
    commit(project, {"src/greet.py": "WORD = 'hello'\n", "tests/test_greet.py": test})
    following = project.command("init", "--no-try").stdout.partition("Next:\n")[2]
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
    made = init(project, ci="gitlab")
    assert (made.written, made.kept) == (
        [".gitlab/formation.yml"],
        ["formation.yaml"],
    )
    assert "include:" in " ".join(made.notes)
    assert "target/" in " ".join(made.notes)
    with pytest.raises(runner.Refused, match="exists already"):
        init(project, ci="gitlab")
    assert {name: project.read(name) for name in mine} == mine


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({}, {"template": "pull-requst"}, "Did you mean 'pull-request'"),
        ({}, {"template": "court", "ci": "github"}, "does not go with"),
        ({}, {"split": True}, "needs --ci"),
        ({".gitlab-ci.yml": "a: ["}, {"ci": "gitlab"}, "cannot read .gitlab-ci.yml"),
        ({"tox.ini": "deps", "test_a.py": ""}, {}, "tox.ini"),
        ({"package.json": "{"}, {}, "package.json"),
        ({".github": "a file"}, {"ci": "github"}, "not a folder"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(project, files, options, said):
    with pytest.raises(runner.Refused, match=said):
        init(project, files, **options)
    assert not list(project.workspace.glob("*.yaml"))


@pytest.mark.parametrize(
    ("branches", "base", "guessed"),
    [
        ("git branch -m trunk; git switch -qc topic", "trunk", False),
        ("git branch -m stable; git switch -qc topic", "stable", True),
        ("git branch -m topic", "topic", True),
        ("git remote add up .; git fetch -q up; git switch -qc topic", "up/main", False),
        (
            "git branch -m v2; git remote add origin .; git fetch -q; git remote set-head origin v2",
            "origin/v2",
            False,
        ),
    ],
)
def test_the_base_is_the_trunk_or_is_called_a_guess(project, branches, base, guessed):
    commit(project, MAKE)
    project.shell(branches)
    notes = " ".join(init(project).notes)
    assert yaml(project.read("formation.yaml"))["inputs"]["base"] == {"default": base}
    assert (f"{base}, is a guess" in notes) == guessed


def test_with_an_agent_the_policy_pays_for_one_review(project):
    init(project, MAKE)
    nodes = runner.load("formation.yaml", agent="claude", cwd=project.workspace).plan.nodes
    assert [node.id for node in nodes if node.agent == "claude"] == ["adversarial"]


def test_a_hook_is_added_with_a_new_policy_or_beside_an_existing_one(project):
    commit(project, MAKE)
    project.command("init", "--no-try", "--hook", "claude")
    policy = project.read("formation.yaml")
    project.command("init", "--hook", "pre-push")
    assert " hook" in project.read(".claude/settings.json")
    assert ("runner" in project.read(".git/hooks/pre-push"), project.read("formation.yaml")) == (True, policy)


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
