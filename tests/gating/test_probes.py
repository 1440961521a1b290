"""The probes of builtin:pull-request, run by a shell. Secrets here are put together from parts."""

import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from support.gating import branch_off, commit, failed_step
from support.tools import ROOT

STEPS = YAML(typ="safe").load(ROOT / "formations" / "pull-request.yaml")["adversarial"]["steps"]
PROBES = {step["name"]: step for step in STEPS}
HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
NOISE = "a1B2c3D4e5" * 10
TOKEN = "ghp_" + NOISE[:36]

HITS = {
    "conflict markers": ["<" * 7 + " HEAD", ">" * 7 + " topic\r"],
    "private keys": [HEADER, f'"key": "{HEADER}\\n{NOISE}"', f'  "{HEADER}\\n" +', f"KEY={HEADER} {NOISE}"],
    "access tokens": [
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
    "focused tests": ["  it.only('works', () => {", "describe.only('all', () => {"],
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


def probe(project, name, **env):
    scratch = project.root / "scratch"
    scratch.mkdir(exist_ok=True)
    given = {"INPUT_BASE": "main", "FORMATION_SCRATCH": str(scratch)}
    done = subprocess.run(
        ["sh", "-ec", PROBES[name]["cmd"]],
        cwd=project.workspace / "src",
        env=project.env | given | PROBES[name]["env"] | env,
        capture_output=True,
        text=True,
    )
    return done.returncode, [line.rpartition(": ")[0] for line in done.stdout.splitlines()[:-1]]


@pytest.mark.parametrize("name", PROBES)
def test_a_probe_names_the_line_of_each_hit_and_of_no_lookalike(project, name):
    project.write("web/a page.ts", "first\nlast\n")
    branch_off(project)
    commit(project, {"web/a page.ts": "\n".join(["first", *LOOKALIKES, "last", ""])})
    assert probe(project, name) == (0, [])

    commit(project, {"web/a page.ts": "\n".join(["first", "++ b/decoy", "last", *HITS[name], *LOOKALIKES])})
    assert probe(project, name) == (1, [f"web/a page.ts:{4 + n}" for n in range(len(HITS[name]))])
    assert probe(project, name, PROBE_EXCLUDE="docs web/*.ts") == (0, [])


@pytest.mark.parametrize("env", [{"INPUT_BASE": "gone"}, {"PROBE_LINES": "[z-a]"}, {"PROBE_FILES": "("}])
def test_a_probe_that_cannot_look_says_so(project, env):
    branch_off(project)
    commit(project, {"new.txt": "harmless\n"})
    assert probe(project, "access tokens", **env)[0] == 2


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
    assert probe(project, "access tokens") == (1, [f"{name}:1" for name in sorted(files)])


def test_what_the_base_holds_already_is_not_laid_to_the_change(project):
    project.write("old.pem", f"{HEADER}\n{NOISE}\n")
    project.write("removed.pem", f"{HEADER}\nanother\n")
    branch_off(project)
    project.shell("git mv old.pem moved.pem; git rm -q removed.pem; git commit -q -m tidy")
    assert probe(project, "private keys") == (0, [])


def test_no_probe_hits_on_the_runners_own_files(project):
    branch_off(project)
    for folder in ("runner", "formations", "tests/gating"):
        shutil.copytree(ROOT / folder, project.workspace / folder, ignore=shutil.ignore_patterns("*.pyc"))
    project.commit_all()
    assert {name: probe(project, name) for name in PROBES} == dict.fromkeys(PROBES, (0, []))


def test_a_hit_fails_the_gate_and_the_secret_is_written_nowhere(project):
    branch_off(project)
    commit(project, {"settings.py": f"TOKEN = '{TOKEN}'\n"})
    result = project.apply()
    assert (result.data["verdict"], failed_step(result)["exitCode"]) == ("FAIL", 1)
    assert "settings.py:1: an access token" in failed_step(result)["output"]
    assert not [path for path in result.folder.rglob("*") if path.is_file() and TOKEN in path.read_text()]
