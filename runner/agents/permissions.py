"""Whether a role may write a path that its agent names."""

import os
from pathlib import Path

from runner.model.globs import Scope


def real_path(workspace: Path, path: str | Path) -> Path:
    """The file that a write to `path` would change, after following every link and `..`."""
    return Path(os.path.realpath(workspace / path))


def may_write(path: str | Path, scope: Scope, workspace: Path, scratch: Path) -> bool:
    target, root = real_path(workspace, path), real_path(workspace, ".")
    if target.is_relative_to(real_path(workspace, scratch)):
        return True
    return target.is_relative_to(root) and scope.allows(target.relative_to(root).as_posix())
