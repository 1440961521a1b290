"""What a role's processes may write when the document asks for a sandbox."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from runner.agents.backends import backend
from runner.agents.spec import AgentSpec
from runner.engine.environment import Environment
from runner.git.command import GitError
from runner.git.queries import common_folder, is_top, top_of
from runner.model.errors import Refused


class Sandbox:
    def __init__(
        self,
        workspace: Path,
        writable: Iterable[str],
        environment: Environment,
        agents: Iterable[AgentSpec],
        home: Path,
    ) -> None:
        from runner.terminal.landlock import unavailable

        if why := unavailable():
            raise Refused(f"`sandbox` needs Landlock, and {why}. Remove the key to rely on the audit alone.")
        self._workspace, self._environment = workspace, environment
        worktree = _worktree_folders(workspace, home)
        # What a role needs, outside the workspace, to change it and to commit.
        self._beside_workspace = worktree or self._git_folders()
        self._state: dict[str, list[Path]] = {}
        cache = environment.expand(environment.outer.get("XDG_CACHE_HOME") or "~/.cache", workspace)
        named = {name: _real(environment.expand(name, workspace)) for name in writable}
        self._shared = [Path("/dev"), _real(cache), *named.values()]

        state = [path for agent in agents for path in self._state_of(agent)]
        for path in (workspace, *self._beside_workspace, *self._shared, *state):
            if not any(map(path.is_relative_to, worktree)):
                _check_outside_home(path, home)
        # Landlock can only allow a path that exists.
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
        for name, path in named.items():
            _create_if_missing(name, path)

    def for_steps(self, scratch: Path, workspace: Path) -> list[Path]:
        if workspace != self._workspace:  # a copy, which has a repository of its own
            return self._with_shared(scratch, [workspace])
        return self._with_shared(scratch, [workspace, *self._beside_workspace])

    def for_agent(self, agent: AgentSpec, scratch: Path, read_only: bool) -> list[Path]:
        paths = self._state_of(agent)
        if not read_only:
            paths = [*paths, self._workspace, *self._beside_workspace]
        return self._with_shared(scratch, paths)

    def _with_shared(self, scratch: Path, paths: list[Path]) -> list[Path]:
        # A role may have replaced a path with a link. To allow that would allow whatever it points to.
        return [scratch, *(path for path in (*self._shared, *paths) if _real(path) == path)]

    def _state_of(self, agent: AgentSpec) -> list[Path]:
        """Where the agent keeps its sessions. Links are followed once, before any role has run."""
        key = repr(agent)
        if key not in self._state:
            paths = backend(agent).state_paths(agent, self._environment.for_agent(agent, "", {}))
            self._state[key] = [_real(path) for path in paths]
        return self._state[key]

    def _git_folders(self) -> list[Path]:
        """Git keeps its files outside the workspace for a linked worktree, a submodule or a subfolder."""
        top = top_of(self._workspace)
        with suppress(GitError):  # then git does not work in the sandbox either
            if is_top(top):
                return [common_folder(top, self._environment.outer)]
        return []


def _worktree_folders(workspace: Path, home: Path) -> list[Path]:
    """If the workspace is a run's private worktree, its parts of the home. No record is in them."""
    for folder in workspace.parents:
        if folder.parent == home / "worktrees":
            return [folder / "tree", folder / "support"]
    return []


def _check_outside_home(path: Path, home: Path) -> None:
    if home.is_relative_to(path) or path.is_relative_to(home):
        raise Refused(
            f"`sandbox` cannot protect the runner's home {home}: it overlaps {path}, which roles "
            "may write. Set FORMATION_HOME to another place."
        )


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise for a link that loops."""
    return Path(os.path.realpath(path))


def _create_if_missing(name: str, path: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            path.stat()
            return
        if path.suffix and not name.endswith("/"):
            raise Refused(
                f"`sandbox.writable` names {name}, which does not exist. If it is a file, create it first. "
                "If it is a folder, end its name with a slash."
            )
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refused(f"`sandbox.writable` names {name}, which cannot be used: {error.strerror}") from error
