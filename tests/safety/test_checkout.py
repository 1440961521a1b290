"""A run in the user's own checkout loses nothing, and belongs to its project and branch."""

import subprocess

import pytest

import runner

from support.formations import ACTOR, PAUSE, broken, checking, crash, lean, passes, paused, probing, warned
from support.tasks import LINT, RESTATE, check, with_judged_tests, with_policy
from support.trees import contents

FILES = {".env": "KEY=1\n", "data/rows.csv": "a,b\n", "dist/app.js": "built\n", "server.log": "started\n"}


@pytest.fixture
def ignoring(project):
    project.write(".gitignore", ".env\ndata/\ndist/\n*.log\nnode_modules\n")
    for name, text in (FILES | {"node_modules/dep/index.js": ""}).items():
        project.write(name, text)
    project.commit_all()
    return project


@pytest.mark.parametrize(
    "damage", ["git clean -Xdfq", "echo x | tee .env data/rows.csv dist/app.js; rm *.log"]
)
def test_ignored_files_that_a_reviewer_damages_are_put_back_and_named(ignoring, damage):
    ignoring.cue({"plan": {"run": damage}})
    result = ignoring.apply(lean(ignoring, plan=ACTOR))
    assert passes(result) and warned(result, f"during plan, and are put back: {', '.join(FILES)}")
    assert {name: ignoring.read(name) for name in FILES} == FILES
    assert ignoring.exists("node_modules") == ("clean" not in damage)


def test_a_verifiers_commands_may_build_but_leave_the_settings_alone(ignoring):
    result = ignoring.apply(lean(ignoring, verifiers=checking("echo new > .env", "echo new > dist/app.js")))
    assert warned(result, "are put back: .env. What that replaced is in")
    assert (ignoring.read(".env"), ignoring.read("dist/app.js")) == ("KEY=1\n", "new\n")
    assert (ignoring.home / "rescued" / result.id / "replaced/.env").read_text() == "new\n"


def test_a_role_that_may_write_may_also_write_ignored_files(ignoring):
    result = ignoring.apply(lean(ignoring, modify="echo new > .env"))
    assert (ignoring.read(".env"), result.data["warnings"]) == ("new\n", [])


def test_a_file_that_the_users_own_program_has_open_is_left_to_it(ignoring):
    document = lean(ignoring, adversarial=probing("echo more | tee -a data/rows.csv server.log"))
    with (ignoring.workspace / "data/rows.csv").open("a"):
        result = ignoring.apply(document)
    assert warned(result, "during adversarial: data/rows.csv. The earlier versions are in")
    assert ignoring.read("data/rows.csv").endswith("more\n") and ignoring.read("server.log").endswith(
        "more\n"
    )


def test_after_a_crash_the_next_run_saves_what_a_reviewer_had_deleted(ignoring):
    crash(ignoring, lean(ignoring, adversarial=probing(f"rm .env; {PAUSE}")))
    assert warned(ignoring.apply({"steps": ["true"]}), "have changed since it began: .env. The earlier")
    assert [each for each, _ in contents(ignoring.home / "rescued").values()] == [b"KEY=1\n"]


def test_nothing_is_put_back_over_another_branch(project):
    project.commit_all()
    project.shell("git switch -qc topic; echo topic > docs/first.md; git commit -qam topic")
    waits = 'touch "$TEST_NOTES/paused"; until test -e "$TEST_ROOT/go"; do sleep 0.02; done'
    process = paused(project, lean(project, adversarial=probing(waits)))
    project.shell("git switch -q main; touch ../go")
    assert process.wait() == 1 and warned(project.status(), "not put back: HEAD has moved")
    assert project.shell("git status --porcelain") == "?? doc.yaml\n"
    with pytest.raises(runner.Refused, match="belongs to the branch topic"):
        project.resume()


@pytest.mark.parametrize("by_init", [False, True])
def test_a_check_leaves_a_submodule_where_the_user_has_put_it(project, by_init):
    project.shell("git init -q ../lib; cd ../lib; echo good > a; git add .; git commit -qm 1")
    project.shell("git init -q -b main; git -c protocol.file.allow=always submodule -q add ../lib lib")
    if by_init:
        project.write("Makefile", "test:\n\tgrep good lib/a\n")
        project.commit_all()
        project.command("init", "--no-try")
        project.commit_all()
    else:
        stages = [{"role": "isolate", "steps": ["git submodule update --init --recursive"]}]
        with_policy(project, stages=stages, verifiers=[{"name": "tests", "steps": ["grep good lib/a"]}, LINT])
    project.shell("cd lib; git switch -q --detach; echo bad > a; git commit -qam mine")
    assert broken(check(project)) == [("terminal", "verifier/tests")]
    assert project.shell("git -C lib log -1 --format=%s") == "mine\n"


@pytest.mark.parametrize(("watch", "seen"), [({}, ["../lib/src/a"]), ({"watch": ["."]}, [])])
def test_a_document_in_a_subfolder_watches_the_whole_repository(project, watch, seen):
    project.write("lib/src/a", "old")
    project.write("api/src/a", "old")
    project.commit_all()
    modify = {"steps": ["echo new | tee src/a ../lib/src/a"], "writes": ["src/"]}
    result = project.apply(lean(project, cwd="api", modify=modify, **watch))
    assert [path for failure in result.data["failures"] for path in failure["paths"]] == seen


@pytest.mark.parametrize(
    ("switch", "other"), [("-c other", "the branch other"), ("--detach", "a detached HEAD")]
)
def test_a_run_goes_on_only_on_its_own_branch(project, switch, other):
    with_judged_tests(project).shell(f"git switch -qc topic; {RESTATE}")
    held = check(project)
    project.shell(f"git switch -q {switch}")
    for command in (["resume"], ["resume", "--from", "work"], ["approve"], ["approve", "--reject"]):
        said = project.command(*command, held.id, code=2).stderr
        assert f"belongs to the branch topic of {project.workspace}, and {other} is checked out" in said
    project.shell("git switch -q topic")
    assert project.json("approve", held.id)["verdict"] == "PASS"


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_branch_that_the_run_itself_switched_to_is_its_own(project, is_killed):
    project.commit_all()
    if is_killed:
        crash(project, {"steps": ["git switch -qc release", PAUSE]})
    else:
        project.apply({"steps": ["git switch -qc release", "test -e ../go"]})
    project.write("../go", "")
    assert project.resume().ok


def test_another_folder_never_stands_in_for_a_project_that_is_gone(project):
    with_judged_tests(project).shell(RESTATE)
    held, moved = check(project), project.root / "moved"
    project.workspace.rename(moved)
    for go_on in (runner.resume, runner.approve):
        with pytest.raises(
            runner.Refused, match=f"project {project.workspace}, on the branch main, and that"
        ):
            go_on(held.id, cwd=moved, env=project.env)


def test_the_approver_is_the_git_identity_of_the_runs_project(project):
    with_judged_tests(project).shell(f"git config user.email own@example.org; {RESTATE}")
    subprocess.run(
        "git init -q other; git -C other config user.email x@example.org", shell=True, cwd=project.root
    )
    approved = runner.approve(check(project).id, cwd=project.root / "other", env=project.env)
    assert approved.data["hold"]["by"] == "own@example.org"
