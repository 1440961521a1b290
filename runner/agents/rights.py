"""Whether a role may write a path that its agent names."""

import os
from pathlib import Path

from runner.agents.protocol import AgentContext


def real_path(context: AgentContext, path: str | Path) -> Path:
    """Where a write to `path` would land, through every link and `..`."""
    return Path(os.path.realpath(context.workspace / path))


def may_write(context: AgentContext, path: str | Path) -> bool:
    real, workspace = real_path(context, path), real_path(context, ".")
    if real.is_relative_to(real_path(context, context.scratch)):
        return True
    return real.is_relative_to(workspace) and context.scope.allows(real.relative_to(workspace).as_posix())
