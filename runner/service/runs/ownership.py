"""A run belongs to its project and to its branch. It never goes on with other files in their place."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.engine.context import RunContext
from runner.engine.driver import RunHooks
from runner.git.queries import checked_out_branch, is_top, top_of
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status
from runner.store.folder import RunFolder
from runner.trees.index import git_folder

_HEARTBEAT = 0.3  # a runner that was killed may have outlived its last heartbeat by this much


class CheckoutRun(RunHooks):
    """Notes the branches of a run that works in the user's own folder."""

    def before_nodes(self, run: RunContext) -> None:
        self._note_branch(run)

    def after_nodes(self, run: RunContext) -> None:
        if _may_have_switched(run.state):
            self._note_branch(run)

    def _note_branch(self, run: RunContext) -> None:
        if is_top(top_of(run.workspace)):
            branch = checked_out_branch(run.workspace, run.environ)
            if all(each.name != branch for each in run.state.all(ev.OnBranch)):
                run.recorder.record(ev.OnBranch(branch))


def project_folder(state: State) -> Path:
    """Raises Refused if it is gone."""
    origin = state.started.origin
    folder = origin.worktree.checkout if origin.worktree else origin.directory
    if not os.path.isdir(folder):
        if origin.worktree and origin.worktree.repository and os.path.isdir(origin.worktree.repository):
            return Path(origin.worktree.repository)
        branches = _branches_of(state)
        on_branch = f", on {_described(branches[0])}" if branches else ""
        raise Refused(
            f"run {state.started.id} belongs to the project {folder}{on_branch}, and that folder is gone. "
            "Put it back, or start a new run"
        )
    return Path(folder)


def require_own_branch(folder: RunFolder, state: State, environ: Mapping[str, str]) -> None:
    """A run in a private worktree has its own files, whichever branch the user is on."""
    project, branches = project_folder(state), _branches_of(state)
    if state.started.origin.worktree or not branches:
        return
    top = top_of(Path(state.workspace))
    current = checked_out_branch(top, environ)
    if current in branches:
        return
    if state.status is Status.INTERRUPTED and _may_have_switched(state) and is_top(top):
        switched_at = (git_folder(top) / "HEAD").stat().st_mtime
        if state.started.at < switched_at < folder.last_beat() + _HEARTBEAT:
            return
    raise Refused(
        f"run {folder.id} belongs to {_described(branches[-1])} of {project}, and {_described(current)} is "
        "checked out there now. Switch back, or start a new run"
    )


def _branches_of(state: State) -> list[str | None]:
    noted = [each.name for each in state.all(ev.OnBranch)]
    # Release 0.2.0 recorded the branch only with the change.
    return noted or [name for each in state.events if (name := getattr(each, "branch", None))]


def _may_have_switched(state: State) -> bool:
    """Whether a switch to another branch can be the run's own work."""
    if any(path.endswith(".git/HEAD") for audit in state.all(ev.Audited) for path in audit.outside):
        return False
    scopes = (state.nodes[attempt.node].writes for attempt in state.attempts if attempt.ran)
    return any(writes is None or {".git", ".git/", ".git/HEAD"} & set(writes) for writes in scopes)


def _described(branch: str | None) -> str:
    return f"the branch {branch}" if branch else "a detached HEAD"
