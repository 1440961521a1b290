import pytest

from runner import Refused

from support.formations import broken
from support.tasks import BREAK, FIX, LINT, check, checks_run, with_policy


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        (FIX, "PASS"),
        (BREAK, "FAIL"),
        (f"git checkout -qb topic; {BREAK}; git commit -qam x", "FAIL"),
        (f"git checkout -qb topic; {BREAK}; git commit -qam x; {FIX}", "PASS"),
        (f"git update-index --assume-unchanged src/greet.py; {BREAK}", "FAIL"),
        ("echo '<<<<<<< ours' > new.txt", "FAIL"),
    ],
)
def test_it_judges_the_working_tree_and_leaves_it_as_it_is(project, work, verdict):
    with_policy(project, worktree=True).shell(work)
    index = (project.workspace / ".git/index").read_bytes()
    assert check(project).data["verdict"] == verdict
    assert (project.workspace / ".git/index").read_bytes() == index


def test_the_files_of_a_new_nested_repository_are_reported(project):
    with_policy(project).shell("git init -q vendor")
    assert project.json("check")["verdict"] is None
    project.write("vendor/lib.py", "one\ntwo\n")
    files = check(project).data["change"]["files"]
    assert files == [{"path": "vendor/lib.py", "status": "added", "added": 2, "removed": 0}]


def test_a_check_sees_what_a_command_of_an_earlier_role_wrote(project):
    stages = [
        {"role": "isolate", "steps": ["echo '<<<<<<< ours' > made.txt"]},
        {"role": "work", "steps": [{"check": "conflict-markers"}]},
    ]
    with_policy(project, stages=stages).shell(FIX)
    assert broken(check(project)) == [("terminal", "work")]


def test_no_change_runs_nothing(project):
    with_policy(project).write("src/__pycache__/greet.pyc", "")
    project.env["FORMATION_HOME"] = str(project.write("runs/file", "").parent)
    assert "No change" in project.command("check").stdout
    assert project.json("check")["verdict"] is None and checks_run(project) == 0


@pytest.mark.parametrize("commit", ["true", "git checkout -qb topic; git commit -qam weaker"])
def test_the_policy_comes_from_the_base(project, commit):
    with_policy(project).shell(BREAK)
    other = {"name": "other", "steps": ["true"]}
    project.write("formation.yaml", {"extends": "builtin:pull-request", "verifiers": [LINT, other]})
    project.shell(commit)
    assert check(project, cwd=project.workspace / "src").data["verdict"] == "FAIL"


def test_a_policy_that_the_base_lacks_is_read_from_the_files(project):
    project.commit_all()
    project.write(
        "gate.yaml",
        {"extends": "builtin:pull-request", "verifiers": [LINT, {"name": "no", "steps": ["false"]}]},
    )
    assert check(project, file="gate.yaml").data["failures"][0]["node"] == "verifier/no"


def test_an_unknown_base_is_refused_and_another_can_be_named(project):
    with_policy(project).shell(f"git branch -m trunk; {FIX}")
    with pytest.raises(Refused, match="--input base=REF"):
        check(project)
    assert check(project, inputs={"base": "trunk"}).ok


def test_a_formation_that_would_edit_the_files_is_refused(project):
    project.write("formation.yaml", project.formation(base="main"))
    project.commit_all()
    project.shell(FIX)
    with pytest.raises(Refused, match="would edit the files"):
        check(project)


def test_from_a_subfolder_a_resume_sees_an_edit_above_it(project):
    lint = {"name": "lint", "steps": ["! grep TODO ../src/greet.py"]}
    tests = {"name": "tests", "steps": ["! grep broken ../src/greet.py"]}
    project.write("app/formation.yaml", {"extends": "builtin:pull-request", "verifiers": [tests, lint]})
    project.commit_all()
    project.shell("echo '# TODO' >> src/greet.py")
    assert broken(check(project, cwd=project.workspace / "app")) == [("terminal", "verifier/lint")]
    project.shell(BREAK)
    assert broken(project.resume()) == [("terminal", "verifier/tests")]


@pytest.mark.parametrize("base", ["HEAD", "topic"])
def test_a_change_cannot_name_itself_as_the_base(project, base):
    with_policy(project).shell(f"git switch -qc topic; {BREAK}")
    with_policy(project, inputs={"base": {"default": base}})
    assert check(project).data["verdict"] == "FAIL"


def test_a_release_branch_of_the_remote_may_name_itself(project):
    with_policy(project).shell(f"git switch -qc release; {BREAK}")
    with_policy(project, inputs={"base": {"default": "release"}})
    project.shell(f"git update-ref refs/remotes/origin/release HEAD; git switch -qc topic; {FIX}")
    assert check(project).data["change"]["base"] == "release"


@pytest.mark.parametrize("commit", ["true", "git switch -qc topic; git add -A; git commit -qm moved"])
def test_a_policy_that_moves_with_its_folder_is_still_read_from_the_base(project, commit):
    tests = {"name": "tests", "steps": ["! grep broken greet.py"]}
    project.write("src/formation.yaml", {"extends": "builtin:pull-request", "verifiers": [tests, LINT]})
    project.commit_all()
    project.shell(f"{BREAK}; mv src app; echo 'extends: builtin:pull-request' > app/formation.yaml; {commit}")
    assert broken(check(project, cwd=project.workspace / "app")) == [("terminal", "verifier/tests")]


def test_each_moved_project_keeps_its_own_policy_also_below_one_at_the_top(project):
    for name in ("api", "web"):
        tests = {"name": name, "steps": ["true"]}
        project.write(
            f"old/{name}/formation.yaml", {"extends": "builtin:pull-request", "verifiers": [tests, LINT]}
        )
    with_policy(project).shell("git mv old new")
    for name in ("api", "web"):
        stages = check(project, cwd=project.workspace / "new" / name).data["stages"]
        assert f"verifier/{name}" in [stage["node"] for stage in stages]
