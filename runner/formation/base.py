"""The change that a formation finds already made: all that lies between `base` and the workspace."""

from runner.engine.run import Run
from runner.formation.events import BaseCompared
from runner.git.command import GitError
from runner.git.queries import changes_since, fork_point


def note(run: Run, with_diff: bool) -> None:
    """What has changed since an earlier note of the same fork is in the audit's own diff."""
    earlier = run.state.last(BaseCompared)
    if earlier is None or earlier.error or has_moved(run):
        run.record(_compare(run, with_diff))


def _compare(run: Run, with_diff: bool) -> BaseCompared:
    where = run.workspace, run.runtime.environment.outer
    try:
        fork = fork_point(run.document.data["base"], *where)
        return BaseCompared(fork, run.keep(changes_since(fork, *where)) if with_diff else None)
    except GitError as error:
        return BaseCompared(None, error=str(error))


def has_moved(run: Run) -> bool:
    """Whether the change now begins at another commit than the one that was judged."""
    earlier = run.state.last(BaseCompared)
    return earlier is not None and earlier.fork != _compare(run, with_diff=False).fork


def existing_change(run: Run) -> str:
    """Raises GitError, which fails the first role that needs the diff."""
    compared = run.state.last(BaseCompared)
    if compared and compared.error:
        raise GitError(compared.error)
    return run.folder.evidence.text(compared.blob) if compared and compared.blob else ""
