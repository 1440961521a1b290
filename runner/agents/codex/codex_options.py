"""How Codex is started for a role: its arguments and settings."""

import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from runner.agents.keys import AWS_KEYS
from runner.agents.protocol import AgentContext
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import folders_up_to_top, user_home
from runner.model.codec import Json

NO_SANDBOX = ["--sandbox=danger-full-access"]
_FOR_EVERY_ROLE = (
    "approval_policy=never",
    # Which of these offers sub-agents depends on the model and the release.
    "agents.enabled=false",
    "features.multi_agent=false",
    "features.multi_agent_v2=false",
    "features.memories=false",  # they would pass one role's notes to the next
    "features.unbounded_connection_retries=false",  # or a server that is down would look like a timeout
)
_FOR_READ_ONLY_ROLES = (
    "project_doc_max_bytes=0",  # AGENTS.md
    "skills.include_instructions=false",
    "features.skill_mcp_dependency_install=false",
    "features.plugins=false",  # a repository can offer its own
)
_SKILL_FOLDERS = (".agents/skills", ".codex/skills")


def codex_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or user_home(env) / ".codex")


def _users_settings(env: Mapping[str, str]) -> Json:
    try:
        return tomllib.loads((codex_home(env) / "config.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError):  # Codex reports a broken file itself
        return {}


def provider_credentials(env: Mapping[str, str]) -> frozenset[str]:
    """The variables that the providers in the user's settings read."""
    names: set[str] = set()
    settings = _users_settings(env)
    with suppress(AttributeError, TypeError):
        for provider in settings.get("model_providers", {}).values():
            names.update(provider.get("env_http_headers", {}).values())
            if "env_key" in provider:
                names.add(provider["env_key"])
        if "bedrock" in settings.get("model_provider", ""):
            names.update(AWS_KEYS)
    return frozenset(names)


def sandbox_arguments(context: AgentContext) -> list[str]:
    """The options with which Codex's own sandbox enforces the role's rights."""
    if not context.scope.read_only:
        # Not `--add-dir`: a session keeps that folder, and runs no command once the folder is gone.
        settings = [f"writable_roots=[{','.join(map(_toml, _writable_roots(context)))}]"]
        if context.sandboxed:  # the roots have the temporary folders that may be written
            settings += ["exclude_slash_tmp=true", "exclude_tmpdir_env_var=true"]
        options = _as_options(f"sandbox_workspace_write.{setting}" for setting in settings)
        return ["--sandbox=workspace-write", *options]
    # `--sandbox=read-only` would make the scratch folder read-only too.
    profile = f'{{extends=":read-only",filesystem={{{_toml(context.scratch)}="write"}}}}'
    return _as_options(["default_permissions=formation", f"permissions.formation={profile}"])


def _writable_roots(context: AgentContext) -> list[Path]:
    if context.launch.writable is None:
        with suppress(LookupError, TypeError):
            users = _users_settings(context.launch.env)["sandbox_workspace_write"]["writable_roots"]
            return [context.scratch, *users]
        return [context.scratch]
    # Codex provides /dev and /proc itself, and keeps its own state from its commands.
    left_out = (Path("/dev"), Path("/proc"), codex_home(context.launch.env).resolve())
    return [path for path in context.launch.writable if path.is_dir() and path not in left_out]


def config_arguments(spec: AgentSpec, context: AgentContext) -> list[str]:
    settings = list(_FOR_EVERY_ROLE)
    # To set them empty adds to the user's own policy, whereas `exclude` would replace its list.
    keys = sorted({"CODEX_API_KEY", *context.hidden_variables.intersection(context.launch.env)})
    emptied = ",".join(f'{_toml(name)}=""' for name in keys)
    settings.append(f"shell_environment_policy.set={{{emptied}}}")
    if context.scope.read_only:
        settings += _ignore_workspace_configuration(context.workspace)
    if spec.base_url:
        provider = f'name="formation",base_url={_toml(spec.base_url)}'
        if spec.api_key_env:
            provider += f",env_key={_toml(spec.api_key_env)}"
        settings += ["model_provider=formation", f"model_providers.formation={{{provider}}}"]
    return _as_options(settings)


def _ignore_workspace_configuration(workspace: Path) -> list[str]:
    """The workspace is under review, so it must not configure or instruct the agent, or start anything."""
    folders = folders_up_to_top(workspace)
    # Codex loads no settings, hooks, rules or MCP servers from a folder that is not trusted.
    projects = ",".join(f'{_toml(folder)}={{trust_level="untrusted"}}' for folder in folders)
    # It still finds the folder's skills, and `$name` anywhere in the brief would add one to the prompt.
    roots = [folder / name for folder in folders for name in _SKILL_FOLDERS]
    skills = ",".join(f"{{path={_toml(file)},enabled=false}}" for file in _skill_files(roots))
    return [*_FOR_READ_ONLY_ROLES, f"projects={{{projects}}}", f"skills.config=[{skills}]"]


def _skill_files(roots: Iterable[Path]) -> Iterator[str]:
    """At any depth and through links, as Codex looks for them."""
    visited = set()
    for root in roots:
        for folder, subfolders, names in os.walk(root, followlinks=True):
            real = os.path.realpath(folder)
            if real in visited:
                subfolders.clear()
            elif "SKILL.md" in names:
                yield os.path.realpath(os.path.join(folder, "SKILL.md"))
            visited.add(real)


def _as_options(settings: Iterable[str]) -> list[str]:
    return [f"--config={setting}" for setting in settings]


def _toml(text: object) -> str:
    # TOML's strings have JSON's escapes, but must also escape the DEL character.
    return json.dumps(str(text), ensure_ascii=False).replace("\x7f", "\\u007f")
