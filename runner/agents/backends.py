"""Loading the back ends of a run's agents."""

import importlib
from collections.abc import Iterable, Mapping
from typing import cast

from runner.agents.keys import KEY_VARIABLES
from runner.agents.protocol import Backend
from runner.agents.registry import BACKENDS
from runner.agents.spec import AgentSpec


def backend(spec: AgentSpec) -> Backend:
    return cast(Backend, importlib.import_module(BACKENDS[spec.use].module))


def credential_variables(agents: Iterable[AgentSpec], env: Mapping[str, str]) -> frozenset[str]:
    """The names of the variables that code under review must not get, and whose values are masked."""
    names = set(KEY_VARIABLES)
    for agent in agents:
        names |= backend(agent).credentials(agent, {**env, **agent.env})
        if agent.api_key_env:
            names.add(agent.api_key_env)
    return frozenset(names)
