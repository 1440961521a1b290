"""The folders in which agent programs keep their sessions and logins."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from runner.agents.protocol import AgentContext, AgentError


def user_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def make_state_folders(context: AgentContext, folders: Iterable[Path]) -> None:
    """The sandbox can only open a folder that exists, and from inside it the agent could not make one."""
    try:
        for folder in folders if context.sandboxed else ():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise AgentError(f"the agent's state folder could not be made: {error}") from error
