"""Which of a run's processes are confined, and what they may then write.

By default those in a private worktree or in a copy are, and they change nothing of the user's. A strict
sandbox confines every process, and allows less.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from runner.agents.backends import backend
from runner.agents.spec import AgentSpec
from runner.agents.state_folders import user_home
from runner.document.settings import SandboxSettings
from runner.engine.environment import Environment
from runner.engine.tool_caches import cargo_locks, tool_caches, user_cache
from runner.git.command import GitError
from runner.git.queries import common_folder, is_top, top_of
from runner.model.errors import Refused
from runner.store.home import Home
from runner.terminal import confinement
from runner.trees.python_environments import environments_in_use, poetry_environment
from runner.trees.worktree import Worktree


class Sandbox:
    def __init__(
        self,
        workspace: Path,
        settings: SandboxSettings,
        environment: Environment,
        agents: Iterable[AgentSpec],
        home: Path,
    ) -> None:
        self.strict = settings.strict
        if self.strict and (why := confinement.unavailable()):
            raise Refused(f"`sandbox` cannot work here: {why}. Remove the key to rely on the audit alone.")
        self._workspace, self._environment, self._home = workspace, environment, home
        self._worktree = Worktree.around(workspace, Home(home))
        self._state: dict[str, list[Path]] = {}

        named = {name: _real(environment.expand(name, workspace)) for name in settings.writable}
        self._named = list(named.values())
        if self.strict:
            state = [path for agent in agents for path in self._state_of(agent)]
            self._require_outside_home([*self._own_tree, *self._for_everyone, *state])
        self._require_outside_home(self._named)
        for name, path in named.items():
            _create_if_missing(name, path)

    def for_steps(self, scratch: Path, workspace: Path) -> list[Path] | None:
        """None if they are not confined."""
        is_copy = workspace != self._workspace  # it lies in the scratch folder
        if not self._confines(is_copy):
            return None
        return self._allowing(scratch, [] if is_copy else self._own_tree)

    def for_agent(self, agent: AgentSpec, scratch: Path, read_only: bool) -> list[Path] | None:
        if not self._confines(is_copy=False):
            return None
        tree = [] if read_only and self.strict else self._own_tree
        return self._allowing(scratch, [*self._state_of(agent), *tree])

    def explain_denial(self, path: Path) -> str:
        if any(map(path.is_relative_to, self._users_project)):
            return f"the sandbox denied a write to {path}. Use a path that is relative to the workspace"
        key = "sandbox: {" + ("" if self.strict else "strict: false, ") + "writable: [%s]}"
        place = path if path.exists() else next(each for each in path.parents if each.exists())
        if any(each.is_relative_to(place) for each in (*self._users_project, self._users_home)):
            place = path
        return f"the sandbox denied a write to {path}. To allow it: {key % json.dumps(str(place))}"

    def _confines(self, is_copy: bool) -> bool:
        return self.strict or ((is_copy or self._worktree is not None) and not confinement.unavailable())

    def _allowing(self, scratch: Path, paths: list[Path]) -> list[Path]:
        # A role may have replaced a path with a link. To allow that would allow whatever it points to.
        return [
            scratch,
            *(path for path in (*self._for_everyone, *self._named, *paths) if _real(path) == path),
        ]

    @cached_property
    def _own_tree(self) -> list[Path]:
        """What a role needs in order to change the workspace and to commit."""
        if self._worktree:
            return self._worktree.writable
        return [self._workspace, *self._git_folders(top_of(self._workspace))]

    @cached_property
    def _for_everyone(self) -> list[Path]:
        environ = self._environment.for_steps
        if self.strict:
            return [Path("/dev"), *_made([_real(user_cache(environ))])]
        wanted = map(
            _real, [user_cache(environ), *tool_caches(environ, self._workspace), *cargo_locks(environ)]
        )
        caches = _made(each for each in wanted if not self._is_users(each))
        # A browser's own sandbox writes in /proc.
        system = [Path("/dev"), Path("/proc"), *self._temporary_folders()]
        return [*system, *(part for cache in caches for part in self._free_parts(cache))]

    def _temporary_folders(self) -> list[Path]:
        named = ("/tmp", "/var/tmp", self._environment.for_steps.get("TMPDIR"))
        folders = [_real(Path(each)) for each in named if each]
        if sys.platform == "darwin":  # compilers keep a cache beside the user's temporary folder
            folders += [each.with_name("C") for each in folders if each.name == "T"]
        return [each for each in folders if not self._is_users(each) and not self._holds_users(each)]

    def _free_parts(self, path: Path) -> Iterator[Path]:
        """The path, or all in it that is not the user's: Poetry keeps environments in the cache folder."""
        if not self._holds_users(path):
            yield path
        elif not self._is_users(path):
            for entry in path.iterdir():
                yield from self._free_parts(entry)

    def _is_users(self, path: Path) -> bool:
        return self._users_home.is_relative_to(path) or any(map(path.is_relative_to, self._users_places))

    def _holds_users(self, path: Path) -> bool:
        return any(each.is_relative_to(path) for each in self._users_places)

    @cached_property
    def _users_places(self) -> list[Path]:
        environ = self._environment.for_steps
        environments = [*environments_in_use(environ), poetry_environment(self._workspace, environ)]
        if self._worktree:
            environments += self._worktree.record.environments
        return [*self._users_project, *(_real(Path(each)) for each in environments if each)]

    @cached_property
    def _users_project(self) -> list[Path]:
        top = Path(self._worktree.record.checkout) if self._worktree else top_of(self._workspace)
        if self._users_home.is_relative_to(top):  # a repository of the user's settings, around all projects
            return [self._workspace, top / ".git", self._home]
        return [top, *self._git_folders(top), self._home]

    @cached_property
    def _users_home(self) -> Path:
        return _real(user_home(self._environment.outer))

    def _git_folders(self, top: Path) -> list[Path]:
        """Git keeps its files outside the workspace for a linked worktree, a submodule or a subfolder."""
        with suppress(GitError):  # then git does not work in the sandbox either
            if is_top(top):
                return [common_folder(top, self._environment.outer)]
        return []

    def _state_of(self, agent: AgentSpec) -> list[Path]:
        """Where the agent keeps its sessions. Links are followed only once."""
        key = repr(agent)
        if key not in self._state:
            paths = backend(agent).state_paths(agent, self._environment.for_agent(agent, "", {}))
            self._state[key] = [_real(path) for path in paths]
        return self._state[key]

    def _require_outside_home(self, paths: Iterable[Path]) -> None:
        in_home = self._worktree.writable if self._worktree else []  # no record is in them
        for path in paths:
            overlaps = self._home.is_relative_to(path) or path.is_relative_to(self._home)
            if overlaps and not any(map(path.is_relative_to, in_home)):
                raise Refused(
                    f"`sandbox` cannot protect the runner's home {self._home}: it overlaps {path}, which "
                    "roles may write. Set FORMATION_HOME to another place."
                )


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise for a link that loops."""
    return Path(os.path.realpath(path))


def _made(folders: Iterable[Path]) -> list[Path]:
    """Landlock can only allow a path that exists."""
    made = list(dict.fromkeys(folders))
    for folder in made:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return made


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
