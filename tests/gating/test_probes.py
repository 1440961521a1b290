"""The probes of builtin:pull-request. Secrets here are put together from parts."""

import re
import shutil
import threading

import pytest

from runner.change.working_tree import LARGEST_NEW_FILE

from support.checks import run_check
from support.gating import branch_off, commit, failed_step
from support.tools import ROOT

HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
NOISE = "a1B2c3D4e5" * 10
TOKEN = "ghp_" + NOISE[:36]

HITS = {
    "conflict-markers": ["<" * 7 + " HEAD", ">" * 7 + " topic\r"],
    "private-keys": [HEADER, f'"key": "{HEADER}\\n{NOISE}"', f'  "{HEADER}\\n" +', f"KEY={HEADER} {NOISE}"],
    "access-tokens": [
        f"token = '{TOKEN}'  # an EXAMPLE",
        f"github_pat_{NOISE[:22]}_{NOISE[:59]}",
        "glpat-" + NOISE[:20],
        "id=AKIA" + NOISE[:16].upper(),
        "xoxb-" + "1234567890-" + NOISE[:30],
        "sk_live_" + NOISE[:24],
        "sk-ant-api03-" + NOISE,
        f"sk-proj-{NOISE}T3BlbkFJ{NOISE}",
        "_authToken=npm_" + NOISE[:36],
        "pypi-AgEIcHlwaS5vcmc" + NOISE,
    ],
    "breakpoints": ["    breakpoint()", "import pdb; pdb.set_trace()", "\tdebugger;"],
    "focused-tests": ["  it.only('works', () => {", "describe.only('all', () => {"],
}
LOOKALIKES = [
    "=======",
    "<" * 20,
    ">>>>>>> >>> quoted mail",
    f"if pem.startswith('{HEADER}'):",
    f'body = pem.replace("{HEADER}\\n", "")',
    "-----BEGIN PUBLIC KEY-----",
    "AKIA" + "IOSFODNN7EXAMPLE",
    "ghp_" + "x" * 36,
    f"/9j/AKIA{NOISE[:16].upper()}+Q==",
    "# call breakpoint() here",
    "rows = query.only('id')",
]


def probe(project, name, **options):
    result = run_check(project, name, workspace=project.workspace / "src", **options)
    return result.exit_code, re.findall(r"^(.*:\d+): an? ", result.output, re.MULTILINE)


@pytest.mark.parametrize("name", HITS)
def test_a_probe_names_the_line_of_each_hit_and_of_no_lookalike(project, name):
    project.write("web/a page.ts", "first\nlast\n")
    branch_off(project)
    commit(project, {"web/a page.ts": "\n".join(["first", *LOOKALIKES, "last", ""])})
    assert probe(project, name) == (0, [])

    commit(project, {"web/a page.ts": "\n".join(["first", "++ b/decoy", "last", *HITS[name], *LOOKALIKES])})
    assert probe(project, name) == (1, [f"web/a page.ts:{4 + n}" for n in range(len(HITS[name]))])
    assert probe(project, name, env={"PROBE_EXCLUDE": "docs web/*.ts"}) == (0, [])


@pytest.mark.parametrize("options", [{"base": "gone"}, {"base": None}, {"env": {"PATH": "/nowhere"}}])
def test_a_probe_that_cannot_look_says_so(project, options):
    branch_off(project)
    commit(project, {"new.txt": "harmless\n"})
    assert probe(project, "access-tokens", **options)[0] == 2


def test_a_diff_that_breaks_off_is_not_clean(project):
    branch_off(project)
    commit(project, {"new.txt": "harmless\n"})
    project.shell("rm -f new.txt .git/objects/$(git rev-parse HEAD:new.txt | sed 's,..,&/,')")
    assert probe(project, "access-tokens")[0] == 2


def test_a_stopped_probe_is_not_clean(project):
    branch_off(project)
    commit(project, {"new.txt": "harmless\n"})
    stopped = threading.Event()
    stopped.set()
    assert probe(project, "access-tokens", cancelled=stopped)[0] == 2


@pytest.mark.parametrize("name", ['caf\u00e9 "x".py', "back\\slash.py", "diff --git.py"])
def test_an_unusual_file_name_is_reported_as_it_is(project, name):
    branch_off(project)
    commit(project, {name: "x = 1\n" * 10_001 + "breakpoint()"})
    assert probe(project, "breakpoints") == (1, [f"{name}:10002"])


@pytest.mark.parametrize(("name", "secret"), [("access-tokens", TOKEN), ("private-keys", HEADER)])
def test_a_secret_that_a_later_commit_removes_is_still_a_hit(project, name, secret):
    branch_off(project)
    commit(project, {"settings.py": f"breakpoint()\n{secret}\n"})
    leak = project.shell("git rev-parse HEAD")[:10]
    commit(project, {"settings.py": "clean\n"})
    result = run_check(project, name)
    assert (result.exit_code, result.summary.endswith(f"settings.py:2 in commit {leak}")) == (1, True)
    assert probe(project, "breakpoints") == (0, [])
    assert probe(project, name, env={"PROBE_EXCLUDE": "settings.py"}) == (0, [])


def test_a_merge_counts_for_what_it_adds_itself_and_not_for_what_the_base_brings(project):
    branch_off(project)
    commit(project, {"mine.txt": "mine\n"})
    project.shell("git switch -q main")
    commit(project, {"theirs.txt": f"{TOKEN}\n"})
    project.shell("git switch -q change; git merge -q --no-edit main")
    assert probe(project, "access-tokens") == (0, [])
    project.write("mine.txt", f"mine\n{TOKEN}\n")
    project.shell("git commit -qa --amend --no-edit")
    commit(project, {"mine.txt": "mine\n"})
    assert probe(project, "access-tokens") == (1, ["mine.txt:2"])


def test_putting_back_a_line_of_the_base_publishes_nothing(project):
    project.write("fixture.txt", f"{TOKEN}\n")
    branch_off(project)
    commit(project, {"fixture.txt": "gone\n"})
    project.shell("git revert --no-edit HEAD")
    assert probe(project, "access-tokens") == (0, [])


def test_the_working_tree_is_probed_without_a_write_to_the_repository(project):
    project.write("old.txt", f"{TOKEN}\n")
    project.write(".gitignore", "ignored.txt\n")
    project.commit_all()
    for name in ("docs/first.md", "docs/second.md", "new/file.txt", "ignored.txt", "node_modules/a.js"):
        project.write(name, f"a line\nkey={TOKEN}\n")
    project.shell("git update-index --assume-unchanged docs/second.md; mv old.txt moved.txt")
    snapshot = "find . -type f | sort | xargs cksum"
    before = project.shell(snapshot)
    places = ["docs/first.md:2", "docs/second.md:2", "new/file.txt:2"]
    assert probe(project, "access-tokens", working_tree=True) == (1, places)
    assert project.shell(snapshot) == before


def test_a_new_file_that_is_too_large_to_copy_is_probed_on_disk(project):
    project.commit_all()
    project.write("large.txt", ("x" * 1023 + "\n") * (LARGEST_NEW_FILE // 1024) + TOKEN)
    assert probe(project, "access-tokens", working_tree=True) == (1, ["large.txt:32769"])
    assert probe(project, "access-tokens", working_tree=True, env={"PROBE_EXCLUDE": "*.txt"}) == (0, [])


def test_attributes_settings_and_encodings_hide_nothing(project):
    branch_off(project)
    files = {"hidden.env": TOKEN, "converted.txt": TOKEN, "wide.ps1": TOKEN.encode("utf-16")}
    commit(project, files | {".gitattributes": "*.env -diff\n*.txt diff=blind\n"})
    for setting in (
        "diff.blind.textconv true",
        "diff.external true",
        "color.ui always",
        "diff.relative true",
    ):
        project.shell(f"git config {setting}")
    assert probe(project, "access-tokens", env={"GIT_LITERAL_PATHSPECS": "1"}) == (
        1,
        [f"{name}:1" for name in sorted(files)],
    )


def test_what_the_base_holds_already_is_no_hit(project):
    project.write("old.pem", f"{HEADER}\n{NOISE}\n")
    project.write("removed.pem", f"{HEADER}\nanother\n")
    branch_off(project)
    project.shell("git mv old.pem moved.pem; git rm -q removed.pem; git commit -q -m tidy")
    assert probe(project, "private-keys") == (0, [])


def test_no_probe_hits_on_the_runners_own_files(project):
    branch_off(project)
    for folder in ("runner", "formations", "tests/gating"):
        shutil.copytree(ROOT / folder, project.workspace / folder, ignore=shutil.ignore_patterns("*.pyc"))
    project.commit_all()
    assert {name: probe(project, name) for name in HITS} == dict.fromkeys(HITS, (0, []))


def test_a_hit_fails_the_gate_and_the_secret_is_written_nowhere(project):
    branch_off(project)
    commit(project, {"settings.py": f"TOKEN = '{TOKEN}'\n"})
    result = project.apply()
    assert (result.data["verdict"], failed_step(result)["exitCode"]) == ("FAIL", 1)
    assert "settings.py:1: an access token" in failed_step(result)["output"]
    assert not [path for path in result.folder.rglob("*") if path.is_file() and TOKEN in path.read_text()]


def test_checks_that_share_a_change_keep_their_own_settings(project):
    branch_off(project)
    commit(project, {"settings.py": f"TOKEN = '{TOKEN}'\n"})
    shared, ended = {}, threading.Event()
    first = {"env": {"PROBE_EXCLUDE": "settings.py"}, "cancelled": ended}
    assert probe(project, "access-tokens", shared=shared, **first) == (0, [])
    ended.set()
    assert probe(project, "access-tokens", shared=shared) == (1, ["settings.py:1"])
