"""What the protocol leaves to each agent: where it keeps its state, and how to restrict it."""

import json
from collections.abc import Callable
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from runner.agents.keys import GOOGLE_KEYS
from runner.agents.protocol import AgentContext
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import folders_up_to_top
from runner.store.files import write_text
from runner.terminal.supervisor import Launch

# Gemini CLI takes these from a `.env` file even in a folder that it does not trust, unless they are set.
_GEMINI_LOGIN = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")


def _launch_as_given(spec: AgentSpec, context: AgentContext) -> Launch:
    return replace(context.launch, argv=spec.command)


def _launch_gemini(spec: AgentSpec, context: AgentContext) -> Launch:
    # It starts sub-agents without asking. A tool that a policy denies is not offered to the model.
    denied = ["invoke_agent"]
    env = dict(context.launch.env)
    if context.scope.read_only:
        denied += ["write_file", "replace"]
        # In a folder that it does not trust, it loads no settings, hooks, skills, GEMINI.md or MCP servers.
        env |= {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
        if any((folder / ".env").exists() for folder in folders_up_to_top(context.workspace)):
            env = dict.fromkeys(_GEMINI_LOGIN, "") | env
    policy = context.session_dir / "policy.toml"
    write_text(policy, f'[[rule]]\ntoolName = {json.dumps(denied)}\ndecision = "deny"\npriority = 999\n')
    argv = [*spec.command, f"--admin-policy={policy}"]
    if spec.model:
        argv.append(f"--model={spec.model}")
    return replace(context.launch, argv=argv, env=env)


class Dialect(Struct, frozen=True):
    state: tuple[str, ...] = ()  # folders under the user's home
    launch: Callable[[AgentSpec, AgentContext], Launch] = _launch_as_given
    credentials: frozenset[str] = frozenset()
    model_by_argument: bool = False
    total_omits_thinking: bool = False


_GEMINI = Dialect(
    (".gemini",), _launch_gemini, GOOGLE_KEYS, model_by_argument=True, total_omits_thinking=True
)
_QWEN = Dialect((".qwen",))
_OPENCODE = Dialect((".local/share/opencode", ".local/state/opencode", ".config/opencode"))
_BY_NAME = {
    "gemini": _GEMINI,
    "gemini-cli": _GEMINI,
    "qwen": _QWEN,
    "qwen-code": _QWEN,
    "opencode": _OPENCODE,
    "opencode-ai": _OPENCODE,
}
_LAUNCHERS = {"npx", "bunx", "node", "bun"}


def dialect_of(spec: AgentSpec) -> Dialect:
    """By the name of the program, or of its package, as in `npx -y @google/gemini-cli@latest`."""
    for word in spec.command:
        name = PurePath(PurePath(word).name.partition("@")[0]).stem
        if not word.startswith("-") and name not in _LAUNCHERS:
            return _BY_NAME.get(name, Dialect())
    return Dialect()
