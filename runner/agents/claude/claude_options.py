"""How Claude Code is started for a role: its arguments, settings and environment."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

from runner.agents.claude.claude_permission import hook_command
from runner.agents.keys import AWS_KEYS, AZURE_KEYS, CLAUDE_KEYS, GOOGLE_KEYS
from runner.agents.protocol import AgentContext, Turn
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import user_home
from runner.model.codec import Json
from runner.store.files import read_json, write_json, write_text

# To name the tools leaves out all others, so also those that start agents, whatever a release calls them.
_READING_TOOLS = ("Read", "Grep", "Glob", "Bash")
_EDITING_TOOLS = ("Edit", "Write", "NotebookEdit")
# Each of these variables sends the requests to a cloud provider, with that provider's credentials.
_PROVIDERS = {
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": AWS_KEYS,
    "CLAUDE_CODE_USE_BEDROCK": AWS_KEYS,
    "CLAUDE_CODE_USE_MANTLE": AWS_KEYS,
    "CLAUDE_CODE_USE_FOUNDRY": AZURE_KEYS,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": GOOGLE_KEYS,
    "CLAUDE_CODE_USE_VERTEX": GOOGLE_KEYS,
}
# In the order in which Claude Code prefers them.
_LOGIN_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env) / ".claude")


def cloud_credentials(env: Mapping[str, str]) -> frozenset[str]:
    """Those of the provider that the environment or the user's settings select."""
    try:
        variables = {**env, **read_json(config_folder(env) / "settings.json")["env"]}
    except (OSError, ValueError, LookupError, TypeError):  # Claude Code ignores such a file too
        variables = dict(env)
    selected = [name for name in _PROVIDERS if variables.get(name) not in (None, "", "0", "false")]
    return frozenset().union(*(_PROVIDERS[name] for name in selected))


def arguments(spec: AgentSpec, context: AgentContext, turn: Turn, handle: str | None) -> list[str]:
    settings_file = context.session_dir / "settings.json"
    write_json(settings_file, _settings(spec, context))
    options = {
        "--output-format": "stream-json",
        "--json-schema": json.dumps(turn.schema),
        "--tools": ",".join(_READING_TOOLS + _EDITING_TOOLS),
        "--allowedTools": ",".join(_READING_TOOLS),
        "--permission-mode": "acceptEdits",
        "--settings": str(settings_file),
        "--add-dir": str(context.scratch),
        "--model": spec.model,
        "--resume": handle,
    }
    if context.scope.read_only:
        options["--tools"] = ",".join(_READING_TOOLS)
        options["--permission-mode"] = "dontAsk"
        # The workspace's settings, hooks, skills and CLAUDE.md files are part of the work under review.
        options["--setting-sources"] = "user"
    flags = ["--print", "--verbose", "--include-partial-messages", "--strict-mcp-config"]
    return [*flags, *(f"{name}={value}" for name, value in options.items() if value)]


def _settings(spec: AgentSpec, context: AgentContext) -> Json:
    """These override the user's and the workspace's settings, which in turn override the environment."""
    env = {
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # it would pass one role's notes to the next
        "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",  # or `@.env` in a diff would send that file to the model
        "CLAUDE_ENV_FILE": str(_write_shell_setup(context)),
    }
    settings: Json = {"env": env}
    if context.sandboxed:
        # If the user has turned its own sandbox on, no command could start inside the runner's.
        settings["sandbox"] = {"enabled": False}
    if context.scope.read_only:
        # It would put the commit messages of the change into the system prompt.
        env["CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS"] = "1"
    else:
        command = shlex.join(hook_command(context.scope, context.workspace, context.scratch))
        hook = {"matcher": "|".join(_EDITING_TOOLS), "hooks": [{"type": "command", "command": command}]}
        settings["hooks"] = {"PermissionRequest": [hook]}
    if spec.base_url and not _login(spec, context.launch.env):
        # The saved login is used. Any credential in the settings may be meant for another address.
        env |= dict.fromkeys([*CLAUDE_KEYS, *_PROVIDERS], "") | {"ANTHROPIC_BASE_URL": spec.base_url}
        settings["apiKeyHelper"] = ""
    return settings


def _write_shell_setup(context: AgentContext) -> Path:
    """Claude Code runs this script before each command of its Bash tool."""
    lines = []
    if users_script := context.launch.env.get("CLAUDE_ENV_FILE"):
        lines.append(shlex.join([".", users_script]))
    names = sorted(filter(str.isidentifier, context.hidden_variables))
    if names:
        lines.append(shlex.join(["unset", *names]))
    script = context.session_dir / "shell-setup.sh"
    write_text(script, "".join(f"{line}\n" for line in lines))
    return script


def environment(spec: AgentSpec, context: AgentContext, turn: Turn) -> dict[str, str]:
    env = dict(context.launch.env)
    if spec.base_url or spec.api_key_env:
        login = _login(spec, env)
        for name in CLAUDE_KEYS:
            if name in _LOGIN_VARIABLES or name not in spec.env:
                env.pop(name, None)
        env |= login
    if spec.base_url:
        for name in _PROVIDERS:
            env.pop(name, None)
        env["ANTHROPIC_BASE_URL"] = spec.base_url
        if _login(spec, context.launch.env):
            # With this, no settings file can change the address or add a credential.
            env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"
    # Bare mode reads no saved login and runs no hook, and Claude Code plans to make it the default.
    env["CLAUDE_CODE_SIMPLE"] = spec.env.get("CLAUDE_CODE_SIMPLE", "0")
    if turn.kind != "repair":
        # A reply of the wrong shape must go to the runner's repair turn, which keeps its verdict.
        env["MAX_STRUCTURED_OUTPUT_RETRIES"] = "1"
    if context.sandboxed:
        env["CLAUDE_CODE_TMPDIR"] = env.get("TMPDIR") or "/tmp"
    return env


def _login(spec: AgentSpec, env: Mapping[str, str]) -> dict[str, str]:
    """The one credential to send, if the environment has any. The document's own comes first."""
    if spec.api_key_env:
        return {"ANTHROPIC_API_KEY": env[spec.api_key_env]}
    for source in (spec.env, env):
        for name in _LOGIN_VARIABLES:
            if source.get(name):
                return {name: source[name]}
    return {}
