"""What a role's processes may write when the document asks for a sandbox."""

from collections.abc import Iterable
from pathlib import Path

from runner.agents.backends import backend
from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.engine.environment import Environment
from runner.model.errors import Refused


class Sandbox:
    def __init__(
        self, document: Document, environment: Environment, agents: Iterable[AgentSpec], home: Path
    ) -> None:
        from runner.terminal.landlock import unavailable

        if why := unavailable():
            raise Refused(f"`sandbox` needs Landlock, and {why}. Remove the key to rely on the audit alone.")
        workspace = self._workspace = document.workspace
        named = [environment.outer.get("XDG_CACHE_HOME") or "~/.cache", *document.data["sandbox"]["writable"]]
        self._shared = [Path("/dev"), *(environment.expand(path, workspace).resolve() for path in named)]
        self._state = {
            agent.name + agent.use: backend(agent).state_paths(agent, environment.for_agent(agent, "", {}))
            for agent in agents
        }
        for path in (workspace, *self._shared, *(path for paths in self._state.values() for path in paths)):
            if home.is_relative_to(path.resolve()):
                raise Refused(
                    f"`sandbox` cannot protect the runner's home {home}: it lies under {path}, which roles "
                    "may write. Set FORMATION_HOME to another place."
                )

    def for_steps(self, scratch: Path) -> list[Path]:
        return [*self._everyones(scratch), self._workspace]

    def for_agent(self, agent: AgentSpec, scratch: Path, read_only: bool) -> list[Path]:
        own = [*self._everyones(scratch), *self._state[agent.name + agent.use]]
        return own if read_only else [*own, self._workspace]

    def _everyones(self, scratch: Path) -> list[Path]:
        self._shared[1].mkdir(parents=True, exist_ok=True)  # a rule can only name a folder that exists
        return [scratch, *self._shared]
