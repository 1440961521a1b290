"""The environment variables that steps and agents get, and the secrets among them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from runner.agents.backends import credential_variables
from runner.agents.keys import SHORTEST_KEY
from runner.agents.spec import AgentSpec
from runner.document.inputs import fill_variables, variable
from runner.document.load import Document
from runner.git.command import without_repository_variables
from runner.model.step import Step
from runner.model.text import for_system

ROLE_VARIABLE = "FORMATION_ROLE"
ENV_VARIABLE = "FORMATION_ENV"
RESERVED_VARIABLES = {ROLE_VARIABLE, ENV_VARIABLE, "FORMATION_SCRATCH", "FORMATION_TREE"}
# Through these files a process steers the later steps of a GitHub Actions job.
_GITHUB_FILES = {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_STATE"}
# The size of another terminal, and the file of a run that started this one.
_NOT_INHERITED = {"COLUMNS", "LINES", ENV_VARIABLE}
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
        self._under_review = under_review
        agents, steps = list(agents), list(steps)
        own = document.settings.env
        self._named = document.settings.secrets
        inherited = {
            name: value
            for name, value in without_repository_variables(outer).items()
            if name not in _NOT_INHERITED
        }
        inputs = {variable(name): value for name, value in document.inputs.items()}
        self._base = _over(_over(inherited | _UNATTENDED, document.file_variables | inputs), own)
        self.set_by_document = {*document.file_variables, *inputs, *own}
        self._keys = credential_variables(agents, self._base)

        agent_scopes = [self._own_values(agent.env) for agent in agents]
        scopes = [self._base, *(self._own_values(step.env) for step in steps if step.env)]
        self.unset_secrets = self._unset_secrets(scopes, steps)
        # A name may have another value in each place where it is set, and all of them are secret.
        self.secrets = {
            f"{name}:{number}": value
            for number, scope in enumerate((outer, document.file_variables, *scopes, *agent_scopes))
            for name, value in scope.items()
            if self.is_secret(name, value)
        }
        self.secret_variables = {
            name: value for name, value in self._base.items() if self.is_secret(name, value)
        }

        withheld: set[str] = set()
        if under_review:
            # `env: {OPENAI_API_KEY: "${{ env.OTHER }}"}` for an agent makes OTHER a key too.
            of_agents = {
                value
                for scope in agent_scopes
                for name, value in scope.items()
                if name in self._keys and len(value) >= SHORTEST_KEY
            }
            copies = {name for name, value in self._base.items() if value in of_agents}
            withheld = {*self._keys, *copies, *_GITHUB_FILES} - {*self._named, *own}
        self.for_steps = {name: value for name, value in self._base.items() if name not in withheld}

    def is_secret(self, name: str, value: str) -> bool:
        if name in self._named:
            return bool(value.strip())
        return name in self._keys and len(value) >= SHORTEST_KEY

    def offers_env_file(self, step: Step) -> bool:
        """A step that runs the change's tests must not hand them a way to steer the steps after it."""
        return not step.check and (not self._under_review or ENV_VARIABLE in step.cmd)

    def for_step(self, step: Step, extra: Mapping[str, str]) -> dict[str, str]:
        return _over({**self.for_steps, **extra}, step.env)

    def for_agent(self, agent: AgentSpec, role: str, extra: Mapping[str, str]) -> dict[str, str]:
        merged = _over({**self._base, **extra}, agent.env) | {ROLE_VARIABLE: role}
        return {name: value for name, value in merged.items() if name not in _GITHUB_FILES}

    def _own_values(self, env: Mapping[str, str]) -> dict[str, str]:
        filled = _over(self._base, env)
        return {name: filled[name] for name in map(for_system, env)}

    def _unset_secrets(self, scopes: list[dict[str, str]], steps: list[Step]) -> list[str]:
        def is_set(name: str) -> bool:
            by_a_step = any(ENV_VARIABLE in step.cmd and name in step.cmd for step in steps)
            return by_a_step or any(scope.get(name, "").strip() for scope in scopes)

        return [name for name in self._named if not is_set(name)]

    def expand(self, path: str, workspace: Path) -> Path:
        """A path from the document, where `~` is the user's home."""
        if path == "~" or path.startswith("~/"):
            return Path(self.outer.get("HOME") or Path.home(), path[2:])
        return workspace / path


def _over(below: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    """An `env` value may refer to the variables below it, and to those before it."""
    merged = dict(below)
    for name, value in values.items():
        merged[for_system(name)] = for_system(fill_variables(value, merged))
    return merged
