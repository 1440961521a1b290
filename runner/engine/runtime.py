"""All that is settled before a run starts, and can still refuse it."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.agents.backends import backend
from runner.engine.environment import Environment
from runner.engine.procedure import Procedure
from runner.engine.sandbox import Sandbox
from runner.model.errors import Refused
from runner.model.text import listing
from runner.terminal.channel import pty_unavailable
from runner.terminal.console import find_tmux
from runner.terminal.masking import Masker
from runner.terminal.shell import Shell


class Runtime:
    def __init__(self, procedure: Procedure, environ: Mapping[str, str], home: Path) -> None:
        document, agents = procedure.document, procedure.agents.values()
        data, workspace = document.data, document.workspace
        if not workspace.is_dir():
            raise Refused(str(document.problem(f"the workspace {workspace} is not a folder", "cwd")))
        procedure.check_ready()
        self.environment = Environment(
            document, environ, agents, procedure.watch is not None, procedure.steps
        )
        self.masker = Masker(self.environment.secrets.values())
        path = os.pathsep.join(filter(None, (environ.get("PATH", os.defpath), data["env"].get("PATH"))))
        self.shell = Shell.find(data["shell"], {"PATH": path}, workspace)
        self.tmux = find_tmux(environ, workspace) if data["console"] else None
        self.terminal_fallback = None if data["terminal"] == "process" else pty_unavailable()
        self.pty = data["terminal"] != "process" and not self.terminal_fallback
        if not self.pty and (data["terminal"] == "pty" or any(step.respond for step in procedure.steps)):
            raise Refused(f"`terminal: pty` and `respond` need a PTY, but {self.terminal_fallback}")
        self._check_agents(procedure)
        wanted = data.get("sandbox", False) is not False
        self.sandbox = Sandbox(document, self.environment, agents, home) if wanted else None

    def _check_agents(self, procedure: Procedure) -> None:
        roles: dict[str, list[str]] = {}
        for role, agent in procedure.agents.items():
            env = self.environment.for_agent(agent, role, {})
            if why := backend(agent).missing(agent, env, procedure.document.workspace):
                roles.setdefault(f"the agent '{agent.name}' cannot play {{}}: {why}", []).append(role)
        if roles:
            raise Refused("\n".join(text.replace("{}", listing(who, 9), 1) for text, who in roles.items()))
