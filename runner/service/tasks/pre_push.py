"""`runner hook --pre-push`: gating the commits that are about to be pushed."""

from collections.abc import Iterator

from msgspec.structs import replace

from runner.git.command import ask_git
from runner.git.queries import resolve_commit
from runner.model.errors import Refused
from runner.model.events import WorktreeOrigin
from runner.service.caller import Caller
from runner.service.runs.kept_documents import discard_document
from runner.service.runs.loader import Loaded
from runner.service.runs.results import Result
from runner.service.runs.start import start
from runner.service.tasks.check import CheckRequest, Target, find_target, load_gate
from runner.service.tasks.hook_answers import read_verdict
from runner.service.tasks.hook_session import LastCheck, Memory


def prepare_pushes(caller: Caller, pushed: str) -> Iterator[Loaded]:
    """A run for each branch in the input of git's pre-push hook.

    It gets a worktree, since the user's files may differ from the commit that is pushed.
    """
    for line in filter(None, pushed.splitlines()):
        try:
            _, commit, remote_ref, remote_commit = line.rsplit(" ", 3)
        except ValueError:
            raise Refused(f"--pre-push expects git's list of refs on standard input, not '{line}'") from None
        if not remote_ref.startswith("refs/heads/") or not commit.strip("0"):
            continue  # a tag, or a branch that is being deleted
        target = _target(caller, remote_ref, remote_commit)
        if target is None:
            continue
        if ask_git(target.top, caller.environ, "merge-base", target.base_commit, commit) == commit:
            discard_document(caller, target.origin.source)
            continue
        worktree = WorktreeOrigin(str(target.top), commit, makes_branch=False)
        last = _memory(caller, worktree).read(LastCheck)
        earlier = read_verdict(caller.home.runs / last.run) if last.run else None
        origin = replace(target.origin, base=target.base, worktree=worktree)
        yield load_gate(caller, replace(origin, approval=earlier.approval if earlier else None))


def gate_push(caller: Caller, loaded: Loaded) -> Result:
    """The run is remembered, so that its approval counts when the same commit is pushed again."""
    assert loaded.origin.worktree
    result = start(caller, loaded)
    _memory(caller, loaded.origin.worktree).write(LastCheck(run=result.id))
    return result


def _memory(caller: Caller, pushed: WorktreeOrigin) -> Memory:
    return Memory(caller.home, "push", pushed.checkout, pushed.commit)


def _target(caller: Caller, remote_ref: str, remote_commit: str) -> Target | None:
    """With the base as the remote has it: the local one may hold the very commits that are pushed."""
    target = find_target(caller, CheckRequest())
    is_base = f"/{target.base}".endswith(remote_ref.removeprefix("refs/heads"))
    published = remote_commit if is_base else _published(caller, target)
    if published is None or published == target.base_commit:
        return target
    discard_document(caller, target.origin.source)
    if not published.strip("0"):
        return None  # the base's first push has nothing to be compared with
    if not ask_git(target.top, caller.environ, "cat-file", "-t", published):
        raise Refused(f"the remote's {remote_ref} has commits that are not here. Fetch them first")
    return find_target(caller, CheckRequest(base=published))


def _published(caller: Caller, target: Target) -> str | None:
    """The commit of the remote's branch, if the base is a local one that has such a branch."""
    upstream = ask_git(
        target.top, caller.environ, "for-each-ref", "--format=%(upstream)", f"refs/heads/{target.base}"
    )
    ref = upstream if upstream.startswith("refs/remotes/") else f"refs/remotes/origin/{target.base}"
    return resolve_commit(ref, target.top, caller.environ)
