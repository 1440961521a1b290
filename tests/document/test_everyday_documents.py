"""White space that editors leave, other tools' files, and habits from other tools."""

import pytest

from runner.document.parse import parse
from runner.service.runs.loader import load
from runner.store.checked import CheckedBefore
from runner.store.home import Home

from support.documents import loaded, refusal


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a:  # slow\n  one\n\nb: two\n", {"a": "one", "b": "two"}),
        ("a:\t1\t# note\n\t\n\t# note\nb:\t[x,\ty]\t\n", {"a": 1, "b": ["x", "y"]}),
        ('-\techo "a\tb"\t\n\t\n- one\n  \ttwo\n\n  three\n', ['echo "a\tb"', "one two\nthree"]),
        ("a: |-\t# note\n  \tx\nb: >2+\t\n   y\n\n", {"a": "\tx", "b": " y\n\n"}),
        ("a: |\n  \n    x\nb: |\n      \n  y\n", {"a": "\nx\n", "b": "\ny\n"}),
    ],
)
def test_harmless_white_space(text, value):
    problems = []
    assert (parse("f", text, problems).plain(), problems) == (value, [])


@pytest.mark.parametrize("line", ["\t- pwd", "  \t- pwd", "\ttitle: x", "- \tcmd: pwd"])
def test_a_tab_never_indents(project, line):
    message = refusal(project, f"steps:\n  - ls\n{'  ' if line[0] == '-' else ''}{line}\n")
    assert message.startswith("doc.yaml:3:") and "a tab cannot indent" in message


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("on: push\njobs: {test: {steps: [{run: make}]}}\n", "GitHub Actions"),
        ("version: '3'\ntasks: {test: {cmds: [make]}}\n", "Taskfile"),
        ("stages: [test]\nunit: {stage: test, script: [make]}\n", "GitLab"),
        ("trigger: [main]\nsteps: [{script: make}]\n", "Azure"),
    ],
)
def test_another_tools_file_is_named(project, text, tool):
    message = refusal(project, text)
    assert tool in message and "`runner init`" in message


def warnings(project, document):
    project.write("doc.yaml", document)
    return [problem.message for problem in load(project.caller, "doc.yaml").warnings]


def test_a_step_that_changes_only_its_own_shell_gets_a_warning(project):
    useless = ["cd web", {"cmd": "export A=1 B=2"}, "# set up\ncd web && A=1\n", ". .venv/bin/activate"]
    useful = [
        "cd web && make",
        "A=1 make",
        "export -p >saved",
        {"cmd": "ls", "if": "cd web", "name": "cd web"},
    ]
    found = warnings(project, {"steps": useless + useful})
    assert len(found) == len(useless)
    assert all(word in found[0] for word in ("`cwd`", "`env`", "$FORMATION_ENV"))


def test_shell_syntax_in_env_gets_a_warning(project):
    env = {"PATH": "./tools:$PATH", "CACHE": "~/cache", "OK": "${{ env.HOME }}/$", "TOKEN": "pa$SWORD"}
    found = warnings(project, {"env": env, "secrets": ["TOKEN"], "steps": ["echo ${{ env.A }}"]})
    for message, hint in zip(found, ("${{ env.PATH }}", "${{ env.HOME }}", '"$A"'), strict=True):
        assert hint in message


def test_only_the_same_document_skips_the_schema(project, monkeypatch):
    project.home.mkdir()
    loaded(project, "steps: [ls]\n")
    assert "unknown key" in refusal(project, "steps: [ls]\ncolour: red\n")
    assert "unknown key" in refusal(project, "steps: [ls]\ncolour: red\n")
    monkeypatch.delattr("runner.document.validate.Draft202012Validator")
    assert loaded(project, "# the same\nsteps:\n  - ls\n").steps


def test_another_release_or_a_home_in_the_checkout_remembers_nothing(project, monkeypatch):
    def checked():
        return CheckedBefore(Home(project.home), project.workspace, "facts")

    checked().remember()
    assert not checked() and not project.home.exists()
    project.home.mkdir()
    checked().remember()
    assert checked()
    with monkeypatch.context() as patch:
        patch.setattr("runner.store.checked.VERSION", "99")
        assert not checked()
    project.shell("git init -q ..")
    assert not checked()


def test_only_a_new_document_pays_for_the_slow_libraries(project):
    project.write("doc.yaml", "steps: [ls]\n")
    project.home.mkdir()
    (project.root / ".git").mkdir()  # an empty one makes no repository
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    first, second = (project.command("apply", "doc.yaml").stderr for _ in range(2))
    for library in (" networkx\n", " jsonschema\n"):
        assert library in first and library not in second
