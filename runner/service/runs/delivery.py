"""Ending a worktree run with a branch, and saying where the branch differs from what a user expects."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from runner.checks.probes import holds_secret
from runner.checks.task_steps import Work, is_task
from runner.engine.context import RunContext
from runner.formation import authorship
from runner.formation.measurement import written_only_by_isolate
from runner.formation.newly_ignored import newly_ignored_files
from runner.git.command import git
from runner.model import events as ev
from runner.model.state import State
from runner.model.text import encode_lossy, listing
from runner.service.runs.commit_description import describe_commit
from runner.service.runs.results import memorial_after
from runner.trees import branches
from runner.trees.committer import Committer
from runner.trees.files import tree_errors
from runner.trees.fresh_tree import ignored_work, work_set_aside
from runner.trees.publishable import quotes_ignored_files, require_publishable
from runner.trees.worktree import Worktree


def make_branch(
    run: RunContext, worktree: Worktree, task: str, ended: ev.RunEnded, environ: Mapping[str, str]
) -> None:
    """Raises TreeError or GitError."""
    origin, recorder = run.state.started.origin.worktree, run.recorder
    assert origin
    checkout, committer = Path(origin.checkout), Committer(worktree, environ)
    with tree_errors("read the worktree"):
        if is_task(run.state):
            work = Work.of(worktree)
            _save_what_is_lacking(run, worktree, work_set_aside(worktree), worktree.set_aside)
        else:
            work = _store_files(run, committer, origin.commit, environ)
        is_private = _quotes_a_secret(run, ended, committer, work)
    if held := worktree.names_of(run.workspace, written_only_by_isolate(run.state)).intersection(
        work.changed
    ):
        recorder.warn(f"The branch holds changes that only `isolate` wrote: {listing(sorted(held), 5)}")
    if is_private:
        recorder.warn(
            "An agent's reply or the report quotes a secret, so the commit and a pull request leave both out"
        )

    task, start = recorder.masker(task), work.parents[0]
    standing = _standing_branch(run.state, checkout, environ)
    if standing and _holds(standing.commit, work, committer):
        name, commit = standing.name, standing.commit
    else:
        parents = list(work.parents)
        if standing and _was_pushed(run.state, standing.commit, checkout, environ):
            parents = committer.independent(standing.commit, parents)  # to replace it would need force
        commit = committer.commit(work.tree, parents, describe_commit(run, worktree, task, is_private))
        committer.deliver(commit, start)
        name = _put_on_branch(run, commit, task, checkout, environ)
    diff = ("-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100,70,40")
    recorder.record(ev.BranchMade(name, commit, git(checkout, environ, *diff, start, commit), is_private))


def _standing_branch(state: State, checkout: Path, environ: Mapping[str, str]) -> ev.BranchMade | None:
    """The branch that the run has made or continues, if nobody has moved it."""
    known, follow_up = state.last(ev.BranchMade), state.started.origin.follow_up
    if known is None and follow_up:
        known = ev.BranchMade(follow_up.branch, follow_up.tip)
    return known if known and branches.tip_of(known.name, checkout, environ) == known.commit else None


def _holds(commit: str, work: Work, committer: Committer) -> bool:
    """Whether the commit has the work's files and its history already."""
    tree = committer.git("rev-parse", f"{commit}^{{tree}}").strip()
    return tree == work.tree and committer.independent(commit, work.parents) == [commit]


def _was_pushed(state: State, commit: str, checkout: Path, environ: Mapping[str, str]) -> bool:
    has_pull_request = any(each.commit == commit for each in state.all(ev.PullRequestOpened))
    return has_pull_request or branches.is_pushed(commit, checkout, environ)


def _put_on_branch(
    run: RunContext, commit: str, task: str, checkout: Path, environ: Mapping[str, str]
) -> str:
    origin, recorder = run.state.started.origin, run.recorder
    assert origin.worktree
    earlier = _earlier_branch(run.state, checkout, environ)
    # Recorded first, so that after a crash the next resume finds the branch and makes no second one.
    recorder.record(ev.Committed(commit))
    if earlier:
        branches.move_branch(earlier.name, commit, earlier.commit, checkout, environ)
        name = earlier.name
    else:
        name = branches.create_branch(origin.worktree.branch, task, commit, checkout, environ)
    if origin.follow_up and name != origin.follow_up.branch:
        recorder.warn(f"{origin.follow_up.branch} has moved or is checked out, so the work is on {name}")
    elif origin.worktree.branch not in (None, name):
        recorder.warn(f"The name {origin.worktree.branch} was taken during the run, so the branch is {name}")
    return name


def _quotes_a_secret(run: RunContext, ended: ev.RunEnded, committer: Committer, work: Work) -> bool:
    text = "\n".join(text for each in run.state.all(ev.Replied) for text in _texts_in(each.gist))
    if run.state.started.origin.task:  # its report may become the text of a pull request
        text += "\n" + memorial_after(run.recorder.folder, run.state, ended)
    return holds_secret(encode_lossy(text)) or quotes_ignored_files(committer, work.parents, text)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)


def _store_files(run: RunContext, committer: Committer, base: str, environ: Mapping[str, str]) -> Work:
    """For a run whose verifiers judged the worktree's files as the roles left them."""
    worktree = committer.worktree
    created = worktree.names_of(run.workspace, run.auditor.created_files())
    tests = authorship.watch_test(run, worktree), authorship.leftover_test(run, worktree)
    tree = committer.store_tree(created, *tests)
    parents, changed = committer.parents(base), committer.changed_names(base, tree.id)
    require_publishable(committer, parents, changed)

    if ignored := sorted({*tree.ignored, *newly_ignored_files(run)}):
        run.recorder.warn(
            f"The branch holds files that the change tells git to ignore: {listing(ignored, 5)}"
        )
    made_by_steps = authorship.made_by_steps(run.state)
    by_hand = (name for name in ignored_work(worktree, environ) if not made_by_steps(worktree.top / name))
    lacking = {*by_hand, *tree.leftovers}.difference(changed)
    _save_what_is_lacking(run, worktree, sorted(lacking), worktree.top)
    return Work(tree.id, tuple(parents), tuple(changed))


def _save_what_is_lacking(run: RunContext, worktree: Worktree, names: list[str], source: Path) -> None:
    folder = run.processes.home.rescued / worktree.run_id / "ignored"
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)  # a resume saves it again
        shutil.copy(source / name, folder / name, follow_symlinks=False)
    if names:
        run.recorder.warn(
            f"Ignored files were written, and the branch lacks them: {listing(names, 5)}. "
            f"They are saved in {folder}"
        )


def _earlier_branch(state: State, checkout: Path, environ: Mapping[str, str]) -> ev.BranchMade | None:
    """One that this run made before or continues, if the user has neither moved it nor checked it out."""
    made = {each.commit: each.name for each in state.all(ev.BranchMade)}
    commits = [each.commit for each in state.all(ev.Committed)]
    if follow_up := state.started.origin.follow_up:
        made[follow_up.tip] = follow_up.branch
        commits.insert(0, follow_up.tip)
    for commit in reversed(commits):
        for name in branches.unused_branches_at(commit, checkout, environ):
            if made.get(commit, name) == name:
                return ev.BranchMade(name, commit)
    return None
