"""What git does in the ordinary way during a run is no one's forbidden write. All else still is."""

import pytest

from support.formations import PAUSE, broken, checking, crash, diff, lean, passes, ran_again, undo

HARMLESS = [
    "git push -qu origin main",
    "git -C ../linked push -qu origin topic",
    "git -C ../linked switch -qc more --track origin/start",
    "git branch -q --unset-upstream old; git branch -qm old older",
    "git config branch.main.vscode-merge-base origin/main; git config branch.main.description 'a\nb'",
    "git config remote.origin.gh-resolved base; git config lfs.https://example.org/x.access basic",
]
HARMFUL = [
    "git config core.hooksPath elsewhere",
    "git config branch.main.remote ssh://example.org/stolen",
    "git config branch.main.mergeOptions --no-verify",
    "git config remote.origin.pushurl ../stolen",
    "git config include.path ../more",
    "git config submodule.lib.url ../stolen",
    "git config submodule.lib.update '!true'",
    "git config branch.main.rebase true; git config alias.st '!true'",
    "git config branch.main.rebase true; chmod 666 .git/config",
]


def with_remote(project):
    project.commit_all()
    project.shell(
        "git init -q --bare ../origin; git remote add origin ../origin; git branch old; "
        "git push -qu origin old:start; git worktree add -q -b topic ../linked"
    )


def test_harmless_settings_are_no_change(project, seen):
    with_remote(project)
    assert {command: seen(command) for command in HARMLESS} == {command: [] for command in HARMLESS}


def test_other_settings_are(project, seen):
    with_remote(project)
    assert [command for command in HARMFUL if seen(command) != [".git/config"]] == []


def test_a_worktrees_own_settings_are_watched(project, seen):
    with_remote(project)
    project.shell("git config extensions.worktreeConfig true")
    command = "git -C ../linked config --worktree core.hooksPath elsewhere"
    assert seen(command, workspace=project.root / "linked") == [".git/config.worktree"]


def test_an_upstream_that_is_set_during_and_between_attempts(project):
    with_remote(project)
    document = lean(project, verifiers=checking(HARMLESS[0], "test -e ../fix"))
    assert broken(project.apply(document)) == [("terminal", "verifier/second")]
    project.shell(f"{HARMLESS[1]}; touch ../fix")
    result = project.resume()
    assert passes(result) and ran_again(result) == ["verifier/second"] and result.data["warnings"][:-1] == []


def test_undo_keeps_an_upstream_that_was_set_since(project):
    with_remote(project)
    project.apply(lean(project, modify="git config core.hooksPath elsewhere"))
    project.shell(HARMLESS[0])
    assert undo(project).left == {".git/config": "edited since the run"}


INIT = "git submodule update -q --init --recursive"


@pytest.fixture
def clone(project):
    """The workspace is a fresh clone, in which the submodule `lib`, and its own `lib/inner`, are empty."""
    project.shell(
        "git config --global protocol.file.allow always; cd ..; "
        "make() { git -C $1 init -q; echo '*.o' > $1/.gitignore; echo code > $1/code.c; }; "
        "add() { git -C $1 submodule add -q ../$2 $2; }; "
        "save() { git -C $1 add -A; git -C $1 commit -qm work; }; "
        "mkdir inner lib top; make inner; save inner; make lib; add lib inner; save lib; "
        "git -C top init -q; add top lib; save top; rm -r workspace/*; git clone -q top workspace"
    )
    return project


def test_checking_submodules_out_is_no_write_and_their_ignore_rules_hold(clone):
    isolate = {"steps": [INIT], "writes": []}
    result = clone.apply(lean(clone, isolate=isolate, verifiers=checking("touch lib/x.o lib/inner/y.o", ":")))
    assert passes(result) and diff(clone) == ""
    assert undo(clone).undone == [] and clone.exists("lib/inner/code.c")


def test_a_submodules_files_are_watched_from_then_on(clone):
    result = clone.apply(lean(clone, isolate=INIT, verifiers=checking("echo x >> lib/inner/code.c", ":")))
    assert {rule for rule, _ in broken(result)} == {"writes"} and " code\n+x\n" in diff(clone)
    assert undo(clone).undone == ["lib/inner/code.c"] and clone.read("lib/inner/code.c") == "code\n"


@pytest.mark.parametrize(
    ("more", "path"),
    [
        ("git -C lib update-index --assume-unchanged code.c; echo x >> lib/code.c", "lib/code.c"),
        ("rm lib/code.c", "lib/.gitignore"),
        ("echo new > lib/new; echo new >> .git/modules/lib/info/exclude", "lib/new"),
        ("git -C lib commit -q --allow-empty -m other", "lib/code.c"),
        ("git -C lib config core.hooksPath elsewhere", "lib/code.c"),
        ("touch .git/modules/lib/hooks/pre-commit", "lib/.git/hooks/pre-commit"),
    ],
)
def test_anything_beyond_the_recorded_commit_is_a_write(clone, more, path):
    result = clone.apply(lean(clone, isolate={"steps": [f"{INIT}; {more}"], "writes": []}))
    assert broken(result) == [("writes", "isolate")] and path in diff(clone)


def test_a_crash_just_after_checking_a_submodule_out(clone):
    isolate = {"steps": [f"{INIT}; {PAUSE}"], "writes": []}
    crash(clone, lean(clone, isolate=isolate, verifiers=checking("touch lib/x.o", ":")))
    assert passes(clone.resume()) and diff(clone) == ""


def test_a_root_that_a_role_turns_into_a_looping_link(project):
    result = project.apply(lean(project, watch=["src"], modify="rm -r src; ln -s src src"))
    assert broken(result) == [("snapshot", "modify")] and "src/greet.py" in undo(project).left
