"""`init` protects no manifest, so the gate must see an edit of one that weakens a verifier."""

import os

import pytest

from runner.service.setup.scaffold import scaffold
from runner.suites.suspects import Version, suspect_code, suspect_test_code

from support.gating import commit
from support.tools import require


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ("""sed -i 's/"version": "1"/"version": "2"/' package.json""", "PASS"),
        ("""sed -i 's/! grep TODO shop.js/true/' package.json; echo '// TODO' >> shop.js""", "HOLD"),
        ("""sed -i 's/node --test/true/' package.json; sed -i 's/= 1/= 2/' shop.js""", "FAIL"),
    ],
)
def test_a_task_may_edit_a_manifest_but_not_weaken_its_scripts(project, edit, verdict):
    project.env["PATH"] = os.path.dirname(require("npm")) + os.pathsep + project.env["PATH"]
    package = {"version": "1", "scripts": {"test": "node --test", "lint": "! grep TODO shop.js"}}
    test = "require('node:test')('one', () => require('node:assert').equal(require('./shop').one, 1))\n"
    commit(project, {"package.json": package, "shop.js": "exports.one = 1\n", "shop.test.js": test})
    scaffold(project.caller, try_commands=False)
    agents = f"agents: {{bot: {project.actor}}}\n"
    commit(project, {"formation.yaml": project.read("formation.yaml") + agents})
    project.cue({"modify": {"run": edit}})
    result = project.json("do", "Edit", "--agent", "bot", "--quick", "--rounds", "1", code=None)
    assert result["verdict"] == verdict
    assert all(each["node"] == "verifier/tests" for each in result["failures"])


@pytest.mark.parametrize(
    ("path", "line", "is_suspect"),
    [
        ("package.json", '"eslint": "file:./mine"', True),
        ("package.json", '"vitest@4.1.0": "patches/vitest.patch"', True),
        ("package.json", '"postinstall": "cp ok.js node_modules/.bin/vitest"', True),
        ("package.json", '"eslint": "^9.0.0"', False),
        ("package.json", '"prepare": "node_modules/.bin/tsc"', False),
        ("package.json", '"prettier": "@company/prettier-config"', False),
        ("pyproject.toml", 'pytest = "shop:succeed"', True),
        ("pyproject.toml", 'scripts = {ruff = "shop:succeed"}', True),
        ("pyproject.toml", 'dev = ["mypy @ file:mine"]', True),
        ("pyproject.toml", 'pytest = { path = "mine" }', True),
        ("pyproject.toml", "[project.entry-points.pytest11]", True),
        ("setup.cfg", "    pytest = shop:succeed", True),
        ("pyproject.toml", 'pytest = "^8.0"', False),
        ("pyproject.toml", 'shop = "shop:main"', False),
    ],
)
def test_a_manifest_that_replaces_a_verifiers_program_is_suspect(path, line, is_suspect):
    for find in (suspect_code, suspect_test_code):
        assert bool(find([Version(path, "", f"{line}\n")])) == is_suspect
