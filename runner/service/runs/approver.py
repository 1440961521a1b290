"""Who may approve a run, and under which name."""

import getpass
import re
from pathlib import Path

from runner.git.command import ask_git
from runner.model.coding_agents import coding_agent
from runner.model.errors import Refused
from runner.model.events import Approval
from runner.model.text import one_line
from runner.service.caller import Caller


def require_person(caller: Caller) -> None:
    if caller.server == "mcp":
        raise Refused("only a person can approve or reject: in the panel, or with `runner approve`")
    if agent := coding_agent(caller.environ):
        raise Refused(
            f"only a person can approve or reject, and this is a shell of {agent}. "
            "Ask the person to decide, in a terminal of their own"
        )


def name_of_person(project: Path, caller: Caller) -> str:
    return ask_git(project, caller.environ, "config", "user.email") or getpass.getuser()


def prior_approval(caller: Caller, digest: str | None, approver: str | None) -> Approval | None:
    """For `--approve`. It takes effect only if the run's findings turn out to have this digest."""
    if not digest:
        return None
    require_person(caller)
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise Refused(f"--approve takes the 64 characters of a HOLD's digest, not '{one_line(digest, 80)}'")
    return Approval(digest, approver or name_of_person(caller.directory, caller))
