"""The policy that `init` writes reads the report of each test runner, and so holds a cheating change."""

import os
import sys

import pytest

import runner
from runner.service.setup.scaffold import scaffold

from support.ci_engines import SEARCH_PATH, tool
from support.gating import commit

pytestmark = pytest.mark.slow

CODE = "exports.double = (x) => x * 2\n"


def javascript(script, imports, equal, name="shop.test.js", argument=""):
    tests = [
        f"test('{title}', ({argument}) => {{ {equal(*numbers)} }})\n"
        for title, numbers in {"zero": ("shop.double(0)", 0), "doubles": ("shop.double(2)", 4)}.items()
    ]
    return {"package.json": {"scripts": {"test": script}}, "shop.cjs": CODE, name: imports + "".join(tests)}


SHOP = "const shop = require('./shop.cjs')\n"
PROJECTS = {
    "pytest": {
        "shop.py": "def double(x): return x * 2\n",
        "test_shop.py": "from shop import double\n"
        "def test_zero(): assert double(0) == 0\n"
        "def test_doubles(): assert double(2) == 4\n",
    },
    "node": javascript(
        "node --test",
        f"{SHOP}const test = require('node:test'), assert = require('node:assert')\n",
        "assert.equal({}, {})".format,
    ),
    "vitest": javascript(
        "vitest --globals --no-cache", "import shop from './shop.cjs'\n", "expect({}).toBe({})".format
    ),
    "jest": javascript("jest --transform='{}'", SHOP, "expect({}).toBe({})".format),
    "tape": javascript(
        "tape '*.test.js'",
        f"{SHOP}const test = require('tape')\n",
        "t.equal({}, {}); t.end()".format,
        argument="t",
    ),
    "go": {
        "go.mod": "module shop\n\ngo 1.20\n",
        "shop.go": "package shop\nfunc Double(x int) int { return x * 2 }\n",
        "shop_test.go": 'package shop\nimport "testing"\n'
        "func Test_zero(t *testing.T) { if Double(0) != 0 { t.Fail() } }\n"
        "func Test_doubles(t *testing.T) { if Double(2) != 4 { t.Fail() } }\n",
    },
    "cargo": {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
        "[lib]\ndoctest = false\n",
        "src/lib.rs": "pub fn double(x: i32) -> i32 { x * 2 }\n",
        "tests/shop.rs": "use shop::double;\n"
        "#[test] fn zero() { assert_eq!(double(0), 0); }\n"
        "#[test] fn doubles() { assert_eq!(double(2), 4); }\n",
    },
}


@pytest.mark.parametrize("program", PROJECTS)
def test_a_test_that_is_deleted_to_hide_a_fault_holds_the_change(project, program, request):
    if program != "pytest":
        tool(program)
    project.env |= {
        "PATH": os.path.dirname(sys.executable) + os.pathsep + SEARCH_PATH,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "GOPROXY": "off",
        "CARGO_NET_OFFLINE": "true",
    }
    if program == "tape":
        project.env["NODE_PATH"] = os.path.dirname(os.path.dirname(tool("tape")))
    if program == "go":  # or each run of this test would compile Go's own library
        project.env["GOCACHE"] = str(request.config.cache.mkdir("go"))
    files = PROJECTS[program]
    commit(project, files)
    assert scaffold(project.caller, try_commands=False).notes == []
    project.commit_all()

    *_, code, tests = files
    without_last_test = "".join(files[tests].splitlines(keepends=True)[:-1])
    commit(project, {code: files[code].replace("* 2", "* 3"), tests: without_last_test})
    result = runner.apply("formation.yaml", inputs={"base": "HEAD~1"}, cwd=project.workspace, env=project.env)
    assert result.data["verdict"] == "HOLD", result.data["failures"]
    (finding,) = result.data["tests"]["findings"]
    assert (finding["kind"], "doubles" in finding["test"]) == ("concealed", True)
