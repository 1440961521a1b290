"""What is refused before any step runs."""

import pytest

from runner.model.errors import Refused

from support.makers import checked_formation
from support.project import RUNNER


def refusal(project, agent):
    document = checked_formation(split={"steps": ["touch ran"]}, modify={"agent": agent})
    with pytest.raises(Refused) as caught:
        project.apply(document)
    assert caught.value.exit_code == 2 and not project.exists("ran")
    return str(caught.value)


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ({"use": "claude", "env": {"PATH": "/nowhere"}}, "npm install -g @anthropic-ai/claude-code"),
        ({"use": "codex", "env": {"PATH": "/nowhere"}}, "npm install -g @openai/codex"),
        ({"use": "acp", "command": ["no-such-agent"]}, "no-such-agent was not found"),
        ({"use": "command", "command": ["./docs/first.md"]}, "not executable"),
        ("api:anthropic:any", "set ANTHROPIC_API_KEY"),
        ("api:openai-chat:any", "set OPENAI_API_KEY"),
        ("api:nebius:any", "`apiKeyEnv`"),
        ("api:nobody:any", "Unknown provider: nobody"),
        ({"use": "api", "model": "openai:any", "apiKeyEnv": "MY_KEY"}, "set MY_KEY"),
        ({"use": "claude", "command": ["true"], "apiKeyEnv": "MY_KEY"}, "set MY_KEY"),
    ],
)
def test_a_missing_program_or_key_is_named_with_the_role(project, agent, words):
    message = refusal(project, agent)

    assert words in message and "cannot play modify" in message


@pytest.mark.parametrize("agent", ["api:openai:any", {"use": "acp", "command": ["true"]}], ids=["api", "acp"])
def test_a_missing_extra_gives_the_install_command(project, monkeypatch, agent):
    for name in ("api", "acp"):
        monkeypatch.setattr(f"runner.agents.{name}.find_spec", lambda name: None)

    assert "pip install '.[a" in refusal(project, agent)


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("cluade", "Did you mean 'claude'?"),
        ("acp", "needs a program"),
        ("api", "api:PROVIDER:MODEL"),
        ("api:test", "api:PROVIDER:MODEL"),
        ({"use": "acp", "command": ["true"], "baseUrl": "http://127.0.0.1"}, "only for api, claude, codex"),
        ({"use": "api", "model": "openai:any", "baseUrl": "127.0.0.1:8080"}, "must begin with http"),
    ],
)
def test_an_incomplete_agent_is_a_located_error(project, agent, words):
    message = refusal(project, agent)

    assert words in message and message.startswith("doc.yaml:")


def test_the_command_exits_2_for_a_missing_key(project):
    project.write("doc.yaml", project.formation())

    done = project.command("apply", "doc.yaml", "--agent", "api:openai:any", code=2)

    assert "OPENAI_API_KEY" in done.stderr and "split" in done.stderr


def test_an_agent_cannot_start_a_run_but_a_step_can(project):
    project.write("inner.yaml", {"steps": ['echo >> "$TEST_ROOT/inner-runs"']})
    nested = f"{' '.join(RUNNER)} apply inner.yaml"
    project.cue({"split": {"run": f'{nested} 2> "$TEST_ROOT/told"; echo $? >> "$TEST_ROOT/told"'}})

    result = project.apply(checked_formation(split={"agent": project.actor, "steps": [nested]}))

    told = (project.root / "told").read_text()
    assert result.ok and "FORMATION_ROLE" in told and told.endswith("\n2\n")
    assert (project.root / "inner-runs").read_text() == "\n"


@pytest.mark.parametrize(
    "arguments", ["status", "logs last", "diff last", "resume last", "stop last", "ask last all Why"]
)
def test_an_agent_cannot_read_or_steer_a_run(project, arguments):
    project.env["FORMATION_ROLE"] = "verifier"

    assert "FORMATION_ROLE" in project.command(*arguments.split(), code=2).stderr
