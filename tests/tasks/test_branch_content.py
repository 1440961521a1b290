"""The branch holds what the verifiers judged, and the run says so where it cannot."""

import pytest

from runner.service.runs.prune import prune
from runner.terminal import landlock

from support.formations import broken, warned
from support.tasks import BREAK, FIX, LINT, TESTS, branches, do, with_policy
from support.tools import unavailable

LOCKS = [{"role": "isolate", "steps": ["echo 1 > packages.lock"]}]
HELPER = "mkdir -p src/lib/__pycache__; echo 'help = 1' > src/lib/util.py; touch src/lib/__pycache__/a.py"


def with_policy_in_src(project, tests):
    verifiers = [{"name": "tests", "steps": [tests]}, LINT]
    project.write("src/deep/file", "")
    policy = {"extends": "builtin:pull-request", "agents": {"bot": project.actor}, "verifiers": verifiers}
    project.write("src/formation.yaml", policy)
    project.commit_all()


def test_a_policy_in_a_subfolder_is_found_from_below_and_judges_a_fix_outside_it(project):
    with_policy_in_src(project, "grep -q hi greet.py ../docs/new.md && test -s ../docs/new.md")
    project.cue({"modify": [{"run": "echo hi > greet.py"}, {"run": "echo hi > ../docs/new.md"}]})
    result = do(project, cwd=project.workspace / "src/deep")
    changed = project.shell(f"git diff --name-only main {result.data['branch']}")
    assert changed.split() == ["docs/new.md", "src/greet.py"]
    project.shell(f"git checkout -q {result.data['branch']}")
    project.command("verify", result.id, "--workspace", "src")


def test_a_verifiers_write_outside_the_policys_folder_does_not_reach_a_branch(project):
    with_policy_in_src(project, "echo unjudged >> ../docs/first.md")
    project.cue({"modify": {"run": "echo hi > greet.py"}})
    result = do(project, cwd=project.workspace / "src")
    assert not result.ok and branches(project) == ["main"]
    assert result.data["failures"][0]["paths"] == ["../docs/first.md"]


def test_what_installing_wrote_is_named_and_is_not_the_task(project):
    with_policy(project, stages=LOCKS).cue({"modify": [{}, {"run": FIX}]})
    assert broken(do(project, rounds=1)) == [("change", "work")]
    assert warned(project.resume(start="modify"), "only `isolate` wrote: packages.lock")


def test_new_source_files_that_git_ignores_are_named_and_saved(project):
    project.write(".gitignore", "lib/\nbuilt/\n")
    verifiers = [{"name": "build", "steps": ["mkdir built; touch built/a.js"]}, LINT]
    with_policy(project, verifiers=verifiers).cue({"modify": {"run": f"{FIX}; {HELPER}"}})
    result = do(project)
    assert warned(result, "the branch lacks them: src/lib/util.py. ")
    assert (project.home / "rescued" / result.id / "ignored/src/lib/util.py").read_text() == "help = 1\n"


def test_prune_saves_the_work_of_a_failed_task_ignored_source_files_included(project):
    project.write(".gitignore", "lib/\n")
    with_policy(project).cue({"modify": {"run": f"{BREAK}; {HELPER}"}})
    result, told = do(project, rounds=1), []
    assert prune(project.caller, keep=0, tell=told.append).removed == [result.id]
    patch, ignored = (each.rpartition(" ")[2] for each in told)
    project.shell(f"git apply {patch}")
    assert project.read("src/greet.py") == "print('broken')\n"
    assert project.read(f"{ignored}/src/lib/util.py") == "help = 1\n"


def test_a_task_works_in_the_sandbox(project):
    if why := landlock.unavailable():
        unavailable(why)
    with_policy(project, sandbox=True, verifiers=[TESTS, LINT])
    project.cue({"modify": {"run": f'{FIX}; git commit -qam own; touch "$TEST_ROOT/workspace/stray"'}})
    assert do(project).data["branch"] and not project.exists("stray")


def test_what_an_earlier_rounds_verifier_left_stays_off_the_branch(project):
    leaves = {"name": "leaves", "steps": ["mkdir -p reports; date > reports/log"]}
    with_policy(project, ignore=["reports/"], verifiers=[TESTS, leaves])
    project.cue({"modify": [{"run": BREAK}, {"run": f"{FIX}; echo mine > reports/notes"}]})
    branch = do(project).data["branch"]
    assert project.shell(f"git diff --name-only main {branch}").split() == ["reports/notes", "src/greet.py"]


def test_the_branch_has_an_agents_file_under_ignore_whatever_a_verifier_does_to_it(project):
    rewrite = "echo formatted >> notes/edited; cp notes/replaced notes/new; mv notes/new notes/replaced"
    with_policy(project, ignore=["notes/"], verifiers=[TESTS, {"name": "format", "steps": [rewrite]}])
    project.cue({"modify": {"run": f"{FIX}; mkdir notes; echo mine | tee notes/edited notes/replaced >&2"}})
    branch = do(project).data["branch"]
    assert project.shell(f"git show {branch}:notes/edited {branch}:notes/replaced") == "mine\nmine\n"


def test_the_branch_has_the_modes_that_the_verifiers_saw_whatever_the_checkout_can_store(project):
    with_policy(project).shell("git config core.fileMode false")
    project.cue({"modify": {"run": "touch run.sh; chmod +x run.sh"}})
    listed = project.shell(f"git ls-tree {do(project).data['branch']} formation.yaml run.sh")
    assert [line.split()[0] for line in listed.splitlines()] == ["100644", "100755"]


@pytest.mark.parametrize("fault", [BREAK, "git mv src/greet.py src/other.py"])
def test_the_verifiers_see_only_what_installing_builds_from_the_changed_files(project, fault):
    project.write(".gitignore", "built/\n")
    stages = [
        {"role": "isolate", "steps": ["mkdir built; cp src/*.py built"]},
        {"role": "work", "steps": ["touch built/generated"]},
    ]
    tests = {"name": "tests", "steps": ["test -f built/generated", "grep -v broken built/greet.py"]}
    with_policy(project, stages=stages, verifiers=[tests, LINT])
    project.cue({"modify": [{"run": fault}, {"run": FIX}]})
    assert [each["verdict"] for each in do(project).data["rounds"]] == ["FAIL", "PASS"]


def test_installing_again_is_not_the_task_either(project):
    with_policy(project, stages=LOCKS).cue({"modify": {"run": "git clean -fdq"}})
    assert broken(do(project, rounds=1)) == [("change", "work")]


@pytest.mark.parametrize("then", ["true", "git add docs"])
def test_an_edit_that_installing_makes_to_a_tracked_file_is_undone_and_goes_back(project, then):
    stages = [{"role": "isolate", "steps": [f"cp src/greet.py docs/first.md; {then}"]}]
    with_policy(project, stages=stages).shell("cp src/greet.py docs/first.md; git commit -qam copy")
    unchanged = "grep -q hello docs/first.md && cp src/greet.py docs/first.md"
    project.cue({"modify": [{"run": FIX}, {"run": unchanged}]})
    assert [each["verdict"] for each in do(project).data["rounds"]] == ["FAIL", "PASS"]


@pytest.mark.parametrize(
    ("work", "folder"),
    [
        ("mkdir -p 'new folder/-empty'; touch 'new folder/file'", "new folder/-empty"),
        ("mkdir -p var/exports; touch var/app.log", "var/exports"),
        ("mkdir docs/__pycache__; touch docs/__pycache__/a.pyc; rm docs/*.md", "docs"),
    ],
)
def test_the_verifiers_do_not_see_a_folder_that_the_branch_will_lack(project, work, folder):
    project.write(".gitignore", "data/\n*.log\n")
    project.write("data/deep/kept", "")
    needs = {"name": "needs", "steps": ["test -f data/deep/kept -a -d made", f"test -d '{folder}'"]}
    install = {"cmd": "mkdir made; touch installed.log", "if": "test ! -e installed.log"}
    with_policy(project, stages=[{"role": "isolate", "steps": [install]}], verifiers=[needs, LINT])
    project.cue({"modify": {"run": f"{FIX}; {work}"}})
    steps = do(project, rounds=1).data["terminals"]
    assert [each["cmd"] for each in steps if each["status"] == "failed"] == [f"test -d '{folder}'"]


def test_an_ignored_fixture_is_named_and_saved(project):
    project.write(".gitignore", "*.log\n")
    with_policy(project).cue({"modify": {"run": f"{FIX}; mkdir tests; echo x | tee tests/a.log run.log >&2"}})
    result = do(project)
    assert warned(result, "the branch lacks them: tests/a.log. ")
    assert (project.home / "rescued" / result.id / "ignored/tests/a.log").read_text() == "x\n"


@pytest.mark.parametrize("naming", ['ln -s "$PWD/src/greet.py" link', 'echo "$PWD/src" > link'])
def test_a_link_or_file_that_names_the_worktree_goes_back(project, naming):
    with_policy(project).cue({"modify": [{"run": naming}, {"run": "ln -sf src/greet.py link"}]})
    assert [each["verdict"] for each in do(project).data["rounds"]] == ["FAIL", "PASS"]
    assert "link names the worktree" in project.requests(role="modify")[1]["brief"]


def test_a_link_into_the_checkout_goes_back(project):
    linking = [{"run": f"ln -s {project.workspace}/src/greet.py link"}, {"run": "ln -sf src/greet.py link"}]
    with_policy(project).cue({"modify": linking})
    assert [each["verdict"] for each in do(project).data["rounds"]] == ["FAIL", "PASS"]


def test_a_file_above_the_folder_that_the_policy_extends_is_protected(project):
    policy = {"extends": "builtin:pull-request", "agents": {"bot": project.actor}}
    project.write("common [1].yaml", policy)
    project.write("src/formation.yaml", {"extends": "../common [1].yaml"})
    project.commit_all()
    project.cue({"modify": {"run": "echo >> '../common [1].yaml'"}})
    (failure,) = do(project, cwd=project.workspace / "src").data["failures"]
    assert (failure["node"], failure["paths"]) == ("modify", ["../common [1].yaml"])


def test_in_a_sparse_checkout_a_task_may_add_a_folder(project):
    with_policy(project).shell("git sparse-checkout set --cone src")
    project.cue({"modify": {"run": "mkdir new; echo 1 > new/file"}})
    assert project.shell(f"git diff --name-only main {do(project).data['branch']}") == "new/file\n"
