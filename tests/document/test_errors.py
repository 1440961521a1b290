"""An invalid document runs nothing, and says where and why."""

import pytest

from support.documents import refusal

ROLES = "stages: [{role: split}, {role: path}, {role: plan}, {role: isolate}, {role: modify}, {role: work}]\n"
VERIFIERS = "verifiers: [{name: a, steps: [ls]}, {name: b, steps: [pwd]}]\n"

INVALID = {
    "empty": "# nothing\n",
    "a list": "- make\n",
    "no kind": "title: x\n",
    "misspelt kind": "kind: pipline\nsteps: [ls]\n",
    "misspelt steps": "step: [ls]\n",
    "two documents": "steps: [ls]\n---\nsteps: [pwd]\n",
    "broken yaml": "steps: [ls\ntitle: x\n",
    "tab": "steps:\n\t- ls\n",
    "control character": "steps:\n  - echo \x07\n",
    "nul": 'steps: ["a\\0b"]\n',
    "not utf-8": "steps:\n  - echo caf\xe9\n".encode("latin-1"),
    "duplicate": "steps: [ls]\nsteps: [pwd]\n",
    "duplicate beside a merge": "x-base: &base {name: n}\nsteps:\n  - {<<: *base, cmd: a, cmd: b}\n",
    "merge of a scalar": "steps:\n  - {<<: 3, cmd: a}\n",
    "unknown alias": "steps: [*missing]\n",
    "alias to itself": "steps: &loop [*loop]\n",
    "bare bang": "steps:\n  - ! grep -q TODO file\n",
    "colon in a command": "steps:\n  - echo note: done\n",
    "template braces": "steps:\n  - cmd: {{.State}}\n",
    "several at once": (
        "timeout: 30\nshell: zsh\nstopOnFail: no\nsteps:\n  - cmd: ls\n    alowFail: true\n    retries: -1\n"
        "  - name: no command\n  - cmd:\n  - cmd: ls\n    expect: {match: '(unclosed'}\n"
    ),
    "no steps": "steps: []\n",
    "steps as text": "steps: make\n",
    "input in a command": (
        "inputs: {my-name: {}}\nsteps:\n  - echo ${{ inputs.my-name }}\n"
        "  - {cmd: ls, if: '${{inputs.my-name}}'}\n"
    ),
    "unknown input": "inputs: {target: {}}\ntitle: ${{ inputs.taget }}\nsteps: [ls]\n",
    "inputs that clash": "inputs: {a-b: {}, A_B: {}, 9x: {}}\nsteps: [ls]\n",
    "bad variable name": "env: {A=B: c}\nsteps: [ls]\n",
    "respond without a pty": "terminal: process\nsteps: [{cmd: ls, respond: [{match: a, send: b}]}]\n",
    "their session terminal": "terminal: session\nsteps: [ls]\n",
    "both spellings": "timeout: 1s\ntimeoutMs: 1000\nsteps: [ls]\n",
    "milliseconds as text": "timeoutMs: soon\nsteps: [ls]\n",
    "missing parent": "extends: nowhere.yaml\n",
    "unknown builtin": "extends: builtin:self-chek\n",
    "extends itself": "extends: ./doc.yaml\nsteps: [ls]\n",
    "extends another kind": "extends: builtin:pipeline\nkind: court\n",
    "missing template": "memorialTemplate: report.j2\nsteps: [ls]\n",
    "missing workspace": "cwd: /no/such/folder\nsteps: [ls]\n",
    "keepAlive in a role": ROLES + VERIFIERS + "adversarial: {steps: [{cmd: ls, keepAlive: true}]}\n",
    "a verifier that writes": ROLES + "adversarial: {}\nverifiers: [{name: a, writes: [src/]}]\n",
    "bad glob": ROLES + VERIFIERS + "adversarial: {}\nprotect: ['!', '#notes', '[z-a]']\n",
    "unknown agent": ROLES + VERIFIERS + "adversarial: {}\nagent: cluade\n",
    "unknown ministry": "edict: x\nministries: [wars]\nquotas: {work: 5}\noffices: {justice/adit: {}}\n",
}


@pytest.mark.parametrize("case", INVALID)
def test_the_message(project, case, snapshot):
    assert refusal(project, INVALID[case]) == snapshot


@pytest.mark.parametrize(
    ("document", "limit"),
    [
        ("steps: [ls]\n#" + "x" * (5 << 20), "5 MiB"),
        ("steps: " + "[" * 101 + "]" * 101, "100 levels"),
        ("x-0: &a0 []\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 101)), "100 levels"),
        (
            "x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30)),
            "1,000,000 nodes",
        ),
        ("x-a: &a " + "x" * 64_000 + "\nsteps: [" + "*a, " * 1000 + "]", "1,000,000 nodes"),
    ],
    ids=["size", "depth", "depth through aliases", "aliases", "aliases of a long text"],
)
def test_a_limit_is_named(project, document, limit):
    message = refusal(project, document)
    assert message.startswith("doc.yaml:") and limit in message


def test_a_broken_template_is_located_in_its_own_file(project):
    project.write("report.j2", "# Report\n{% if %}\n")
    assert refusal(project, "memorialTemplate: report.j2\nsteps: [ls]\n").startswith(
        "report.j2:2:1: not a valid Jinja"
    )


def test_an_error_in_a_parent_is_located_there(project):
    project.write("base/common.yaml", "steps: [ls]\ntimeout: soon\n")
    assert refusal(project, "extends: base/common.yaml\n").startswith(
        "base/common.yaml:2:10: 'soon' is not a duration"
    )


def test_the_command_exits_2_and_reports_every_file(project):
    project.write("good.yaml", "steps: [touch ran]\n")
    project.write("bad.yaml", "steps: [touch ran]\ncolour: red\n")
    done = project.command("validate", "bad.yaml", "absent.yaml", "good.yaml", code=2)
    assert "bad.yaml:2:1: unknown key 'colour'" in done.stderr and "cannot read absent.yaml" in done.stderr
    assert done.stdout == "good.yaml: a valid pipeline\n"
    assert project.command("apply", "bad.yaml", "--json", code=2).stdout == ""
    assert not project.exists("ran")
