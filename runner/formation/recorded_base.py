"""The change that a formation finds already made: all that lies between `base` and the workspace."""

from runner.change.base import commit_messages, resolve_base
from runner.change.git_change import patch_for_agents
from runner.engine.context import RunContext
from runner.formation.events import BaseCompared, ChangeMeasured
from runner.git.command import GitError, ask_git
from runner.git.repository import Repository
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.state import State


def record_base(run: RunContext, base: str, with_diff: bool) -> None:
    """What has changed since an earlier record of the same fork is in the audit's own diff."""
    earlier = run.state.last(BaseCompared)
    if earlier is None or earlier.error or has_moved(run, base):
        run.recorder.record(_compare(run, base, with_diff))


def _compare(run: RunContext, base: str, with_diff: bool) -> BaseCompared:
    repository = Repository.around(run.workspace, run.environ)
    try:
        fork = resolve_base(repository, base).fork
        if not with_diff:
            return BaseCompared(fork)
        with run.processes.scratch() as scratch:
            patch = patch_for_agents(repository, fork, scratch, run.processes.home.path)
        return BaseCompared(fork, run.recorder.store(patch))
    except (GitError, OSError) as error:
        return BaseCompared(None, error=str(error))


def has_moved(run: RunContext, base: str) -> bool:
    """Whether the change now begins at another commit than the one that was judged."""
    earlier = run.state.last(BaseCompared)
    if earlier is None:
        return False
    fork = _compare(run, base, with_diff=False).fork
    if fork == earlier.fork:
        return False
    # A role may have committed to `base` itself. Its work would then be in the old tree, and go unjudged.
    return not (fork and earlier.fork and _work_has_begun(run.state) and _contains(run, fork, earlier.fork))


def require_whole_change(run: RunContext, base: str) -> None:
    """Refuse a resume that would leave out commits which the run has begun to judge."""
    state, earlier = run.state, run.state.last(BaseCompared)
    if not (earlier and earlier.fork and has_moved(run, base)):
        return
    fork = _compare(run, base, with_diff=False).fork
    first_heads = {each.commit for each in state.all(ev.TreeRecorded)}
    for head in first_heads | {each.commit for each in state.all(ChangeMeasured)}:
        shared = fork and head and ask_git(run.workspace, run.environ, "merge-base", fork, head)
        if shared and not _contains(run, earlier.fork, shared):
            raise Refused(
                f"the base '{base}' now includes {shared[:12]}, a commit of the change that this run judges. "
                "A resume would no longer look at it, so start a new run"
            )


def _work_has_begun(state: State) -> bool:
    has_run = any(attempt.ran for attempt in state.attempts if attempt.node == "modify")
    return has_run and state.nodes["modify"].writes != ()


def _contains(run: RunContext, commit: str, ancestor: str) -> bool:
    return ask_git(run.workspace, run.environ, "merge-base", commit, ancestor) == ancestor


def existing_change(run: RunContext) -> str:
    """Raises GitError, which fails the first role that needs the diff."""
    compared = run.state.last(BaseCompared)
    if compared and compared.error:
        raise GitError(compared.error)
    return run.recorder.folder.evidence.text(compared.blob) if compared and compared.blob else ""


def existing_commits(run: RunContext) -> str:
    """Their messages."""
    compared = run.state.last(BaseCompared)
    if compared is None or compared.fork is None:
        return ""
    return commit_messages(Repository.around(run.workspace, run.environ), compared.fork, "HEAD")
