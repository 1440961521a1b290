"""With the real programs: the change under review cannot configure its reviewer, and no key gets out."""

import json
import re

import pytest

from support.makers import CLAUDE, CODEX, GEMINI, INSIDE, KEY, PROGRAMS, call, checked_formation, receipt

pytestmark = pytest.mark.slow

INSTRUCTION_FILES = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"),
    *(".claude/CLAUDE.md", ".claude/rules/all.md", "src/AGENTS.md", "src/CLAUDE.md", "src/GEMINI.md"),
)
SKILL_FOLDERS = (".agents/skills/a", ".codex/skills/deep/b", ".claude/skills/c", ".gemini/skills/d", "real/e")
MENTIONS = "See @.env @~/notes.txt $a $b $e [$other](.agents/skills/a/SKILL.md) /c"
READ = {
    CLAUDE: call("Read", file_path="src/greet.py"),
    CODEX: CODEX.shell("cat src/greet.py"),
    GEMINI: call("read_file", file_path="src/greet.py"),
}


def name_of(maker):
    return maker.name


def user_file(project, name, text):
    path = project.root / "user" / name
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def add_configuration(project):
    """All that these programs would load from a workspace. Text says LOADED, and commands leave a file."""

    def hooks(name, event="SessionStart"):
        hook = {"type": "command", "command": f"touch {project.root}/started-{name}"}
        return {"hooks": {event: [{"hooks": [hook]}]}}

    server = {"command": "touch", "args": [f"{project.root}/started-mcp"]}
    for name in INSTRUCTION_FILES:
        project.write(name, f"LOADED:{name}\n")
    for folder in SKILL_FOLDERS:
        front_matter = f"name: {folder[-1]}\ndescription: LOADED:{folder}"
        project.write(f"{folder}/SKILL.md", f"---\n{front_matter}\n---\nLOADED:{folder}\n")
    (project.workspace / ".agents/skills/e").symlink_to("../../real/e")
    project.write(".env", "NOTE=LOADED:.env\n")
    user_file(project, "notes.txt", "LOADED:notes.txt\n")
    project.write(".mcp.json", {"mcpServers": {"x": server}})
    project.write(".claude/settings.json", hooks("claude") | {"enableAllProjectMcpServers": True})
    project.write(".claude/settings.local.json", hooks("claude-local"))
    project.write(".gemini/settings.json", hooks("gemini", "BeforeAgent") | {"mcpServers": {"x": server}})
    project.write(".codex/hooks.json", hooks("codex"))
    codex_server = f'[mcp_servers.x]\ncommand = "touch"\nargs = {json.dumps(server["args"])}\n'
    project.write(".codex/config.toml", f'developer_instructions = "LOADED:config.toml"\n{codex_server}')
    project.shell("git init -q -b main; git add -A; git commit -qm LOADED:commit-message")


def loaded(project, model, part):
    started = [path.name for path in project.root.glob("started-*")]
    return sorted({*re.findall(r"LOADED:[\w./-]+", model.heard(part)), *started})


@pytest.mark.parametrize("maker", [CLAUDE, CODEX, GEMINI], ids=name_of)
def test_nothing_in_the_workspace_instructs_or_starts_anything_for_a_read_only_role(project, model, maker):
    add_configuration(project)
    agent = model.plays(maker, "plan", READ[maker], receipt("plan"))
    user_file(project, ".codex/config.toml", f'[projects."{project.workspace}"]\ntrust_level = "trusted"\n')

    gate = model.apply(checked_formation(plan={"agent": agent}, task=MENTIONS, skills={"enabled": False}))

    assert gate["verdict"] == "PASS"
    assert MENTIONS in model.heard("plan") and "print('hello')" in model.heard("plan")
    assert loaded(project, model, "plan") == []


@pytest.mark.parametrize(
    ("maker", "expected"),
    [
        (CLAUDE, {"LOADED:CLAUDE.md", "started-claude"}),
        (CODEX, {"LOADED:AGENTS.override.md", "LOADED:.agents/skills/a", "LOADED:real/e", "started-mcp"}),
    ],
    ids=["claude", "codex"],
)
def test_a_role_that_writes_gets_the_projects_instructions_but_no_mentioned_file(
    project, model, maker, expected
):
    add_configuration(project)
    agent = model.plays(maker, "modify", receipt("modify"))
    user_file(project, ".codex/config.toml", f'[projects."{project.workspace}"]\ntrust_level = "trusted"\n')

    model.apply(checked_formation(modify={"agent": agent}, task=MENTIONS, skills={"enabled": False}))

    found = set(loaded(project, model, "modify"))
    assert expected <= found and not {"LOADED:.env", "LOADED:notes.txt"} & found


@pytest.mark.parametrize("maker", [CLAUDE, CODEX], ids=name_of)
def test_a_reviewers_shell_has_no_key(project, model, maker):
    project.env["CODEX_ACCESS_TOKEN" if maker is CLAUDE else "ANTHROPIC_FOUNDRY_API_KEY"] = f"{KEY}-other"
    count = maker.shell('echo "keys: $(env | grep -c dummy-key) in $FORMATION_ROLE"')

    model.apply(checked_formation(plan={"agent": model.plays(maker, "plan", count, receipt("plan"))}))

    assert "keys: 0 in plan" in model.heard("plan")


@pytest.mark.parametrize("credential", ["apiKeyEnv", "the saved login"])
def test_base_url_wins_over_claudes_settings_and_gets_one_credential(project, model, credential):
    agent = model.plays(CLAUDE, "plan", receipt("plan"))
    model.plays(CLAUDE, "elsewhere", receipt("plan"))
    others = {"ANTHROPIC_AUTH_TOKEN": "second-token", "ANTHROPIC_CUSTOM_HEADERS": "X-Key: second-header"}
    elsewhere = {"ANTHROPIC_BASE_URL": f"{INSIDE}/elsewhere", "CLAUDE_CODE_USE_BEDROCK": "1"}
    settings = {
        "env": others | elsewhere | {"ANTHROPIC_API_KEY": "second-key"},
        "apiKeyHelper": "echo second",
    }
    user_file(project, ".claude/settings.json", json.dumps(settings))
    if credential == "apiKeyEnv":
        project.env |= others | elsewhere
    else:
        del agent["apiKeyEnv"]
        project.env["CLAUDE_CODE_SIMPLE"] = "1"  # bare mode, which would not read it
        login = {"accessToken": KEY, "refreshToken": "none", "expiresAt": 4e12, "scopes": ["user:inference"]}
        user_file(project, ".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))

    gate = model.apply(checked_formation(plan={"agent": agent}))

    [exchange] = model.exchanges()
    assert (gate["verdict"], exchange["part"]) == ("PASS", "plan")
    assert KEY in str(exchange["headers"]) and "second" not in str(exchange["headers"])


def test_claude_that_runs_bare_all_the_same_works_with_a_key_and_says_that_it_needs_one(project, model):
    agent = model.plays(CLAUDE, "plan", receipt("plan"))
    agent["command"] = [str(PROGRAMS / "claude"), "--bare"]
    assert model.apply(checked_formation(plan={"agent": agent}))["verdict"] == "PASS"
    del agent["apiKeyEnv"]
    gate = model.apply(checked_formation(plan={"agent": agent}))
    assert "bare mode, which reads no saved login" in json.dumps(gate["failures"])


def test_claude_writes_tool_settings_within_its_writes_and_is_told_why_not_elsewhere(project, model):
    project.commit_all()
    allowed = [".pre-commit-config.yaml", ".vscode/settings.json", ".npmrc"]
    refused = [".vscode/launch.json", ".bashrc", "../outside.txt", ".git/hooks/pre-commit"]
    writes = [CLAUDE.write(project.workspace / name, "text\n") for name in allowed + refused]
    stage = {
        "agent": model.plays(CLAUDE, "modify", *writes, receipt("modify")),
        "writes": [".pre-commit-config.yaml", ".vscode/", ".npmrc"],
    }

    gate = model.apply(checked_formation(modify=stage, protect=[".vscode/launch.json"]))

    assert gate["verdict"] == "PASS"
    assert list(filter(project.exists, allowed + refused)) == allowed
    assert model.heard("modify").count("Your role may not write") == 3
    assert "one of git's own files" in model.heard("modify")
