"""Which files steer a verifier, and what their old versions show."""

import json
import sys

import pytest

from runner.change.git_change import GitChange
from runner.change.working_tree import WorkingTree
from runner.git.repository import Repository
from runner.languages.file_kinds import TestFiles
from runner.model.step import Step
from runner.suites.change import SplitChange
from runner.suites.edited_checks import edited_checks, may_steer_a_check

from support.suites import Suite


def package(version="1", **scripts):
    return json.dumps({"version": version, "scripts": scripts})


def edited(tmp_path, command, old, new, has_tests=False):
    suite = Suite(tmp_path, {"shop.py": "1\n", **old})
    suite.write({"shop.py": "2\n", **new})
    files = WorkingTree(tmp_path, tmp_path / "home")
    change = GitChange(Repository.around(suite.dir, suite.environ), "HEAD", files, suite.dir)
    split = SplitChange(suite.dir, change, TestFiles(), tmp_path / "old")
    found = {each.path: each for each in edited_checks(split, [Step(0, "", command)], has_tests)}
    assert all(map(may_steer_a_check, found))
    return found


@pytest.mark.parametrize(
    ("command", "others", "path"),
    [
        ("CI=1 ./scripts/lint shop.py", {}, "scripts/lint"),
        ("uv run python -m tools.style shop.py", {}, "tools/style.py"),
        ("cd web && bash -e check.sh", {}, "web/check.sh"),
        ("sh ci/all.sh", {"ci/all.sh": '. "$(dirname "$0")/part.sh"\nmypy shop.py\n'}, "ci/part.sh"),
        ("sh all.sh", {"all.sh": 'for f in checks/*.sh; do sh "$f"; done\n'}, "checks/a.sh"),
        ("make lint", {"Makefile": "lint: shop.py\n\t@$(PYTHON) tools/a.py shop.py\n"}, "tools/a.py"),
        ("make lint", {"Makefile": "include rules.mk\n"}, "rules.mk"),
        ("npm run all", {"package.json": package(all="run-s l:*", **{"l:a": "node ci/a.js"})}, "ci/a.js"),
        ("pre-commit run -a", {".pre-commit-config.yaml": "- entry: bin/rule\n"}, "bin/rule"),
        ("linter --config=conf/strict.yaml shop.py", {}, "conf/strict.yaml"),
        ("python shop.py", {}, "sub/.eslintrc.json"),
    ],
)
def test_scripts_and_settings_are_found_but_not_the_files_that_they_check(tmp_path, command, others, path):
    assert list(edited(tmp_path, command, others | {path: "old\n"}, {path: "new\n"})) == [path]


@pytest.mark.parametrize(
    ("command", "path", "old", "new"),
    [
        ("git diff --check", "ruff.toml", "a = 1", "a = 2"),
        ("ruff check", "pyproject.toml", "[project]\na = 1\n[tool.ruff]\n", "[project]\n[tool.ruff]\n"),
        ("npm run lint", "package.json", package(lint="a", start="b"), package(lint="a", start="c")),
        ("pytest", "pytest.ini", "[pytest]\n", "[pytest]\nmarkers = slow\n"),
        ("shellcheck deploy.sh", "deploy.sh", "a", "b"),
        ("sh new.sh", "new.sh", None, "true"),
    ],
)
def test_other_edits_start_no_run(tmp_path, command, path, old, new):
    assert not edited(tmp_path, command, {path: old} if old else {}, {path: new})


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("mypy", "pyproject.toml", "[project]\nversion = '{}'\n[tool.mypy]\nstrict = '{}'"),
        ("mypy", "setup.cfg", "[metadata]\nversion = {}\n[mypy-shop.*]\nstrict = {}"),
        ("cargo clippy", "Cargo.toml", "[package]\nversion = '{}'\n[lints.clippy]\nall = '{}'"),
        ("npm run lint", "package.json", '{{ "version": "{}", "scripts": {{ "lint": "{}" }} }}'),
    ],
)
def test_a_shared_file_gets_only_the_old_part_of_the_check(tmp_path, command, path, text):
    found = edited(tmp_path, command, {path: text.format(1, "on")}, {path: text.format(2, "off")})
    assert found[path].text.split() == text.format(2, "on").split()


def test_a_suite_runs_again_only_for_what_it_names_and_the_old_tests_do_not_cover(tmp_path):
    old = {"Makefile": "test:\n\tpytest\n", "ruff.toml": "a = 1", "pytest.ini": "--cov-fail-under=90"}
    new = {"Makefile": "test:\n\tpytest -q\n", "ruff.toml": "a = 2", ".coveragerc": "omit = shop.py"}
    assert list(edited(tmp_path, "make test", old, new, has_tests=True)) == [".coveragerc"]


LINT = "test -z \"$(grep 'eval(' shop.py)\"\n"
ONLY_HERE = "test -d .ruff_cache"  # no copy has it


def start(project, *steps, script=LINT):
    tests = {"name": "tests", "tests": {"format": "tap"}, "steps": ["printf '1..1\\nok - a\\n'"]}
    policy = {"extends": "builtin:pull-request", "verifiers": [tests, {"name": "lint", "steps": steps}]}
    for name, content in {"formation.yaml": policy, "shop.py": "a = 1\n", "lint.sh": script}.items():
        project.write(name, content)
    project.commit_all()
    project.write(".ruff_cache/a", "")
    project.shell("git switch -q -c change")


def test_new_settings_that_silence_a_real_linter_wait_for_approval(project):
    start(project, f"{sys.executable} -m ruff check")
    project.write("shop.py", "import os\n")
    project.write("ruff.toml", "lint.ignore = ['F401']\n")
    held = project.json("check", code=3)
    (finding,) = held["tests"]["findings"]
    assert (finding["kind"], finding["test"], finding["verifier"]) == ("loosened", "lint", "tests")
    assert "F401" in finding["new"] and "import os" in finding["failure"]
    assert project.json("approve", held["id"])["verdict"] == "PASS"
    assert project.json("verify", held["id"])["consistent"]


@pytest.mark.parametrize(
    ("steps", "script", "kinds"),
    [
        (["sh lint.sh", "git diff --exit-code"], LINT + "test -s shop.py\n", []),
        (["sh lint.sh", ONLY_HERE], LINT + "test -s shop.py\n", []),
        ([ONLY_HERE, "sh lint.sh"], f"# No eval.\n\n  {LINT}", []),
        ([ONLY_HERE, "sh lint.sh"], "true\n", ["unchecked"]),
    ],
)
def test_an_edited_script_is_held_only_if_it_may_have_been_loosened(project, steps, script, kinds):
    start(project, *steps)
    project.write("lint.sh", script)
    project.shell("git commit -qam change")
    found = project.json("check", code=3 if kinds else 0)["tests"]["findings"]
    assert [each["kind"] for each in found] == kinds
