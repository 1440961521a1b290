"""Which agent a document names for a role."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from runner.model.codec import Json
from runner.model.text import listing, suggestion

CHECKS = "checks"
BUILT_IN = (CHECKS, "command", "claude", "codex", "api", "acp")
HOW_TO_NAME = "Name one with --agent (claude, codex, api:PROVIDER:MODEL) or with `agent:` in the document."
# Ignoring one of these would send the work to another server or program than the one named.
_ONLY_FOR = {"baseUrl": ("api", "claude", "codex"), "command": ("command", "acp", "claude", "codex")}


@dataclass(frozen=True)
class AgentSpec:
    name: str  # as reports show it
    use: str
    model: str | None = None
    command: tuple[str, ...] = ()
    stdin: str = "json"
    base_url: str | None = None
    api_key_env: str | None = None
    env: dict[str, str] = field(default_factory=dict)

    @property
    def is_checks(self) -> bool:
        return self.use == CHECKS

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        if self.api_key_env and not env.get(self.api_key_env, "").strip():
            return f"its key is missing: set {self.api_key_env}"
        return None


def resolve_agent(named: str | Json, agents: dict[str, Json]) -> AgentSpec:
    """Raises ValueError, with a message for the user, if `named` is no complete agent."""
    if isinstance(named, dict):
        name, keys = named["use"], named
    else:
        base, _, model = (named, "", "") if named in agents else named.partition(":")
        if base not in agents and base not in BUILT_IN:
            raise ValueError(f"there is no agent '{base}'. {suggestion(base, [*agents, *BUILT_IN])}")
        name, keys = named, agents.get(base, {"use": base}) | ({"model": model} if model else {})
    use = keys["use"]
    if use in ("command", "acp") and "command" not in keys:
        raise ValueError(
            f"the agent '{name}' needs a program: give it as {{use: {use}, command: [PROGRAM, …]}}"
        )
    if use == "api" and not all(keys.get("model", "").partition(":")):
        raise ValueError(f"the agent '{name}' needs a provider and a model, as in api:PROVIDER:MODEL")
    for key, users in _ONLY_FOR.items():
        if key in keys and use not in users:
            raise ValueError(f"the agent '{name}' has `{key}`, which is only for {listing(users)}")
    if "baseUrl" in keys and not keys["baseUrl"].startswith(("http://", "https://")):
        raise ValueError(f"the `baseUrl` of the agent '{name}' must begin with http:// or https://")
    return AgentSpec(
        name,
        use,
        keys.get("model"),
        tuple(keys.get("command", ())),
        keys.get("stdin", "json"),
        keys.get("baseUrl"),
        keys.get("apiKeyEnv"),
        keys.get("env", {}),
    )
