"""Links, nulls and git's variables, where a document is read."""

import pytest

from support.documents import data_of, refusal

POLICY = "steps: [echo trusted]\n"


@pytest.mark.parametrize(
    "link",
    [
        "ln -s ci/real.yaml doc.yaml",
        "ln -s ci folder; ln -s folder/real.yaml doc.yaml",
        "cp ci/real.yaml ..; ln -s ../real.yaml doc.yaml",
        'cp ci/real.yaml ..; ln -s "$TEST_ROOT/real.yaml" doc.yaml',
    ],
)
def test_a_policy_ref_follows_the_links_of_its_commit(project, link):
    project.write("ci/real.yaml", POLICY)
    project.shell(link)
    project.commit_all()
    project.shell("echo 'steps: [echo changed]' >ci/real.yaml; ln -sf ci/real.yaml doc.yaml")
    assert project.apply(policy_ref="main").data["steps"][0]["output"] == "trusted\n"


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("doc.yaml", "leads back to itself"),
        ("absent.yaml", "a file that the commit does not have"),
        ("$PWD/real.yaml", "in the working tree"),
        ("../workspace/real.yaml", "in the working tree"),
        ("src", "no such file"),
    ],
)
def test_a_link_that_the_commit_cannot_answer_for_is_refused(project, target, message):
    project.write("real.yaml", POLICY)
    project.shell(f'ln -s "{target}" doc.yaml')
    project.commit_all()
    assert message in refusal(project, None, policy_ref="main")


def test_a_looping_link_is_bad_input(project):
    project.shell("ln -s loop loop")
    assert "is not a folder" in refusal(project, {"cwd": "loop", "steps": ["ls"]})
    assert "cannot read loop" in refusal(project, {"extends": "loop"})
    assert (
        "not a folder" in project.apply({"steps": [{"cmd": "ls", "cwd": "loop"}]}).data["steps"][0]["reason"]
    )


def test_null_is_an_absent_key(project):
    step = {"cmd": "ls", "name": None, "if": None, "cwd": None, "timeout": None, "expect": {"match": None}}
    assert data_of(project, {"title": None, "steps": [step]}) == data_of(project, {"steps": ["ls"]})
    assert "is required" in refusal(project, {"inputs": {"who": {"default": None}}, "steps": ["ls"]})
    assert data_of(project, "steps: ['null']")["steps"][0]["cmd"] == "null"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("steps: [null]", "doc.yaml:1:9: null means no value"),
        ("env: {A: null}\nsteps: [ls]", "doc.yaml:1:10: null means no value"),
        ("cwd: ~\nsteps: [ls]", "doc.yaml:1:6: ~ means no value"),
        ("steps: [{cmd: null}]", "doc.yaml:1:9: steps[0] needs the key 'cmd'"),
    ],
)
def test_null_is_an_error_where_it_cannot_be_absent(project, document, message):
    assert refusal(project, document).startswith(message)


def test_the_variables_of_a_git_hook_redirect_nothing(project):
    where = "git rev-parse --absolute-git-dir --show-toplevel --git-path index; git config --get ci.kept"
    project.write("doc.yaml", project.formation(work={"steps": [where]}))
    project.commit_all()
    expected = project.shell(f"git config ci.kept yes; {where}; git config --unset ci.kept")
    project.shell("git init -q ../other")
    other = project.root / "other"
    names = set(project.shell("git rev-parse --local-env-vars").split())
    settings = {
        "GIT_CONFIG_PARAMETERS": f"'core.worktree'='{other}' 'ci.kept'='yes'",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.bare",
        "GIT_CONFIG_VALUE_0": "true",
    }
    project.env |= dict.fromkeys(names, str(other / ".git")) | settings
    project.cue({"modify": {"run": f'({where}) >"$TEST_ROOT/agent"'}})
    result = project.apply(policy_ref="main")
    assert result.ok
    assert expected in (result.folder / "receipt.json").read_text().replace("\\n", "\n")
    assert (project.root / "agent").read_text() == expected
