"""`onlyNew`: a linter that already fails is judged by the diagnostics that the old tree lacks."""

import json
import os
import sys

import pytest

from runner.diagnostics.commands import may_run_several_tools
from runner.diagnostics.comparison import Comparison
from runner.diagnostics.reader import read_tool_run
from runner.diagnostics.sources import with_sources
from runner.formation.events import DiagnosticsCompared
from runner.formation.rules import decision
from runner.formation.rules.gate_facts import GateFacts
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder

from support.formations import broken, lean, passes
from support.gating import commit
from support.tools import TOOLS, require, unavailable

CODE = "import a\n\ndef f():\n    print(1)\n    return 2\n\ndef g():\n    return 3\n"


def compare(tmp_path, old, new, exit_codes=(1, 1)):
    """Each side is its files, and under the name "" the tool's output, if not one line for each `print`."""
    runs = []
    for side, files, code in zip(("old", "new"), (old, new), exit_codes, strict=True):
        (tmp_path / side).mkdir()
        output = ""
        for name, text in filter(lambda each: each[0], files.items()):
            (tmp_path / side / name).write_text(text)
            numbers = [number for number, line in enumerate(text.split("\n"), 1) if "print" in line]
            output += "".join(f"{tmp_path / side / name}:{number}:1: T201 found\n" for number in numbers)
        runs.append(read_tool_run(code, output + files.get("", ""), tmp_path / side, "."))
    return Comparison(*with_sources(*runs, tmp_path / "old", tmp_path / "new"))


@pytest.mark.parametrize(
    ("new", "added"),
    [
        ({"a.py": f"# More.\n\n{CODE}"}, []),
        ({"a.py": CODE.replace("print(1)", "print(1, end='')")}, []),
        ({"a.py": CODE.replace("\n", "\r\n").replace("    ", "\t")}, []),
        ({"b c.py": CODE.replace("print(1)", "print(10)")}, []),
        ({"a.py": "import b\n", "b.py": "if x:\n        print(1)\n"}, []),
        ({"a.py": CODE.replace("print(1)", "print(1)\n    print(1)")}, [("a.py", 5)]),
        ({"a.py": CODE.replace("    print(1)\n", "").replace("return 3", "print(3)")}, [("a.py", 7)]),
        ({"a.py": CODE, "b.py": CODE}, [("b.py", 4)]),
        ({"b.py": "other = 1\nprint(other)\n"}, [("b.py", 2)]),
        ({"a.py": CODE, "": "error TS5023: Unknown option\nFound 2 errors."}, [("", 0)]),
    ],
)
def test_which_diagnostics_are_new(tmp_path, new, added):
    comparison = compare(tmp_path, {"a.py": CODE}, new)
    assert [(each.file, each.line) for each in comparison.added()] == added
    assert (comparison.failure() is None) == (not added)


def test_a_diagnostic_about_a_whole_file_stays_old_under_a_new_first_line(tmp_path):
    old = {"a.py": "import a\n", "": "a.py:1:1: C0302 Too many lines (1001/1000)"}
    new = {"a.py": "import b\nimport a\n", "": "a.py:1:1: C0302 Too many lines (1002/1000)"}
    assert compare(tmp_path, old, new).failure() is None


@pytest.mark.parametrize(
    ("new", "exit_codes", "said"),
    [
        ({"": "something is wrong at 12:30:01 today"}, (1, 1), "no diagnostic"),
        ({"a.py": CODE, "": "Traceback (most recent call last):"}, (1, 1), "stopped early"),
        ({"a.py": CODE, "": "Found 1 error (errors prevented further checking)"}, (2, 2), "stopped early"),
        ({"a.py": CODE}, (1, 2), "exit code is 1"),
        ({"a.py": CODE}, (0, 1), "exit code is 0"),
        ({"a.py": CODE}, (137, 137), "did not run to its end"),
        ({"a.py": CODE}, (None, 1), "on the old tree"),
    ],
)
def test_a_failure_that_diagnostics_do_not_explain_stays_one(tmp_path, new, exit_codes, said):
    assert said in compare(tmp_path, {"a.py": CODE}, new, exit_codes).failure()


@pytest.mark.parametrize(
    "output",
    [
        "a.ts(1,12): error TS1005: ')' expected.",
        "tsconfig.json:1:46 - error TS5102: Option 'importsNotUsedAsValues' has been removed.",
        "a.js:1:1 lint/suspicious/noDebugger ━━━\nDiagnostics not shown: 72.",
        "a.go:1:1: undefined: a\na.go:11:1: too many errors",
        "a.c:1:1: error: unknown type\nfatal error: too many errors emitted, stopping now [-ferror-limit=]",
        "A.java:1: error: cannot find symbol\nonly showing the first 100 errors, of 101 total",
    ],
)
def test_an_old_fault_that_keeps_a_tool_from_showing_new_ones_is_not_excused(tmp_path, output):
    assert "stopped early" in compare(tmp_path, {"": output}, {"": output}).failure()


def linting(project, steps, modify, **keys):
    verifiers = [{"name": "lint", "onlyNew": True, "steps": steps}, {"name": "b", "steps": [": b"]}]
    return project.apply(lean(project, verifiers=verifiers, modify=modify, terminal="auto", **keys))


def finding(word):
    return f"grep -Hn {word} src/greet.py | sed 's/:{word}/: found {word}/' | awk '1; END {{ exit 1 }}'"


def test_later_steps_run_and_the_verdict_is_computed_again_from_the_record(project):
    project.write("src/greet.py", "print(1)\nexec(2)\n")
    steps = [{"cmd": finding("print"), "retries": 1}, finding("exec")]
    result = linting(project, steps, "echo 'exec(3)' >> src/greet.py")
    assert broken(result) == [("terminal", "verifier/lint")]
    first, second = (row for row in result.data["terminals"] if row["node"] == "verifier/lint")
    assert (first["status"], first["reason"]) == ("done", "only 1 old diagnostic")
    assert (second["reason"], second["output"]) == ("1 new diagnostic", "src/greet.py:3: found exec(3)\n")

    result = linting(project, steps, "echo pass >> src/greet.py")
    checked = verify(RunFolder(result.folder))
    assert checked.passed
    evidence = checked.folder.evidence
    evidence.path(checked.state.last(DiagnosticsCompared).comparison).unlink()
    assert [each.rule for each in decision.judge(GateFacts.of(checked.state, evidence))] == ["diagnostics"]


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("OLD && test -e missing", "FAIL"),
        ("OLD; grep missing src/greet.py", "FAIL"),
        ("OLD  # it's old\ngrep missing src/greet.py", "FAIL"),
        ("grep -Hn print src/greet.py | sed 's/:print/: found print/'; test ! -s src/greet.py", "PASS"),
        ("# a remark; with more\ncd . && export A='b; c'\nB=1 \\\n  OLD\n", "PASS"),
    ],
)
def test_an_old_fault_is_not_excused_if_it_may_have_kept_another_command_from_running(project, step, verdict):
    result = linting(project, [step.replace("OLD", finding("print"))], "echo pass >> src/greet.py")
    assert result.data["verdict"] == verdict


SCRIPTS = {
    "lint": "eslint src test",
    "test": "vitest",
    "check": "pnpm lint",
    "both": "eslint . && tsc",
    "all": "run-s lint both",
    "types": "tsc",
    "posttypes": "tsd",
    "loop": "npm run loop",
    "tsc": "tsc && tsd",
}
CALLED = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "web/package.json": json.dumps({"scripts": {"lint": "eslint . && tsc"}}),
    "one.sh": "#!/bin/sh\nset -eu\n# The linter.\nexec ruff check\n",
    "bin/two": "#!/usr/bin/env bash\nruff check\nmypy\n",
    "own.py": "import ast\nprint('a.py:1: wrong')\n",
    "bin/compiled": "\0os/exec",
    "tools.py": "import subprocess\n",
    ".venv/bin/ruff": "#!/bin/sh\na\nb\n",
}


@pytest.mark.parametrize(
    ("step", "several"),
    [
        *((step, False) for step in ("npm run lint", "CI=1 yarn check", "npx tsc --noEmit", "./one.sh")),
        *((step, False) for step in ("python own.py", ".venv/bin/ruff check task", "pdm run mypy")),
        *((step, False) for step in ("bin/compiled", "yarn exec tsc", 'npm run "lint"', '"$HOME/bin/mypy"')),
        *((step, True) for step in ("pnpm -C web lint", "npm run lint --workspaces", ".venv/bin/tox")),
        *((step, True) for step in ("uv run --group dev tox", "cross-env A=1 npm run both")),
        *((step, True) for step in ("timeout 60 make lint", "docker run image make lint")),
        *((f"npm run {name}", True) for name in ("both", "all", "types", "loop")),
        *((step, True) for step in ("cd web && npm run lint", "pnpm -r lint", "bin/two", "python3 tools.py")),
        *((step, True) for step in ("make lint", "uv run tox -e lint", "pdm run lint", "sh -c 'a && b'")),
    ],
)
def test_which_steps_may_run_several_tools(tmp_path, step, several):
    for name, text in CALLED.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert may_run_several_tools(step, tmp_path) is several


def test_an_old_fault_inside_a_script_does_not_excuse_the_commands_after_it(project):
    commit(project, {"lint.sh": f"set -e\n{finding('print')}\n! grep -q exec src/greet.py\n"})
    result = linting(project, ["sh lint.sh"], "echo 'exec(3)' >> src/greet.py")
    assert broken(result) == [("terminal", "verifier/lint")]


@pytest.mark.parametrize(("code", "verdict"), [("x = 1", "PASS"), ("print(2)", "HOLD")])
def test_a_rule_that_is_turned_off_cannot_hide_a_new_diagnostic(project, code, verdict):
    project.env["PATH"] = os.path.dirname(sys.executable) + os.pathsep + project.env["PATH"]
    report = """echo '<testsuite><testcase name="a"/></testsuite>' > "$FORMATION_TEST_REPORT\""""
    verifiers = [
        {"name": "lint", "onlyNew": True, "steps": ["ruff check"]},
        {"name": "tests", "tests": {"proof": False}, "steps": [report]},
    ]
    commit(project, {"a.py": "import os\nprint(1)\n", "ruff.toml": "lint.select = ['F', 'T']\n"})
    modify = f"""echo "lint.select = ['F']" > ruff.toml; echo '{code}' >> a.py"""
    assert project.apply(lean(project, verifiers=verifiers, modify=modify)).data["verdict"] == verdict


GO = 'package a\n\nimport "fmt"\n\nfunc Old() { fmt.Printf("%d", "old") }\n'
# The command, the files with the faulty one last, a comment, and a line with a new fault.
TOOLS_BY_NAME = {
    "ruff": ("ruff check --select F", {"old.py": "import os\n"}, "#", "import fresh"),
    "mypy": ("mypy .", {"old.py": "a: int = 'old'\n"}, "#", "b: int = fresh"),
    "eslint": (
        "eslint .",
        {"eslint.config.mjs": "export default [{rules: {'no-undef': 2}}]", "old.js": "older()\n"},
        "//",
        "fresh()",
    ),
    "tsc": (
        "tsc --noEmit",
        {"tsconfig.json": {"compilerOptions": {"lib": ["es5"], "types": []}}, "old.ts": "older()\n"},
        "//",
        "fresh()",
    ),
    "go": (
        "go vet ./...",
        {"go.mod": "module a\n\ngo 1.20\n", "old.go": GO},
        "//",
        'func New(fresh string) { fmt.Printf("%d", fresh) }',
    ),
    "cargo": (
        "cargo clippy --offline -- -D warnings",
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn old() -> i32 { return 1; }\n",
        },
        "//",
        "pub fn new(fresh: i32) {}",
    ),
}


@pytest.mark.parametrize("program", TOOLS_BY_NAME)
def test_real_tools(project, program, request):
    command, files, comment, fault = TOOLS_BY_NAME[program]
    linters = TOOLS / "linters/node_modules/.bin"
    if not linters.is_dir():
        unavailable("ESLint and tsc are not installed; .ci/install installs them")
    path = [
        os.path.dirname(sys.executable),
        str(linters),
        os.path.dirname(require("go")),
        project.env["PATH"],
    ]
    cache = str(request.config.cache.mkdir("go"))
    project.env |= {"PATH": os.pathsep.join(path), "GOCACHE": cache}
    (project.workspace / "src/greet.py").unlink()
    commit(project, files)
    *_, name = files
    moved = name.replace("old", "new")

    rename = f"{{ echo '{comment} More.'; cat {name}; }} > draft; rm {name}; mv draft {moved}"
    assert passes(linting(project, [command], rename))
    result = linting(project, [command], f"echo '{fault}' >> {moved}")
    (step,) = (row for row in result.data["terminals"] if row["status"] == "failed")
    assert step["output"].startswith(f"{moved}:") and "old" not in step["output"]
    assert all("fresh" in line for line in step["output"].splitlines()), step["output"]


def test_an_old_error_in_a_library_hides_nothing_in_the_program_that_uses_it(project):
    command, files, _, fault = TOOLS_BY_NAME["cargo"]
    project.env["PATH"] = os.pathsep.join([os.path.dirname(require("cargo")), project.env["PATH"]])
    commit(project, files | {"src/main.rs": "fn main() {}\n"})
    result = linting(project, [command], f"echo '{fault}' >> src/main.rs")
    (step,) = (row for row in result.data["terminals"] if row["status"] == "failed")
    assert "stopped early" in step["reason"] and "fresh" not in step["output"]
