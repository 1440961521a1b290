"""The folders in which agent programs keep their state and look for settings."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from runner.agents.protocol import AgentContext, AgentError
from runner.git.queries import top_of


def user_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def folders_up_to_top(workspace: Path) -> list[Path]:
    """The workspace and its parents within the same repository. A change can put settings in each."""
    top = top_of(workspace)
    return [folder for folder in (workspace, *workspace.parents) if folder.is_relative_to(top)]


def make_state_folders(context: AgentContext, folders: Iterable[Path]) -> None:
    """The sandbox can only allow a folder that exists, and inside it the agent could not create one."""
    if not context.sandboxed:
        return
    try:
        for folder in folders:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise AgentError(f"the agent's state folder could not be created: {error}") from error
