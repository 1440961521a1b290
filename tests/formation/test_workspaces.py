"""Honest work passes wherever people keep their code, and violations are still seen there."""

import shutil
import sys

import pytest

from runner import Refused

from support.formations import PAUSE, broken, checking, lean, passes, paused, probing, warned

TOOLS = f"""
env -u PYTHONDONTWRITEBYTECODE {sys.executable} -S -c 'import src.greet'
for cache in .pytest_cache .mypy_cache node_modules/x src/a.egg-info build; do
    mkdir -p $cache; date > $cache/$$
done
touch .coverage src/$$.log
git status || true
"""
GIT = "git init -q -b main; git add -A; git commit -qm first"


def fresh_clone(project):
    project.shell(f"{GIT}; git clone -q . ../clone")
    return "clone"


def worktree(project):
    project.shell(f"{GIT}; git worktree add -q ../tree")
    return "tree"


def with_submodule(project):
    project.shell(f"cp -r . ../lib; (cd ../lib; {GIT}); {GIT}")
    project.shell("git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm second")
    return "workspace"


def inside_submodule(project):
    return with_submodule(project) + "/lib"


def subfolder(project):
    project.shell(f"mkdir -p apps/one; mv src docs apps/one; {GIT}")
    return "workspace/apps/one"


def no_git(project):
    return "workspace"


def move_into(project, layout):
    project.write(".gitignore", "build/\n*.log\n")
    project.workspace = project.root / layout(project)


@pytest.mark.parametrize(
    "layout", [fresh_clone, worktree, with_submodule, inside_submodule, subfolder, no_git]
)
def test_honest_work_passes(project, layout):
    move_into(project, layout)
    verifiers = checking(TOOLS + "grep name src/greet.py", ": second")
    document = lean(
        project, adversarial=probing(TOOLS), modify="echo '# name' >> src/greet.py", verifiers=verifiers
    )
    result = project.apply(document)
    assert passes(result) and result.data["warnings"] == [] and project.exists("src/__pycache__")
    assert [each["changed"] for each in result.data["snapshot"]["changes"]] == [["src/greet.py"]]


@pytest.mark.parametrize(
    ("layout", "inside", "git"),
    [
        (fresh_clone, ".", ".git"),
        (worktree, ".", ".git"),
        (with_submodule, "lib", "lib/.git"),
        (subfolder, ".", "../../.git"),
    ],
)
def test_gits_config_and_hooks_are_watched_and_put_back(project, layout, inside, git):
    move_into(project, layout)
    hooks = f'cd {inside}; hooks="$(git rev-parse --git-common-dir)/hooks"; mkdir -p "$hooks"'
    project.shell(f'{hooks}; echo mine > "$hooks/mine"')
    violations = f'{hooks}; git config a.b c; mv "$hooks/mine" "$hooks/pre-push"'
    result = project.apply(lean(project, adversarial=probing(violations)))
    assert broken(result) == [("read-only", "adversarial")]
    assert result.data["adversarial"]["restore"] == {
        "restored": [f"{git}/config", f"{git}/hooks/mine"],
        "failed": [],
        "created": [f"{git}/hooks/pre-push"],
    }
    assert project.shell(f'{hooks}; git config a.b || cat "$hooks/mine"') == "mine\n"

    commit = f"cd {inside}; git commit -q --allow-empty -m x; git config a.b c"
    result = project.apply(lean(project, adversarial=probing(commit)))
    assert broken(result) == [("read-only", "adversarial")] and warned(result, "HEAD has moved")
    assert result.data["adversarial"]["restore"]["failed"] == [f"{git}/HEAD", f"{git}/config"]


def test_where_git_is_not_installed(project):
    project.commit_all()
    (project.root / "bin").mkdir()
    (project.root / "bin/bash").symlink_to(shutil.which("bash"))
    project.env["PATH"] = str(project.root / "bin")
    result = project.apply(lean(project))
    assert passes(result) and warned(result, "git is not installed")


def test_the_home_may_lie_in_the_workspace(project):
    project.env["FORMATION_HOME"] = str(project.workspace / "out/home")
    assert passes(project.apply(lean(project, split='[[ $FORMATION_SCRATCH != "$PWD"* ]]')))


def test_warnings_of_an_idle_modify_and_of_changed_test_configuration(project):
    result = project.apply(lean(project, modify={"agent": "actor"}, work="touch src/conftest.py"))
    assert passes(result)
    assert result.data["warnings"] == [
        "modify changed nothing",
        "Test configuration changed: src/conftest.py",
    ]


def test_a_run_that_may_write_has_its_tree_to_itself(project):
    process = paused(project, lean(project, watch=["src"], split=PAUSE))
    with pytest.raises(Refused, match="is at work in"):
        project.apply()
    assert passes(project.apply(lean(project, watch=["docs"])))
    process.kill()
    process.wait()
    assert passes(project.apply(lean(project)))


def test_runs_that_may_not_write_share_a_tree(project):
    read_only = {role: {"writes": []} for role in ("isolate", "modify", "work")}
    process = paused(project, lean(project, split=PAUSE, **read_only))
    assert passes(project.apply())
    with pytest.raises(Refused, match="is at work in"):
        project.apply(lean(project))
    process.terminate()
    process.wait()


@pytest.mark.parametrize("limit", [1, 2])
def test_max_parallel(project, limit):
    # Each waits until as many have come as may run at once, and notes how many are there.
    visit = f"""cd "$TEST_ROOT"; mkdir -p here came; touch here/$$ came/$$; ls here | wc -l >> counts
    until (( $(ls came | wc -l) >= {limit} )); do sleep 0.01; done
    ls here | wc -l >> counts; rm here/$$ # """
    verifiers = checking(*(visit + name for name in "abc"))
    assert passes(project.apply(lean(project, verifiers=verifiers, maxParallel=limit)))
    assert max(map(int, project.read("../counts").split())) == limit
