"""What a role's processes may write when the document asks for a sandbox."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from runner.agents.backends import backend
from runner.agents.spec import AgentSpec
from runner.engine.environment import Environment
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
        self._workspace = workspace
        cache = environment.expand(environment.outer.get("XDG_CACHE_HOME") or "~/.cache", workspace)
        named = [environment.expand(path, workspace) for path in writable]
        self._cache = cache.resolve()
        self._shared = [Path("/dev"), self._cache, *map(Path.resolve, named)]
        self._environment = environment
        self._state: dict[str, list[Path]] = {}
        for path in (workspace, *self._shared, *(path for each in agents for path in self._state_of(each))):
            if home.is_relative_to(path) or path.is_relative_to(home):
                raise Refused(
                    f"`sandbox` cannot protect the runner's home {home}: it overlaps {path}, which roles "
                    "may write. Set FORMATION_HOME to another place."
                )

    def for_steps(self, scratch: Path, workspace: Path) -> list[Path]:
        return self._beside_the_shared(scratch, [workspace])

    def for_agent(self, agent: AgentSpec, scratch: Path, read_only: bool) -> list[Path]:
        own = self._state_of(agent)
        return self._beside_the_shared(scratch, own if read_only else [*own, self._workspace])

    def _beside_the_shared(self, scratch: Path, own: list[Path]) -> list[Path]:
        with suppress(OSError):  # a rule can only name a folder that exists
            self._cache.mkdir(parents=True, exist_ok=True)
        # One that a role has since turned into a link would open up whatever the link points to.
        return [scratch, *(path for path in (*self._shared, *own) if os.path.realpath(path) == str(path))]

    def _state_of(self, agent: AgentSpec) -> list[Path]:
        """Where it keeps its sessions, as that was when first asked."""
        if (key := repr(agent)) not in self._state:
            paths = backend(agent).state_paths(agent, self._environment.for_agent(agent, "", {}))
            self._state[key] = list(map(Path.resolve, paths))
        return self._state[key]
