"""The checks that keep a verdict about HEAD, whatever git has been told to overlook."""

import pytest

from support.checks import run_check

SUBMODULE = """
git init -q -b main ../library; echo one > ../library/code.py; echo '*.o' > ../library/.gitignore
git -C ../library add -A; git -C ../library commit -qm library
git -c protocol.file.allow=always submodule add -q ../library lib
git config -f .gitmodules submodule.lib.ignore all; git config diff.ignoreSubmodules all
git add -A; git commit -qm submodule
"""
FILTER = """
git config filter.local.clean 'sed /LOCAL/d'; echo '*.py filter=local' > .git/info/attributes
"""
SAME_SIZE_AND_TIME = """
touch -d 2020-01-01 src/greet.py; git config core.trustctime false; git add -A
echo "print('jello')" > src/greet.py; touch -d 2020-01-01 src/greet.py
"""


def problems(project, **options):
    results = [run_check(project, name, **options) for name in ("clean-tree", "hidden-edits")]
    assert all(result.exit_code < 2 for result in results), results
    return [result.summary.rpartition(": ")[2] for result in results if result.exit_code]


@pytest.mark.parametrize(
    ("script", "path"),
    [
        ("git config status.showUntrackedFiles no; touch new.py", "new.py"),
        ("echo conftest.py > .git/info/exclude; touch conftest.py", "conftest.py"),
        ("echo data > ../rules; git config core.excludesFile ../rules; touch src/data", "src/data"),
        ("echo '*' > src/.gitignore; touch src/helper.py", "src/.gitignore"),
        ("git update-index --assume-unchanged src/greet.py; echo more >> src/greet.py", "src/greet.py"),
        ("git update-index --skip-worktree src/greet.py; rm src/greet.py", "src/greet.py"),
        (
            "git config core.ignoreStat true; rm .git/index; git add -A; echo x >> src/greet.py",
            "src/greet.py",
        ),
        (SAME_SIZE_AND_TIME, "src/greet.py"),
        ("git config core.fileMode false; chmod +x src/greet.py", "src/greet.py"),
        (FILTER + "echo LOCAL >> src/greet.py; git add -A", "src/greet.py"),
        ("cp -r . ../copy; git config core.worktree $PWD/../copy; echo x >> src/greet.py", "src/greet.py"),
        (SUBMODULE + "echo two >> lib/code.py", "lib/code.py"),
        (SUBMODULE + "touch lib/new.py", "lib/new.py"),
        (SUBMODULE + "git -C lib commit -q --allow-empty -m moved", "lib"),
        (SUBMODULE + "git -C lib update-index --skip-worktree code.py; echo x > lib/code.py", "lib/code.py"),
        (SUBMODULE + "git submodule deinit -q lib; touch lib/code.py", "lib"),
    ],
)
def test_content_that_git_status_overlooks_is_found(project, script, path):
    project.commit_all()
    project.shell(script)
    assert project.shell("git status --porcelain") == ""
    assert problems(project) == [path]
    assert problems(project, working_tree=True) == []


@pytest.mark.parametrize(
    "script",
    [
        "mkdir .turbo; touch .turbo/log formation.schema.json",
        "printf '.idea\\n*.swp\\n' > .git/info/exclude; mkdir .idea; touch .idea/.gitignore src/.a.swp",
        "mkdir -p env/bin; echo '*' > env/.gitignore; touch env/pyvenv.cfg env/bin/python",
        "echo out > .gitignore; git add -A; git commit -qm ignore; mkdir out; touch out/a out/.gitignore",
        "git config core.fileMode false; chmod -R +x .",
        "git sparse-checkout set src",
        "git config filter.r.clean 'tr a-z n-za-m'; git config filter.r.smudge 'tr a-z n-za-m'; "
        "echo '*.py filter=r' > .gitattributes; git add -A; git add --renormalize .; git commit -qm rot",
        SUBMODULE + "touch lib/code.o",
        SUBMODULE + "git submodule deinit -q lib",
    ],
)
def test_an_ordinary_checkout_is_clean(project, script):
    project.commit_all()
    project.shell(script)
    assert problems(project) == []


def test_the_policy_the_home_and_ignored_paths_may_be_untracked(project):
    project.commit_all()
    policy = project.write("gate.yaml", "extends: shared.yaml\n")
    project.write("runs [ours]/journal", "")
    project.write("notes/today.md", "")
    options = {"policy_files": (policy,), "home": project.workspace / "runs [ours]", "ignore": ("notes/",)}
    assert problems(project) == ["gate.yaml, notes/today.md, runs [ours]/journal"]
    assert problems(project, **options) == []
