"""The environment variables that steps and agents get, and the secrets among them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from runner.agents.backends import credential_variables
from runner.agents.keys import SHORTEST_KEY
from runner.agents.spec import AgentSpec
from runner.document.inputs import variable
from runner.document.load import Document
from runner.git.command import without_repository_variables
from runner.model.errors import Refused
from runner.model.step import Step

ROLE_VARIABLE = "FORMATION_ROLE"
# Through these files a process steers the later steps of a GitHub Actions job.
_GITHUB_FILES = {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_STATE"}
_OUTER_TERMINAL = {"COLUMNS", "LINES"}
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
}


class Environment:
    """With `under_review`, steps run code that is not trusted, and so get no keys and no command files."""

    def __init__(
        self,
        document: Document,
        outer: Mapping[str, str],
        agents: Iterable[AgentSpec],
        under_review: bool,
        steps: Iterable[Step] = (),
    ) -> None:
        self.outer = outer
        agents = list(agents)
        named, own = document.settings.secrets, document.settings.env
        inherited = {
            name: value
            for name, value in without_repository_variables(outer).items()
            if name not in _OUTER_TERMINAL
        }
        inputs = {variable(name): value for name, value in document.inputs.items()}
        self._base: dict[str, str] = inherited | _UNATTENDED | inputs | own
        scopes = [self._base, *(step.env for step in steps if step.env)]
        if unset := [name for name in named if not any(each.get(name, "").strip() for each in scopes)]:
            raise Refused(f"`secrets` names {', '.join(unset)}, but the environment does not set that")

        keys = credential_variables(agents, self._base)
        withheld = (keys | _GITHUB_FILES) - {*named, *own} if under_review else set()
        self.for_steps = {name: value for name, value in self._base.items() if name not in withheld}
        # A name may have another value in each place where it is set, and all of them are secret.
        self.secrets = {
            f"{name}:{number}": value
            for number, scope in enumerate((outer, *scopes, *(agent.env for agent in agents)))
            for name, value in scope.items()
            if (name in keys and len(value) >= SHORTEST_KEY) or (name in named and value.strip())
        }

    def for_step(self, step: Step, extra: Mapping[str, str]) -> dict[str, str]:
        return {**self.for_steps, **extra, **step.env}

    def for_agent(self, agent: AgentSpec, role: str, extra: Mapping[str, str]) -> dict[str, str]:
        merged = {**self._base, **extra, **agent.env, ROLE_VARIABLE: role}
        return {name: value for name, value in merged.items() if name not in _GITHUB_FILES}

    def expand(self, path: str, workspace: Path) -> Path:
        """A path from the document, where `~` is the user's home."""
        if path == "~" or path.startswith("~/"):
            return Path(self.outer.get("HOME") or Path.home(), path[2:])
        return workspace / path
