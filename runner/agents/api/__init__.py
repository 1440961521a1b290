"""A model's endpoint, through pydantic-ai. Importing that takes seconds, so keys are checked first."""

import inspect
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.agents.keys import AWS_KEYS, GOOGLE_KEYS, PROVIDER_KEYS
from runner.agents.protocol import AgentContext, Session
from runner.agents.spec import AgentSpec
from runner.model.errors import missing_extra

if TYPE_CHECKING:
    from pydantic_ai.models import Model

# A provider that is given a key never looks for one in the runner's own environment.
_NO_KEY = "none"


def missing(spec: AgentSpec, env: Mapping[str, str], workspace: Path) -> str | None:
    if not find_spec("pydantic_ai"):
        return str(missing_extra("api", "it"))
    if why := spec.missing_key(env):
        return why
    usual = PROVIDER_KEYS.get(_provider_name(spec), ())
    if usual and not (_key(spec, env) or _address(spec, env)):
        return f"its key is missing: set {' or '.join(usual)}, or name another variable with `apiKeyEnv`"

    from pydantic_ai.exceptions import UserError

    try:
        _model(spec, env)
    except (UserError, ValueError, TypeError, ImportError) as error:
        return f"the model {spec.model} cannot be used: {error}"
    if not (_key(spec, env) or _address(spec, env)):
        return "its key is missing: name the variable that holds it with `apiKeyEnv`"
    return None


def credentials(spec: AgentSpec, env: Mapping[str, str]) -> frozenset[str]:
    """A cloud provider's library also finds that cloud's general credentials."""
    provider = _provider_name(spec)
    if provider.startswith("bedrock"):
        return AWS_KEYS
    if provider.startswith("google"):
        return GOOGLE_KEYS
    return frozenset()


def state_paths(spec: AgentSpec, env: Mapping[str, str]) -> list[Path]:
    return []


@asynccontextmanager
async def connect(spec: AgentSpec, context: AgentContext) -> AsyncIterator[Session]:
    from runner.agents.api.api_session import ApiSession

    async with _model(spec, context.launch.env) as model:
        yield ApiSession(model, context, f"the model {spec.model}")


def _provider_name(spec: AgentSpec) -> str:
    return str(spec.model).partition(":")[0].removesuffix("-chat").removesuffix("-responses")


def _key(spec: AgentSpec, env: Mapping[str, str]) -> str | None:
    names = [spec.api_key_env] if spec.api_key_env else PROVIDER_KEYS.get(_provider_name(spec), ())
    return next(filter(None, (env.get(name, "").strip() for name in names)), None)


def _address(spec: AgentSpec, env: Mapping[str, str]) -> str | None:
    return spec.base_url or env.get(f"{_provider_name(spec).upper()}_BASE_URL") or None


def _model(spec: AgentSpec, env: Mapping[str, str]) -> "Model":
    from pydantic_ai.models import infer_model
    from pydantic_ai.providers import Provider, infer_provider_class

    name, address = str(spec.model), _address(spec, env)
    if address and name.startswith("openai:"):
        # Most servers that imitate OpenAI offer only Chat Completions.
        name = name.replace("openai:", "openai-chat:", 1)

    def provider(provider_name: str) -> Provider[Any]:
        kind = infer_provider_class(provider_name)
        options = {"api_key": _key(spec, env) or _NO_KEY}
        if address:
            is_azure = "azure_endpoint" in inspect.signature(kind).parameters
            options["azure_endpoint" if is_azure else "base_url"] = address
        return kind(**options)

    return infer_model(name, provider)
