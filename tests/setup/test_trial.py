"""`init` tries the commands before it writes them."""

import os

import pytest
from ruamel.yaml import YAML

import runner
from runner.service.setup.scaffold import scaffold

from support.gating import commit
from support.tools import require


def makefile(test="grep -q hello src/greet.py", lint="true"):
    return {"Makefile": f"test:\n\t{test}\nlint:\n\t{lint}\n"}


def init(project):
    notes = " ".join(scaffold(project.caller).notes)
    policy = YAML(typ="safe").load(project.read("formation.yaml"))
    return policy, [verifier["name"] for verifier in policy["verifiers"]], notes


def contents(project):
    return {path: path.read_bytes() for path in project.workspace.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("lint", "said"),
    [
        ("echo too long; false", "too long"),
        ("echo src/greet.py:1: too long; false\n\ttrue", "too long"),  # `onlyNew` would hide its second line
        ("echo tidy > src/greet.py", "rewrites files: src/greet.py"),
    ],
)
def test_a_linter_that_fails_or_rewrites_files_is_left_out(project, lint, said):
    commit(project, makefile(lint=lint))
    _, names, notes = init(project)
    assert (names, said in notes) == (["tests", "whitespace"], True)


def test_failing_tests_stay_in_with_a_note(project):
    commit(project, makefile(test="false"))
    _, names, notes = init(project)
    assert (names, "fails until the tests pass" in notes) == (["tests", "lint"], True)


def test_a_failing_install_leaves_every_check_in(project):
    commit(project, {"Makefile": "all:\n\tfalse\n" + makefile(lint="false")["Makefile"]})
    _, names, notes = init(project)
    assert (names, "until the install works" in notes) == (["tests", "lint"], True)


@pytest.mark.parametrize("state", ["true", "git init -q", "git init -q; git add -A; git commit -qm one"])
def test_the_files_are_tried_as_they_stand_and_none_is_changed(project, state):
    project.shell(state)
    damage = "rm -rf docs; git config a.b c; git tag mine; test -z $$VIRTUAL_ENV"
    project.write("Makefile", makefile(test="test -f new && test ! -f ignored", lint=damage)["Makefile"])
    project.shell("touch new ignored; echo ignored > .gitignore; mkdir ../temporary")
    project.env["VIRTUAL_ENV"] = str(project.root)
    before = contents(project)
    _, _, notes = init(project)
    assert ("until the tests pass" in notes, "rewrites files" in notes) == (False, True)
    after = contents(project)
    assert {path: after[path] for path in before} == before
    assert {path.name for path in after.keys() - before} == {"formation.yaml"}
    assert not project.home.exists()


def test_what_the_commands_leave_behind_does_not_fail_the_gate(project):
    commit(project, makefile(test="mkdir -p out; date > out/log") | {".gitignore": "other\n"})
    policy, _, notes = init(project)
    assert (policy["ignore"], "/out/" in notes) == (["/out/"], True)
    project.commit_all()
    assert runner.apply(
        "formation.yaml", inputs={"base": "HEAD~1"}, cwd=project.workspace, env=project.env
    ).ok


def test_a_build_is_added_if_the_tests_need_it(project):
    project.env["PATH"] = os.path.dirname(require("npm")) + os.pathsep + project.env["PATH"]
    scripts = {"test": "test -f built", "build": "touch built"}
    commit(project, {"package.json": {"scripts": scripts}, ".gitignore": "built\n"})
    policy, _, _ = init(project)
    assert policy["verifiers"][0]["steps"] == ["npm run build", "npm run test"]


def test_a_linter_that_fails_already_is_kept_and_each_of_its_tools_gets_a_step(project):
    project.env["PATH"] = os.path.dirname(require("npm")) + os.pathsep + project.env["PATH"]
    scripts = {"test": "true", "lint": "sh old.sh && test -f missing && test -f old.sh"}
    commit(project, {"package.json": {"scripts": scripts}, "old.sh": "echo 'old.sh:1: too short'; false\n"})
    policy, _, notes = init(project)
    lint = policy["verifiers"][1]
    assert (lint["onlyNew"], [step.rpartition('" ')[2] for step in lint["steps"]]) == (
        True,
        ["sh old.sh", "test -f old.sh"],
    )
    assert "only new faults count" in notes and "Left out, since `test -f missing`" in notes


@pytest.mark.parametrize(
    ("failure", "tests", "said"),
    [
        ("wrong", {"format": "tap", "excuse": ["preexisting"]}, "fail already: "),
        ("connect ECONNREFUSED 127.0.0.1:6379", {"format": "tap"}, "seem to need Redis"),
    ],
)
def test_a_few_failing_tests_are_excused_unless_they_lack_a_service(project, failure, tests, said):
    project.env["PATH"] = os.path.dirname(require("node")) + os.pathsep + project.env["PATH"]
    test = "const test = require('node:test')\ntest('a', () => {})\n"
    test += f"test('b', () => {{ throw Error('{failure}') }})\n"
    commit(project, {"package.json": {"scripts": {"test": "node --test"}}, "a.test.js": test})
    policy, _, notes = init(project)
    assert (policy["verifiers"][0]["tests"], said in notes) == (tests, True)


@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ({".prettierrc": {"tabWidth": 4, "singleQuote": True}}, "prettier --check formation.yaml .github"),
        ({".oxfmtrc.json": {"tabWidth": 4}}, "oxfmt --check formation.yaml .github"),
        ({".yamllint": "extends: default\n"}, "yamllint --strict formation.yaml .github"),
    ],
)
def test_the_projects_formatter_accepts_what_is_written(project, settings, command):
    programs = (require(command.split()[0]), require("node"))
    path = [*map(os.path.dirname, programs), project.env["PATH"]]
    project.env["PATH"] = os.pathsep.join(path)
    commit(project, settings | {"test_a.py": ""})
    assert len(scaffold(project.caller, ci="github", try_commands=False).written) > 1
    project.shell(f"{command} >&2")


def test_a_filler_is_not_named_as_the_verifier(project):
    commit(project, {"Makefile": "test:\n\ttrue\n"})
    assert init(project)[1] == ["tests", "whitespace"]
    project.commit_all()
    result = runner.apply("formation.yaml", inputs={"base": "HEAD~1"}, cwd=project.workspace, env=project.env)
    assert "Verified by `tests`." in (result.folder / "memorial.md").read_text()
