"""What passed as a task also passes in a fresh clone of its branch."""

import pytest

from runner.trees.ignored_files import is_build_output

from support.formations import warned
from support.tasks import FIX, LINT, do, with_policy
from support.trees import make_venv


def judged_by(project, *steps, install=(), **keys):
    project.shell("printf 'node_modules\\n.venv\\n' >> .gitignore")
    stages = [{"role": "isolate", "steps": list(install)}] if install else []
    return with_policy(
        project, verifiers=[{"name": "tests", "steps": list(steps)}, LINT], stages=stages, **keys
    )


def verdicts(project, *tries):
    project.cue({"modify": [{"run": each} for each in tries]})
    return [each["verdict"] for each in do(project, rounds=len(tries)).data["rounds"]]


def test_an_ignored_fixture_is_set_aside_and_the_agent_is_told_where(project):
    project.write(".gitignore", "*.csv\n")
    judged_by(project, "test -s rates.csv")
    fix = 'cp "$FORMATION_WORKTREE/../../set-aside/rates.csv" .; echo "!rates.csv" >> .gitignore'
    assert verdicts(project, f"{FIX}; echo 7 > rates.csv", fix) == ["FAIL", "PASS"]
    assert "/set-aside: rates.csv. " in project.requests(role="modify")[1]["brief"]
    assert not warned(project.status(), "lacks")


@pytest.mark.parametrize(
    "by_hand",
    [
        "mkdir node_modules/new; echo yes > node_modules/new/index.js",
        "echo yes > node_modules/old/index.js",
        "echo yes >> .env",
        "mkdir .venv; echo yes > .venv/pyvenv.cfg",
        'echo yes > "$VIRTUAL_ENV/lib/new.py"',
    ],
)
def test_what_an_agent_installs_or_sets_by_hand_is_gone(project, by_hand):
    project.write(".gitignore", ".env\nnode_modules\n")
    project.write(".env", "no\n")
    project.write("node_modules/old/index.js", "no!\n")
    make_venv(project, "../active")
    project.env["VIRTUAL_ENV"] = str(project.root / "active")
    kept = "grep -q no .env && grep -q no node_modules/old/index.js"
    judged_by(project, kept, '! grep -rx yes . "$VIRTUAL_ENV"')
    assert verdicts(project, f"{by_hand} && {FIX}") == ["PASS"]


def test_the_packages_are_those_that_the_checkout_had_at_the_start(project):
    project.write("node_modules/dep/index.js", "first\n")
    judged_by(project, "grep first node_modules/dep/index.js")
    assert verdicts(project, "rm -r node_modules") == ["FAIL"]
    project.shell("rm -r node_modules/dep; mkdir node_modules/dep; echo second > node_modules/dep/index.js")
    project.cue({"modify": {"run": FIX}})
    assert project.resume(start="modify").ok


@pytest.mark.parametrize("output", ["dist", "lib"])
def test_old_build_output_cannot_hide_a_missing_module(project, output):
    project.write(".gitignore", f"{output}/\n")
    build = f"mkdir -p {output}; cp src/*.py {output}"
    judged_by(project, build, f"test -f {output}/greet.py").shell(build)
    assert verdicts(project, "git mv src/greet.py src/other.py", "cp src/other.py src/greet.py") == [
        "FAIL",
        "PASS",
    ]


@pytest.mark.parametrize(
    ("entry", "name", "expected"),
    [
        ("dist", "dist/config.json", True),
        ("lib", "lib/config.js", True),
        ("src/api_pb2.py", None, True),
        ("src/config.js", None, True),  # beside config.ts
        ("src/_fast.so", None, True),
        ("local_settings.py", None, False),
        ("config/database.php", None, False),
        ("instance", "instance/app.py", False),
        ("src/_version.py", None, False),
        ("vendor", "vendor/lib/a.php", False),
        ("data", "data/rows.csv", False),
        (".env", None, False),
    ],
)
def test_build_output_is_told_from_settings_and_data(project, entry, name, expected):
    project.write("src/config.ts", "")
    project.write(name or entry, "")
    assert is_build_output(project.workspace, entry, name or entry) == expected


@pytest.mark.parametrize(
    "condition", ['test -n "${GATE_INSTALL-}" || test ! -d node_modules', "test ! -d node_modules"]
)
def test_the_install_really_runs_once_a_manifest_has_changed(project, condition):
    project.write("package.json", "good\n")
    project.write("node_modules/dep/index.js", "")
    install = {"if": condition, "cmd": 'echo >> "$TEST_NOTES/installs"; grep good package.json'}
    judged_by(project, "true", install=[install])
    assert verdicts(project, FIX) == ["PASS"] and not (project.notes / "installs").exists()
    (project.notes / "requests.jsonl").unlink()
    assert verdicts(project, "echo bad > package.json", "echo good one > package.json") == ["FAIL", "PASS"]


def test_a_requirement_that_the_change_drops_is_uninstalled(project):
    packages = make_venv(project, ".venv")
    for name in ("kept", "old_dep"):
        project.write(packages / name / "__init__.py", "")
        project.write(
            packages / f"{name}-1.dist-info/RECORD", f"{name}/__init__.py,,\n{name}-1.dist-info/RECORD,,\n"
        )
    project.write("requirements.txt", "kept\nOld-Dep==1\n")
    project.write("src/greet.py", "import kept, old_dep\n")
    judged_by(project, ".venv/bin/python src/greet.py", install=["true"])
    tries = "echo kept > requirements.txt", "echo import kept > src/greet.py"
    assert verdicts(project, *tries) == ["FAIL", "PASS"] and (packages / "old_dep").exists()


def test_a_changed_manifest_that_no_step_installs_is_named(project):
    assert verdicts(judged_by(project, "true"), "echo six > requirements.txt") == ["PASS"]
    assert warned(project.status(), "edits requirements.txt, but no step of `isolate` installed it")


def test_the_verifiers_see_a_file_as_git_checks_it_out(project):
    project.write(".gitattributes", "*.txt text eol=lf\n")
    judged_by(project, "grep -q $'\\r' new.txt")
    assert verdicts(project, "printf 'a\\r\\n' > new.txt") == ["FAIL"]


def test_the_branch_has_the_tree_that_was_judged(project):
    writing = {"name": "format", "steps": ["echo later >> docs/first.md"]}
    seeing = {"name": "tests", "steps": ['git rev-parse HEAD^{tree} > "$TEST_NOTES/tree"']}
    with_policy(project, verifiers=[seeing, writing], ignore=["docs/"]).cue({"modify": {"run": FIX}})
    branch = do(project).data["branch"]
    assert project.shell(f"git rev-parse {branch}^{{tree}}") == (project.notes / "tree").read_text()


@pytest.mark.parametrize(
    "merge",
    [
        "git merge -q --no-edit other",
        "git merge -q --no-commit other",
        "git merge -q --no-edit other; git commit -q --allow-empty -m more",
        "git rebase -q other",
        "git pull -q --no-rebase --no-edit origin newest",
        "git pull -q --no-rebase --no-edit --refmap= origin newest",
    ],
)
def test_a_merged_branch_stays_a_parent(project, merge):
    judged_by(project, "test -f second-round")
    project.shell("git switch -qc other; touch theirs; git add .; git commit -qm theirs; git switch -q main")
    project.shell("git clone -q -b other . ../origin; git remote add origin ../origin; cd ../origin")
    project.shell("cd ../origin; git switch -qc newest; git commit -q --allow-empty -m newest")
    project.shell("touch ours; git add .; git commit -qm ours")
    assert verdicts(project, merge, "touch second-round") == ["FAIL", "PASS"]
    parents = project.shell(f"git log --no-walk=unsorted --format=%s {project.status().data['branch']}^@")
    assert parents.split() == ["ours", "newest" if "newest" in merge else "theirs"]
    project.shell("git fsck --connectivity-only")


@pytest.mark.parametrize("merge", ["git merge -q --no-ff own", "git pull -q . own"])
def test_an_agents_own_branch_is_no_parent(project, merge):
    own = f"git switch -qc own; {FIX}; git commit -qam own; git switch -q main; {merge}"
    assert verdicts(with_policy(project), own) == ["PASS"]
    assert project.shell(f"git rev-list --count main..{project.status().data['branch']}") == "1\n"


def test_a_file_of_the_user_that_the_change_rewrites_and_stops_ignoring_goes_back(project):
    project.write(".gitignore", "settings.json\n")
    project.write("settings.json", "[1]")
    with_policy(project).cue({"modify": {"run": "echo '' > .gitignore; echo '[2]' > settings.json"}})
    result = do(project, rounds=1)
    assert result.data["verdict"] == "FAIL"
    assert "stops ignoring them: settings.json" in result.data["failures"][0]["what"]
