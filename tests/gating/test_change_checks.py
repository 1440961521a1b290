"""The checks of a change's base, commits and test configuration."""

import pytest

from runner.change.base import resolve_base
from runner.git.queries import AmbiguousRef, resolve_commit
from runner.git.repository import Repository

from support.checks import run_check
from support.gating import branch_off, commit

PYPROJECT = """\
[project]
version = "1.0"
dependencies = ["click>=8"]
[dependency-groups]
dev = ["pytest>=8.1,<9", "py3-tool"]
[tool.coverage.report]
fail_under = 90
"""
PACKAGE = '{"version": "1.0.0", "scripts": {"test": "jest"}, "devDependencies": {"jest": "^29.1.0"}}'


@pytest.fixture
def two_commits(project):
    branch_off(project)
    commit(project, {"first.txt": "one\n"})
    commit(project, {"second.txt": "two\n"})
    return project


@pytest.mark.parametrize("base", ["main", "main~0", "origin/main"])
def test_a_tag_cannot_stand_in_for_the_base_branch(two_commits, base):
    project = two_commits
    main = project.shell("git rev-parse main").strip()
    project.shell(
        "git update-ref refs/remotes/origin/main main; git tag main HEAD~1; git tag origin/main HEAD~1"
    )
    assert resolve_base(Repository(project.workspace, project.env), base).fork == main
    assert "first.txt" in run_check(project, "base", base=base).output


def test_a_tag_cannot_stand_in_for_a_full_commit_id(two_commits):
    main = two_commits.shell("git rev-parse main").strip()
    two_commits.shell(f"git update-ref refs/tags/{main} HEAD~1")
    assert resolve_base(Repository(two_commits.workspace, two_commits.env), main).fork == main


def test_a_name_of_two_branches_or_of_a_tag_and_a_commit_is_refused(two_commits):
    project = two_commits
    short = project.shell("git rev-parse --short main").strip()
    project.shell(f"git tag {short} HEAD~1; git update-ref refs/remotes/origin/main main")
    project.shell("git branch origin/main HEAD~1")
    with pytest.raises(AmbiguousRef):
        resolve_commit(short, project.workspace, project.env)
    result = run_check(project, "base", base="origin/main")
    assert (result.exit_code, "refs/remotes/origin/main" in result.summary) == (1, True)
    assert run_check(project, "base", base="refs/remotes/origin/main").exit_code == 0


def test_a_branch_is_up_to_date_until_its_base_moves_on(project):
    branch_off(project)
    commit(project, {"a.txt": "new\n"})
    assert run_check(project, "up-to-date").exit_code == 0
    project.shell("git branch -f main $(git commit-tree -p main -m later main^{tree})")
    assert run_check(project, "up-to-date").summary == "The base 'main' has commits that HEAD lacks."


def test_commits_that_wait_to_be_squashed_and_stray_white_space_are_named(project):
    branch_off(project)
    commit(project, {"a.txt": "clean\n"})
    project.shell("git commit -q --allow-empty --allow-empty-message -m ''")
    assert [run_check(project, name).exit_code for name in ("fixup-commits", "whitespace")] == [0, 0]
    project.write("a.txt", "clean\nnot clean \n")
    project.shell("git commit -qa --fixup HEAD~1")
    assert "fixup! work" in run_check(project, "fixup-commits").output
    assert run_check(project, "whitespace").summary == "Stray white space at a.txt:2"


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("1.0", "1.1").replace("8.1,<9", "9.0"), None),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("click>=8", "rich"), None),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("90", "9"), "fail_under is now `9`, was `90`"),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("py3-", "py4-"), "dependency-groups.dev is now"),
        ("pyproject.toml", PYPROJECT, PYPROJECT + "[broken", "added `[broken`"),
        ("package.json", PACKAGE, PACKAGE.replace("1.0", "2.0"), None),
        ("package.json", PACKAGE, PACKAGE.replace(': "jest"', ': "true"'), "scripts.test is now `true`"),
        pytest.param("package.json", PACKAGE, "[" * 5000, "added `[[[", id="nested too deeply"),
        ("Cargo.toml", '[package]\nversion = "1.0.0"', '[package]\nversion = "1.1.0"', None),
        ("setup.cfg", "[metadata]\nversion = 1", "[metadata]\nversion = 2", None),
        ("pom.xml", "<version>1.0</version>", "<version>1.1</version>", None),
        ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = -k fast\n", "added `addopts = -k fast`"),
        (".pytest.ini", None, "", "new file"),
        (".coveragerc", None, "[run]\n", "new file; added `[run]`"),
        ("sitecustomize.py", None, "import os\n", "new file"),
        (".github/workflows/ci.yml", "on: push\n", "", "removed `on: push`"),
    ],
)
def test_a_change_of_configuration_is_named_and_a_version_bump_is_none(project, name, old, new, said):
    if old is not None:
        project.write(name, old)
    branch_off(project)
    commit(project, {name: new})
    result = run_check(project, "test-configuration")
    if said is None:
        assert result.exit_code == 0, result.output
    else:
        assert f"configuration changed: {name} (" in result.summary
        assert said in result.summary


@pytest.mark.parametrize(
    "base", ["main..HEAD", "main...HEAD~1", "^main", "--all", "HEAD:src", "main^{tree}", "@{9}"]
)
def test_a_base_that_is_not_one_commit_fails(two_commits, base):
    assert run_check(two_commits, "base", base=base).summary == f"The base '{base}' is not a commit here."
