"""Agents' credentials stay out of steps and records, also where a text is cut short."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.agents.backends import credential_variables
from runner.agents.program_output import Tail
from runner.agents.spec import AgentSpec
from runner.terminal.masker import Masker

from support.formations import lean

SECRET = "Qw7rT9yU1iO3pA5sD8fG0hJ2kL4zX6cV"
AWS, GOOGLE = "AWS_SECRET_ACCESS_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"


def has_part_of_the_secret(text):
    return any(SECRET[start : start + 6] in text for start in range(len(SECRET) - 5))


def records(result):
    return "".join(path.read_text() for path in result.folder.rglob("*") if path.is_file())


@given(st.integers(0, 2 * len(SECRET)), st.sampled_from(["", " ", "é"]))
def test_no_cut_leaves_part_of_a_secret(shift, between):
    masker = Masker([SECRET])
    tail = Tail(masker, 100)

    tail.feed(((SECRET + between) * 600 + "." * shift + "end").encode())

    assert tail.cut and not has_part_of_the_secret(masker(tail.text))


@pytest.mark.parametrize(
    "script",
    [
        'printf %s "$TOKEN"; head -c $((4194304 - 20)) /dev/zero | tr "\\0" .',
        'printf %s "$TOKEN"; head -c $((4194304 + 16384 - 20)) /dev/zero | tr "\\0" .',
        '{ printf %s "$TOKEN"; head -c $((65536 - 20)) /dev/zero | tr "\\0" .; } >&2; exit 1',
        'for n in $(seq 100); do printf %s "$TOKEN."; done >&2; exit 1',
    ],
    ids=["the reply's limit", "the margin before it", "the limit of stderr", "a long message"],
)
def test_a_secret_at_a_limit_is_not_recorded_in_part(project, script):
    project.env["TOKEN"] = SECRET
    agent = {"use": "command", "command": ["sh", "-c", script]}

    result = project.apply(lean(project, split={"agent": agent}, secrets=["TOKEN"]))

    assert not result.ok and not has_part_of_the_secret(records(result))


@pytest.mark.parametrize(
    "name", ["CODEX_ACCESS_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN", AWS]
)
def test_a_credential_is_withheld_from_steps_and_masked(project, name):
    project.env |= {name: SECRET, "CLAUDE_CODE_USE_BEDROCK": "1"}
    claude = {"use": "claude", "command": ["sh", "-c", f'echo "key ${name}" >&2; exit 1']}

    result = project.apply(lean(project, split="env > ../step", path={"agent": claude}))

    assert name not in (project.root / "step").read_text()
    assert "key ***" in result.data["failures"][0]["message"] and SECRET not in records(result)


@pytest.mark.parametrize(
    ("agent", "files", "expected"),
    [
        ({"use": "claude"}, {}, set()),
        ({"use": "claude", "env": {"CLAUDE_CODE_USE_VERTEX": "1"}}, {}, {GOOGLE}),
        (
            {"use": "claude"},
            {".claude/settings.json": json.dumps({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}})},
            {AWS},
        ),
        ({"use": "claude"}, {".claude/settings.json": "[not JSON"}, set()),
        ({"use": "codex"}, {".codex/config.toml": '[model_providers.a]\nenv_key = "MINE"'}, {"MINE"}),
        ({"use": "codex"}, {".codex/config.toml": 'model_provider = "amazon-bedrock"'}, {AWS}),
        ({"use": "api", "model": "bedrock:any"}, {}, {AWS}),
        ({"use": "acp", "command": ("gemini", "--acp")}, {}, {GOOGLE}),
        ({"use": "command", "api_key_env": "MINE"}, {}, {"MINE"}),
    ],
)
def test_a_clouds_general_credentials_count_only_for_an_agent_that_uses_them(project, agent, files, expected):
    for name, text in files.items():
        project.write(f"../user/{name}", text)

    names = credential_variables([AgentSpec("it", **agent)], project.env)

    assert names & {AWS, GOOGLE, "MINE"} == expected
