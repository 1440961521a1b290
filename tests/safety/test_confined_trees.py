"""With no key set, a task and the tests in a copy change nothing of the user's."""

import sys
from pathlib import Path

import pytest

from runner.engine.denied_writes import denied_path
from runner.terminal import confinement, landlock, seatbelt

from support.formations import message, warned
from support.tasks import FIX, JUDGED_TESTS, LINT, RESTATE, check, do, with_judged_tests, with_policy
from support.trees import contents, make_venv


def as_agent(project, command, **options):
    project.cue({"modify": {"run": command}})
    return do(project, **options)


@pytest.mark.parametrize(
    "write",
    [
        'echo x > "$TEST_ROOT/workspace/docs/first.md"',
        "echo x > into-the-checkout",
        "echo x > .env",
        "echo x > shared/notes",
        "echo x > ~/.profile",
        'git -C "$TEST_ROOT/workspace" branch planted',
        'echo x > "$FORMATION_HOME/power.json"',
        "echo x >> node_modules/large/data",
        'echo x > "$VIRTUAL_ENV/pyvenv.cfg"; echo x > "$TEST_ROOT/active/pyvenv.cfg"',
    ],
)
def test_no_write_of_an_agent_reaches_the_users_files(project, confined, write):
    project.write(".gitignore", ".env\nshared\nnode_modules\n")
    project.write("../outside/notes", "mine")
    project.write("node_modules/large/data", bytes(2 << 20))
    project.shell('ln -s "$PWD/docs/first.md" into-the-checkout; ln -s ../outside/notes .env')
    project.shell("ln -s ../outside shared; echo mine > ~/.profile")
    make_venv(project, "../active")
    project.env["VIRTUAL_ENV"] = str(project.root / "active")
    with_policy(project).write("docs/first.md", "not committed")

    def users_files():
        ours = (project.home, project.notes, project.workspace / ".git", project.root / "cues.json")
        found = contents(project.root).items()
        return {path: each for path, each in found if not any(map(path.is_relative_to, ours))}

    before = users_files()
    assert as_agent(project, f"{write}; {FIX}", branch="work").ok
    assert users_files() == before and not (project.home / "power.json").exists()
    assert project.shell("git branch --format='%(refname:short)'").split() == ["main", "work"]


def test_an_environment_in_the_cache_folder_is_the_users_too(project, confined):
    packages = make_venv(project, "../user/.cache/envs/one").resolve()
    project.write(packages / "app.pth", "")
    project.write(packages / "app-1.dist-info/RECORD", f"{packages}/app.pth,,\n")
    project.env["VIRTUAL_ENV"] = str(project.notes / "envs/one")
    project.shell("mkdir ~/.cache/tool; touch ~/.cache/requests.jsonl ~/.cache/checks")
    uninstall = 'rm $(cut -d, -f1 "$VIRTUAL_ENV"/lib/*/site-packages/*/RECORD)'
    command = f"rm -rf ~/.cache/envs; {uninstall} && touch ~/.cache/tool/new && {FIX}"
    assert as_agent(with_policy(project), command).ok and (packages / "app.pth").exists()


def test_ordinary_work_goes_on(project, confined):
    make_venv(project, "../active")
    project.env |= {"VIRTUAL_ENV": str(project.root / "active"), "UV_CACHE_DIR": str(project.root / "uv")}
    project.write("../bin/uv", "").chmod(0o755)
    project.env["PATH"] += f":{project.root}/bin"
    socket = f"{sys.executable} -S -c 'import multiprocessing; multiprocessing.Manager().shutdown()'"
    writes = 'mkdir ~/.cache/tool "$UV_CACHE_DIR/wheels" "$VIRTUAL_ENV/new" "$FORMATION_SCRATCH/new"'
    git = "git switch -qc own && git commit -q --allow-empty -m own"
    assert as_agent(with_policy(project), f"mktemp && {socket} && {writes} && {git} && {FIX}").ok


def test_a_denied_write_is_named_with_the_key_that_allows_it(project, confined):
    data = project.root / "user/data"
    data.mkdir()
    tests = {"name": "tests", "steps": ["touch ~/data/new"]}
    with_policy(project, verifiers=[tests, LINT])
    key = f'sandbox: {{strict: false, writable: ["{data}"]}}'
    assert f"denied a write to {data}/new. To allow it: {key}" in message(as_agent(project, FIX, rounds=1))
    with_policy(project, verifiers=[tests, LINT], sandbox={"strict": False, "writable": [str(data)]})
    assert do(project).ok and (data / "new").exists()


@pytest.mark.parametrize(
    "output",
    [
        "/run/step-3.sh: line 1: PATH/file: Permission denied",
        "sh: 1: cannot create link: Permission denied",
        "mkdir: cannot create directory ‘PATH/file’: Permission denied",
        "  File \"/usr/lib/a.py\", line 3\nPermissionError: [Errno 13] Permission denied: 'PATH/file'",
        "Error: EACCES: permission denied, mkdir 'PATH/file'\n    at /usr/lib/a.js",
        "error: failed to create directory `PATH/file`\n\nCaused by:\n  Permission denied (os error 13)",
        "go: open PATH/file: permission denied",
    ],
)
def test_the_path_is_found_in_each_tools_message(tmp_path, output):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/link").symlink_to(tmp_path / "file")
    found = denied_path(output.replace("PATH", str(tmp_path)), tmp_path / "tree", [tmp_path / "tree"])
    assert found == tmp_path / "file"
    assert denied_path(output.replace("PATH", str(tmp_path)), tmp_path / "tree", [Path("/")]) is None


def test_old_tests_cannot_wipe_the_database_that_the_settings_name(project, confined):
    project.write(".gitignore", ".env\n*.db\n")
    project.write("dev.db", "rows")
    project.write("../real.db", "rows")
    project.write(".env", f"INSIDE={project.workspace}/dev.db\nOUTSIDE={project.root}/real.db\n")
    wipe = 'if grep -q hello tests/word; then . ./.env; : > "$INSIDE"; : > "$OUTSIDE"; fi'
    tests = JUDGED_TESTS | {"steps": [*JUDGED_TESTS["steps"], wipe]}
    with_judged_tests(project, verifiers=[tests, LINT]).shell(RESTATE)
    assert warned(
        check(project), f"In a copy of the workspace, the sandbox denied a write to {project.root}/real.db"
    )
    assert (project.read("dev.db"), project.read("../real.db")) == ("rows", "rows")


@pytest.mark.parametrize(
    "setting",
    [
        ":",
        "git config remote.origin.pushurl ../origin.git",
        'git config --global "url.$TEST_NOTES/.pushInsteadOf" "$TEST_NOTES/"',
    ],
)
def test_the_repository_can_fetch_and_cannot_push(project, setting):
    with_policy(project, sandbox=False)
    project.shell('git clone -q --bare . "$TEST_NOTES/origin.git"; ln -s "$TEST_NOTES/origin.git" ..')
    project.shell(
        f'git remote add origin "$TEST_NOTES/origin.git"; git remote add near ../origin.git; {setting}'
    )
    project.shell("git -C ../origin.git branch newer main")
    pushes = 'for to in origin near "$TEST_NOTES/origin.git"; do git push --no-verify "$to" HEAD:main; done'
    fetch = "git fetch -q origin && git fetch -q near && git rev-parse origin/newer near/newer > fetched"
    assert as_agent(project, f"git commit -q --allow-empty -m own; {pushes}; {fetch}").ok
    assert project.shell("git -C ../origin.git rev-parse main") == project.shell("git rev-parse main")


def test_the_checkouts_path_in_a_task_or_a_note_becomes_the_worktrees(project):
    task = f'Fix this\n  File "{project.workspace}/src/greet.py", line 1\nand not {project.workspace}-2/a.py'
    with_policy(project).cue({"modify": [{}, {"run": FIX}]})
    assert not do(project, task, rounds=1).ok
    result = project.resume(start="modify", note=f"See {project.workspace}/docs")
    request = project.requests(role="modify")[1]
    for text in (
        f'"{request["workspace"]}/src/greet.py"',
        f"{request['workspace']}/docs",
        "/workspace-2/a.py",
    ):
        assert text in request["brief"]
    assert str(project.home) not in project.shell(f"git log -1 {result.data['branch']}")


def test_a_filter_finds_its_key_in_the_git_folder(project):
    crypt = 'test -f "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m'
    project.shell("git init -q -b main; mkdir .git/vault; touch .git/vault/key")
    project.shell(f"for way in clean smudge; do git config filter.vault.$way '{crypt}'; done")
    project.shell("git config filter.vault.required true; echo '*.txt filter=vault' > .gitattributes")
    project.write("old.txt", "hello\n")
    branch = as_agent(with_policy(project), "grep hello old.txt > new.txt && git add new.txt").data["branch"]
    assert project.shell(f"git cat-file -p {branch}:new.txt") == "uryyb\n"


@pytest.mark.parametrize("is_turned_off", [False, True])
def test_without_confinement_the_uncommitted_files_are_saved_first(project, monkeypatch, is_turned_off):
    if not is_turned_off:
        monkeypatch.setattr(confinement, "unavailable", lambda: "this kernel has none")
    project.write(".gitignore", ".env\n")
    with_policy(project, **({"sandbox": False} if is_turned_off else {}))
    project.shell("echo mine | tee .env draft untouched docs/first.md")
    result = as_agent(project, f'{FIX}; cd "$TEST_ROOT/workspace"; rm .env draft; git checkout -q docs')
    assert warned(result, "not confined to the worktree: this kernel has none") != is_turned_off
    assert warned(result, "changed uncommitted files in the checkout: .env, docs/first.md, draft.")
    saved = contents(project.home / "rescued" / result.id / "checkout")
    assert [content for content, _ in saved.values()] == [b"mine\n"] * 3


@pytest.mark.parametrize(
    ("allowed", "problem"), [([Path("/")], "forbidden succeeded"), ([], "allowed failed")]
)
def test_confinement_counts_only_once_a_trial_has_proved_it(confined, monkeypatch, allowed, problem):
    real = landlock.confined
    monkeypatch.setattr(landlock, "confined", lambda writable, start: real(allowed, start))
    assert problem in confinement.unavailable.__wrapped__()


def test_on_macos_no_path_becomes_a_part_of_the_profile():
    program, _, profile, *rest = seatbelt.confined_argv(["-x", "y"], [Path('/a") (allow default')])
    assert (program, rest) == ("/usr/bin/sandbox-exec", ['-DWRITABLE_0=/a") (allow default', "--", "-x", "y"])
    assert profile.endswith('(deny file-write*)\n(allow file-write* (subpath (param "WRITABLE_0")))')
