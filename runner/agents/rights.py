"""Whether a role may write a path that its agent names."""

import os
from pathlib import Path

from runner.agents.protocol import Seat


def real_path(seat: Seat, path: str | Path) -> Path:
    """Where a write to `path` would land, through every link and `..`."""
    return Path(os.path.realpath(seat.workspace / path))


def may_write(seat: Seat, path: str | Path) -> bool:
    real, workspace = real_path(seat, path), real_path(seat, ".")
    if real.is_relative_to(real_path(seat, seat.scratch)):
        return True
    return real.is_relative_to(workspace) and seat.scope.allows(real.relative_to(workspace).as_posix())
