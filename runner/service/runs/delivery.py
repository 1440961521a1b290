"""Ending a worktree run with a branch, and saying where the branch differs from what a user expects."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from runner.checks.task_steps import COMMIT_WORK, Work
from runner.engine.context import RunContext
from runner.formation import authorship
from runner.formation.measurement import written_only_by_isolate
from runner.formation.newly_ignored import newly_ignored_files
from runner.git.command import git
from runner.model import events as ev
from runner.model.state import State
from runner.model.text import listing
from runner.trees import branches
from runner.trees.committer import Committer
from runner.trees.files import tree_errors
from runner.trees.fresh_tree import ignored_work, work_set_aside
from runner.trees.publishable import require_publishable
from runner.trees.worktree import Worktree


def make_branch(run: RunContext, worktree: Worktree, task: str, environ: Mapping[str, str]) -> None:
    """Raises TreeError or GitError."""
    origin, recorder = run.state.started.origin.worktree, run.recorder
    assert origin
    checkout, committer = Path(origin.checkout), Committer(worktree, environ)
    with tree_errors("read the worktree"):
        if any(command.check == COMMIT_WORK for command in run.state.commands.values()):
            work = Work.of(worktree)
            _save_what_is_lacking(run, worktree, work_set_aside(worktree), worktree.set_aside)
        else:
            work = _store_files(run, committer, origin.commit, environ)
    if held := worktree.names_of(run.workspace, written_only_by_isolate(run.state)).intersection(
        work.changed
    ):
        recorder.warn(f"The branch holds changes that only `isolate` wrote: {listing(sorted(held), 5)}")

    task = recorder.masker(task)
    commit = committer.commit(work.tree, work.parents, branches.commit_message(task, worktree.run_id))
    committer.deliver(commit, origin.commit)
    earlier = _earlier_branch(run.state, checkout, environ)
    # Recorded first, so that after a crash the next resume finds the branch and makes no second one.
    recorder.record(ev.Committed(commit))
    if earlier:
        name = earlier.name
        branches.move_branch(name, commit, earlier.commit, checkout, environ)
    else:
        name = branches.create_branch(origin.branch, task, commit, checkout, environ)
    if origin.branch not in (None, name):
        recorder.warn(f"The name {origin.branch} was taken during the run, so the branch is {name}")
    diff = ("-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100,70,40")
    recorder.record(ev.BranchMade(name, commit, git(checkout, environ, *diff, origin.commit, commit)))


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
    """One that this run made before, if the user has neither moved it nor checked it out."""
    made = {each.commit: each.name for each in state.all(ev.BranchMade)}
    for commit in reversed([each.commit for each in state.all(ev.Committed)]):
        for name in branches.unused_branches_at(commit, checkout, environ):
            if made.get(commit, name) == name:
                return ev.BranchMade(name, commit)
    return None
