"""A document's environment, shell, terminal and sandbox. Each is found before the run, and can refuse it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from runner.agents.backends import backend
from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.document.settings import AgentSettings
from runner.engine.environment import Environment
from runner.model.errors import Refused
from runner.model.step import Step
from runner.model.text import listing
from runner.terminal.console import find_tmux
from runner.terminal.masker import Masker
from runner.terminal.pseudo_terminals import pty_unavailable
from runner.terminal.shell import Shell

if TYPE_CHECKING:
    from runner.engine.sandbox import Sandbox


class Runtime:
    def __init__(
        self,
        document: Document,
        agents: Mapping[str, AgentSpec],
        steps: Sequence[Step],
        environ: Mapping[str, str],
        home: Path,
    ) -> None:
        self.document = document
        self.settings = settings = document.settings
        self.workspace = workspace = document.workspace
        self.agents, self.steps = agents, steps
        if not workspace.is_dir():
            raise Refused(str(document.problem(f"the workspace {workspace} is not a folder", "cwd")))
        self.environment = Environment(document, environ, agents.values(), document.has_agents, steps)
        if unset := self.environment.unset_secrets:
            raise Refused(f"`secrets` names {', '.join(unset)}, but the environment does not set that")
        self.masker = Masker(self.environment.secrets.values())

        paths = (environ.get("PATH", os.defpath), self.environment.for_steps.get("PATH"))
        path = os.pathsep.join(filter(None, paths))
        self.shell = Shell.find(settings.shell, {"PATH": path}, workspace)
        self.tmux = find_tmux(environ, workspace) if settings.console else None
        self.terminal_fallback = None if settings.terminal == "process" else pty_unavailable()
        self.pty = settings.terminal != "process" and not self.terminal_fallback
        if not self.pty and (settings.terminal == "pty" or any(step.respond for step in steps)):
            raise Refused(f"`terminal: pty` and `respond` need a PTY, but {self.terminal_fallback}")

        self._check_agents()
        self.sandbox: Sandbox | None = None
        if document.has_agents and self.agent_settings.sandbox:
            from runner.engine import sandbox  # a pipeline has none, and starts sooner without it

            self.sandbox = sandbox.Sandbox(
                workspace, self.agent_settings.sandbox, self.environment, agents.values(), home
            )

    @property
    def strict_sandbox(self) -> bool:
        return self.sandbox is not None and self.sandbox.strict

    @property
    def agent_settings(self) -> AgentSettings:
        return self.document.agent_settings

    def _check_agents(self) -> None:
        roles_by_problem: dict[tuple[str, str], list[str]] = {}
        for role, agent in self.agents.items():
            env = self.environment.for_agent(agent, role, {})
            if why := backend(agent).missing(agent, env, self.workspace):
                roles_by_problem.setdefault((agent.name, why), []).append(role)
        if roles_by_problem:
            raise Refused(
                "\n".join(
                    f"the agent '{name}' cannot play {listing(roles, 9)}: {why}"
                    for (name, why), roles in roles_by_problem.items()
                )
            )
