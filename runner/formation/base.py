"""The change that a formation finds already made: all that lies between `base` and the workspace."""

from runner.engine.context import RunContext
from runner.formation.events import BaseCompared
from runner.git.command import GitError
from runner.git.queries import changes_since, commit_messages, fork_point


def record_base(run: RunContext, base: str, with_diff: bool) -> None:
    """What has changed since an earlier record of the same fork is in the audit's own diff."""
    earlier = run.state.last(BaseCompared)
    if earlier is None or earlier.error or has_moved(run, base):
        run.recorder.record(_compare(run, base, with_diff))


def _compare(run: RunContext, base: str, with_diff: bool) -> BaseCompared:
    where = run.workspace, run.environ
    try:
        fork = fork_point(base, *where)
        return BaseCompared(fork, run.recorder.store(changes_since(fork, *where)) if with_diff else None)
    except GitError as error:
        return BaseCompared(None, error=str(error))


def has_moved(run: RunContext, base: str) -> bool:
    """Whether the change now begins at another commit than the one that was judged."""
    earlier = run.state.last(BaseCompared)
    return earlier is not None and earlier.fork != _compare(run, base, with_diff=False).fork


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
    return commit_messages(compared.fork, "HEAD", run.workspace, run.environ)
