"""Which agent a document names for a role."""

from collections.abc import Mapping

from msgspec import Struct

from runner.agents.registry import BACKENDS
from runner.model.codec import Json
from runner.model.text import listing, suggestion

CHECKS = "checks"
HOW_TO_NAME = "Name one with --agent (claude, codex, api:PROVIDER:MODEL) or with `agent:` in the document."


class AgentSpec(Struct, frozen=True):
    name: str  # as reports show it
    use: str
    model: str | None = None
    command: tuple[str, ...] = ()
    stdin: str = "json"
    base_url: str | None = None
    api_key_env: str | None = None
    env: dict[str, str] = {}

    @property
    def is_checks(self) -> bool:
        return self.use == CHECKS

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        if self.api_key_env and not env.get(self.api_key_env, "").strip():
            return f"its key is missing: set {self.api_key_env}"
        return None


def resolve_agent(named: str | Json, agents: dict[str, Json]) -> AgentSpec:
    """Raises ValueError, with a message for the user, if `named` is not a complete agent."""
    if isinstance(named, dict):
        spec = _from_keys(named["use"], named)
    else:
        spec = _from_keys(named, _keys_of(named, agents))
    _check(spec)
    return spec


def _keys_of(name: str, agents: dict[str, Json]) -> Json:
    """`name` is a key of `agents` or a back end, and may be followed by `:MODEL`."""
    if name in agents:
        return agents[name]
    base, _, model = name.partition(":")
    known = [*agents, CHECKS, *BACKENDS]
    if base not in known:
        raise ValueError(f"there is no agent '{base}'. {suggestion(base, known)}")
    keys = agents.get(base, {"use": base})
    if model:
        return keys | {"model": model}
    return keys


def _from_keys(name: str, keys: Json) -> AgentSpec:
    return AgentSpec(
        name=name,
        use=keys["use"],
        model=keys.get("model"),
        command=tuple(keys.get("command", ())),
        stdin=keys.get("stdin", "json"),
        base_url=keys.get("baseUrl"),
        api_key_env=keys.get("apiKeyEnv"),
        env=keys.get("env", {}),
    )


def _check(spec: AgentSpec) -> None:
    name, use = spec.name, spec.use
    if use != CHECKS and use not in BACKENDS:
        raise ValueError(f"there is no back end '{use}'. {suggestion(use, [CHECKS, *BACKENDS])}")
    # To ignore one of these keys would send the work to another server or program than the one named.
    for key, value in (("baseUrl", spec.base_url), ("command", spec.command)):
        users = [each for each, registration in BACKENDS.items() if key in registration.takes]
        if value and use not in users:
            raise ValueError(f"the agent '{name}' has `{key}`, which is only for {listing(users)}")
    if spec.is_checks:
        return
    if BACKENDS[use].needs_command and not spec.command:
        raise ValueError(
            f"the agent '{name}' needs a program: give it as {{use: {use}, command: [PROGRAM, …]}}"
        )
    if BACKENDS[use].needs_provider and not all((spec.model or "").partition(":")):
        raise ValueError(f"the agent '{name}' needs a provider and a model, as in {use}:PROVIDER:MODEL")
    if spec.base_url and not spec.base_url.startswith(("http://", "https://")):
        raise ValueError(f"the `baseUrl` of the agent '{name}' must begin with http:// or https://")
