import base64

import pytest

import runner

from support.running import TERMINALS, contents, one_step

SECRET = "hunter2-" + "correct-horse-battery-staple-" * 3 + "it's-end"


def assert_nowhere(project, *secrets, printed=""):
    for path, data in (contents(project.home) | {"printed": printed.encode()}).items():
        for secret in secrets:
            assert secret.lower().encode() not in f"{path}".encode() + data.lower(), path


@pytest.mark.parametrize("terminal", TERMINALS)
def test_a_secret_is_masked_however_it_is_printed(project, terminal):
    project.env["TOKEN"] = SECRET
    outputs = {
        'echo "$TOKEN"': "***\n",
        'printf %s "$TOKEN" >&2': "***",
        'printf %s "${TOKEN:0:9}"; sleep 0.2; echo "${TOKEN:9}"': "***\n",
        r'printf "%s\033[1m%s\033[0m\n" "${TOKEN:0:4}" "${TOKEN:4}"': "***\n",
        'echo "$TOKEN" | fold -w 5': "***\n",
        'echo "$TOKEN" | base64': "***Ao=\n",
        'printf "user:%s" "$TOKEN" | base64': "dXNlcjp***\n",
        'printf "%s" "${TOKEN:0:3}"': "hun",
    }
    steps = [*outputs, 'set -x; : "$TOKEN"']
    result = project.apply({"terminal": terminal, "secrets": ["TOKEN"], "steps": steps})
    assert {step["cmd"]: step["output"] for step in result.data["steps"][:-1]} == outputs
    assert_nowhere(project, "hunter2", base64.b64encode(b"hunter2-c").decode())


def test_a_secret_is_masked_wherever_the_document_puts_it(project):
    project.env["TOKEN"] = SECRET
    given = "${{ inputs.token }}"
    document = {
        "title": f"Deploy with {given}",
        "inputs": {"token": {}},
        "secrets": ["TOKEN"],
        "stopOnFail": False,
        "steps": [
            {"name": f"log in as {given}", "cmd": 'echo "$INPUT_TOKEN $COPY"', "env": {"COPY": given}},
            f'echo "{SECRET}"',
            {"cmd": "true", "cwd": given},
            {"cmd": "true", "expect": {"match": SECRET}, "retries": 1},
            {"cmd": 'read -p "Token? " a; echo "$a"', "respond": [{"match": "Token", "send": given}]},
        ],
    }
    project.write("doc.yaml", document)
    done = project.command("apply", "doc.yaml", "--input", f"token={SECRET}", "--json", code=1)
    result = project.resume(note=f"try {SECRET}")
    assert result.data["title"] == "Deploy with ***"
    assert result.data["steps"][0]["output"] == "*** ***\n"
    assert result.data["steps"][4]["output"] == "Token? ***\n***\n"
    assert_nowhere(project, "hunter2", printed=done.stdout + done.stderr)


def test_every_value_that_the_name_takes_is_a_secret(project):
    project.env["TOKEN"] = "from-outside"
    steps = [{"cmd": 'echo "$TOKEN $ONLY_HERE"', "env": {"TOKEN": "from-a-step", "ONLY_HERE": "just-here"}}]
    steps.append('echo "$TOKEN" from-outside')
    result = project.apply(
        {"secrets": ["TOKEN", "ONLY_HERE"], "env": {"TOKEN": "from-the-top"}, "steps": steps}
    )
    assert [step["output"] for step in result.data["steps"]] == ["*** ***\n"] * 2
    assert_nowhere(project, "from-outside", "from-a-step", "from-the-top", "just-here")


@pytest.mark.parametrize(
    "secret", ["ab\n\ncd", "ab\r\ncd\r\n", "  padded  ", "é世", "a\x1b[1mb", "a\udcffb", "(.*"]
)
def test_an_odd_secret_is_masked(project, secret):
    project.env["TOKEN"] = secret
    assert one_step(project, 'printf %s "$TOKEN"', secrets=["TOKEN"])["output"].strip() == "***"


def test_the_tail_is_cut_after_masking(project):
    project.env["TOKEN"] = SECRET
    assert one_step(project, 'echo "$TOKEN"', secrets=["TOKEN"], maxOutputBytes=3)["output"] == "**\n"


def test_a_secret_changes_no_verdict_and_no_field(project):
    project.env |= {"A": "done", "B": "step", "C": "failed"}
    steps = [
        {"cmd": "echo done", "expect": {"match": "^done$"}},
        {"cmd": "echo failed", "expect": {"notMatch": "failed"}},
    ]
    rows = project.apply({"secrets": ["A", "B", "C"], "steps": steps}).data["steps"]
    assert [(row["node"], row["status"], row["output"]) for row in rows] == [
        ("step/0", "done", "***\n"),
        ("step/1", "failed", "***\n"),
    ]


@pytest.mark.parametrize("env", [{}, {"TOKEN": ""}, {"TOKEN": " \n"}])
def test_an_unset_secret_refuses_the_run(project, env):
    project.env |= env
    with pytest.raises(runner.Refused, match="TOKEN"):
        project.apply({"secrets": ["TOKEN"], "steps": ["touch ran"]})
    assert not project.exists("ran")
    assert not list(project.home.glob("runs/*"))
