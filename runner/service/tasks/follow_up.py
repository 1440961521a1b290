"""Where a task starts when it continues a branch, and what it takes over from the branch's runs."""

import contextlib
import tempfile
from pathlib import Path

from msgspec import Struct

from runner.change.base import resolve_base
from runner.formation import agent_words
from runner.formation.events import BaseCompared, Ruled
from runner.formation.rules.gate_facts import GateFacts
from runner.git.queries import contains
from runner.git.repository import Repository
from runner.model.errors import Refused, RunnerError
from runner.model.events import Approval, BranchMade, FollowUp
from runner.model.text import suggestion
from runner.service.caller import Caller
from runner.service.tasks.check import Target
from runner.trees import branches
from runner.trees.checkout import refusing_git_errors, require_identity
from runner.trees.commit_message import LIST_ITEM, RUN, RunCommit, read_commits
from runner.trees.merging import Merge, merge

_MOST_EARLIER_TASKS = 20


class BranchStart(Struct, frozen=True):
    follow_up: FollowUp | None
    commit: str  # that the worktree starts with
    fork: str  # that the whole branch is judged against
    approval: Approval | None  # it counts only if the findings turn out to be the same


def start_from_branch(caller: Caller, target: Target, head: str, branch: str, update: bool) -> BranchStart:
    top, environ = target.top, caller.environ
    with refusing_git_errors():
        tip = _tip(caller, target, branch)
        fork = resolve_base(Repository.around(top, environ), target.base_commit, tip).fork
        commits = read_commits(top, environ, "--first-parent", tip, f"^{target.base_commit}")
        runs = {each.id: facts for each in commits if (facts := _run_of(caller, each))}
        last = next(iter(runs.values()), None)
        if last is None or not _has_passed(last, next(iter(runs))):
            _require_whole_branch(caller, target, branch, fork)
            if last:
                _require_same_starting_point(caller, target, branch, last)
            if (
                last and update and fork == target.base_commit
            ):  # or a second try of a flaky test could end a HOLD
                raise Refused(
                    f"{branch} has all of {target.base}. Decide on run {last.state.started.id} instead"
                )
        if update and not commits:
            raise Refused(f"{branch} has no commit that {target.base} lacks, so there is nothing to update")
        merged = Merge(tip, ())
        if update and fork != target.base_commit:
            merged, fork = _merge_base(caller, target, tip), target.base_commit
    # Of a commit without a record only the subject is told, since an agent may have written the rest.
    tasks = [
        runs[each.id].policy.task if each.id in runs else each.subject
        for each in reversed(commits)
        if not each.is_merge or (each.id in runs and not runs[each.id].state.started.origin.is_update)
    ]
    follow_up = FollowUp(
        branch,
        tip,
        head,
        earlier=tuple(dict.fromkeys(tasks))[-_MOST_EARLIER_TASKS:],
        run=last.state.started.id if last else None,
        reasons=agent_words.reasons(last) if last else {},
        merges=target.base_commit if update else None,
        conflicts=merged.conflicts,
        list_key=next(filter(None, (each.trailers.get(LIST_ITEM) for each in commits)), None),
    )
    ruling = last.state.last(Ruled) if last else None
    approval = Approval(ruling.digest, ruling.by) if ruling and ruling.approved else None
    return BranchStart(follow_up, merged.commit, fork, approval)


def _tip(caller: Caller, target: Target, branch: str) -> str:
    top, environ = target.top, caller.environ
    tip = branches.tip_of(branch, top, environ)
    if tip is None:
        known = branches.all_branches(top, environ)
        raise Refused(f"--onto: there is no local branch '{branch}'. {suggestion(branch, known)}")
    if branches.split_remote(target.base, top, environ)[1] == branch:
        raise Refused(f"--onto: {branch} is the base that work is judged against. Leave --onto out")
    return tip


def _run_of(caller: Caller, commit: RunCommit) -> GateFacts | None:
    """None if no gate's run made the commit, or if its record is gone."""
    if name := commit.trailers.get(RUN):
        with contextlib.suppress(RunnerError):
            folder = caller.run(name)
            state = folder.state()
            if state.started.kind == "formation" and state.started.origin.worktree:
                return GateFacts.of(state, folder.evidence)
    return None


def _has_passed(run: GateFacts, commit: str) -> bool:
    """False for work that the run later replaced on another branch. A rebase gives a commit a new id."""
    made = [each.commit for each in run.state.all(BranchMade)]
    return run.state.status.succeeded and (commit not in made or commit == made[-1])


def _require_whole_branch(caller: Caller, target: Target, branch: str, fork: str) -> None:
    """Held work must not become a part of the base that its own branch is judged against."""
    run = _run_of(caller, read_commits(target.top, caller.environ, "-1", fork)[0])
    if run and not _has_passed(run, fork) and any(each.name == branch for each in run.state.all(BranchMade)):
        raise Refused(
            f"{target.base} has the commit {fork[:12]}, which run {run.state.started.id} holds, so its "
            "findings would go unseen. Approve that run first, or name an earlier base: --input base=REF"
        )


def _require_same_starting_point(caller: Caller, target: Target, branch: str, last: GateFacts) -> None:
    """A finding about a test that the base lacks would vanish, and with it a HOLD that nobody approved."""
    compared, run = last.state.last(BaseCompared), last.state.started.id
    if compared is None or compared.fork is None:
        return
    if not contains(target.base_commit, compared.fork, target.top, caller.environ):
        raise Refused(
            f"run {run} holds {branch} for findings against the commit {compared.fork[:12]}, which "
            f"{target.base} lacks. Judged against {target.base}, they could go unseen. Decide on that run "
            f"first, or judge against the same commit: --input base={compared.fork[:12]}"
        )


def _merge_base(caller: Caller, target: Target, tip: str) -> Merge:
    require_identity(target.top, caller.environ)
    with tempfile.TemporaryDirectory() as scratch:
        return merge(tip, target.base_commit, target.top, Path(scratch), caller.environ)
