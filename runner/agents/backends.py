"""The back ends by name. Each is imported only when a document uses it."""

import importlib
from typing import cast

from runner.agents.protocol import Backend
from runner.agents.spec import AgentSpec


def backend(spec: AgentSpec) -> Backend:
    return cast(Backend, importlib.import_module(f"runner.agents.{spec.use}"))
