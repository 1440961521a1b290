"""What the protocol leaves to each agent: where it keeps its state, and how a tool is taken from it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from runner.agents.protocol import AgentContext
from runner.agents.spec import AgentSpec
from runner.store.files import write_text


@dataclass(frozen=True)
class Dialect:
    state: tuple[str, ...] = ()  # under the user's home
    arguments: Callable[[AgentSpec, AgentContext], list[str]] = lambda spec, context: []
    model_by_argument: bool = False
    total_omits_thinking: bool = False


def _gemini_arguments(spec: AgentSpec, context: AgentContext) -> list[str]:
    """Gemini CLI starts sub-agents without asking. A tool that a policy denies is not even offered."""
    denied = ["invoke_agent", *(["write_file", "replace"] if context.scope.read_only else [])]
    policy = context.memory / "policy.toml"
    write_text(policy, f'[[rule]]\ntoolName = {json.dumps(denied)}\ndecision = "deny"\npriority = 999\n')
    return [f"--admin-policy={policy}", *([f"--model={spec.model}"] if spec.model else [])]


_GEMINI = Dialect((".gemini",), _gemini_arguments, model_by_argument=True, total_omits_thinking=True)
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
    """By the program's name, or its package's, as in `npx -y @google/gemini-cli@latest`."""
    words = (word for word in spec.command if not word.startswith("-"))
    names = (PurePath(PurePath(word).name.partition("@")[0]).stem for word in words)
    return _BY_NAME.get(next((name for name in names if name not in _LAUNCHERS), ""), Dialect())
